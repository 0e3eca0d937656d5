"""From PyTorch to a bundle, which must score as the networks do."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.graph.map_shape import COLUMNS, HOP_COLUMNS, MAPS, ROWS
from streamdet.scorers.graph.maps import SETTINGS
from streamdet.scorers.graph.scorer import ENCODER, FUSION, STEP_COLUMNS, StreamingEncoder
from streamdet.training.graph.encoder import FEATURES, KERNELS, POOLED_ROWS, Encoder
from streamdet.training.graph.network import GraphNetwork
from streamdet.training.tracing import to_onnx

TOLERANCE = 1e-3


class _Step(nn.Module):
    """One hop of the encoder. `pooled_1` is the `pooled` of one hop ago, and so on."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, columns: Tensor, *past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pooled = self.encoder.pooled(columns)
        summary = self.encoder.summary(torch.cat([*past[:2], pooled], dim=2))
        features = self.encoder.dense(torch.cat([*past[2:], summary], dim=2).flatten(1))
        return features, pooled, summary


def export(network: GraphNetwork, training: dict[str, Any]) -> Bundle:
    """An uncalibrated bundle of the streaming encoder and GFDn."""
    step = {"columns": torch.zeros(2, STEP_COLUMNS, ROWS, dtype=torch.uint8)}
    for name, shape in (("pooled", (KERNELS[0], 1, POOLED_ROWS)), ("summary", (KERNELS[1], 1, 1))):
        step |= {f"{name}_{age}": torch.zeros(2, *shape) for age in (2, 1)}
    graph = {
        "features": torch.zeros(2, len(POLARIZATIONS), len(MAPS), FEATURES),
        "live": torch.ones(2, len(POLARIZATIONS), dtype=torch.bool),
    }
    graphs = {
        ENCODER: to_onnx(_Step(network.encoder), step, ["features", "pooled", "summary"]),
        FUSION: to_onnx(network.fusion, graph, ["log_odds"]),
    }
    return Bundle.of(kind="graph", features=SETTINGS, graphs=graphs, training=training)


@torch.no_grad()
def check_parity(
    network: GraphNetwork, bundle: Bundle, channels: np.ndarray, rng: np.random.Generator
) -> None:
    """Refuse a bundle whose streamed scores are not PyTorch's scores of whole images.

    Graphs are made at random from `channels`, uint8 [channel, map, column, row].
    """
    images = channels[rng.integers(len(channels), size=(100, len(POLARIZATIONS)))]
    live = rng.random(images.shape[:2]) < 0.5
    flat = images.reshape(-1, COLUMNS, ROWS)
    stream = StreamingEncoder(bundle, len(flat))
    for end in range(STEP_COLUMNS, COLUMNS + 1, HOP_COLUMNS):
        streamed = stream.step(flat[:, end - STEP_COLUMNS : end].copy())
    shape = (*images.shape[:3], FEATURES)
    (served,) = bundle.session(FUSION).run(
        None, {"features": streamed.reshape(shape), "live": live}
    )
    # On the CPU, as a GPU's convolutions round to fewer bits.
    features = deepcopy(network.encoder).cpu()(torch.from_numpy(flat))
    native = deepcopy(network.fusion).cpu()(features.reshape(shape), torch.from_numpy(live))
    # Pooling may break a near tie the other way, so two graphs in the hundred may differ.
    if np.count_nonzero(~np.isclose(served, native.numpy(), TOLERANCE, TOLERANCE)) > 2:
        raise StreamdetError("the exported graph model does not score as the trained one does")
