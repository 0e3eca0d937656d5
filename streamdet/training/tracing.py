"""From a PyTorch module to the bytes of an ONNX graph."""

import io
import warnings
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn


def to_onnx(
    module: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    free_axes: Sequence[int] = (0,),
    fold: bool = True,
) -> bytes:
    """Trace the module on `inputs`. Their `free_axes`, and the outputs' first, take any size.

    Without `fold`, the weights keep their names and shapes, and so can be read back.
    """
    sizes = {name: {0: "batch"} for name in outputs}
    for name, tensor in inputs.items():
        sizes[name] = {
            axis: f"axis{axis}" if axis else "batch" for axis in free_axes if axis < tensor.ndim
        }
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # tracing warns of every constant shape
        torch.onnx.export(
            deepcopy(module).cpu().to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=fold,
            opset_version=18,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=sizes,
        )
    return file.getvalue()
