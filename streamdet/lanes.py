"""Eight float32 values that a kernel holds in one register.

LLVM vectorises a plain loop by itself, but it will not keep a block of running sums in
registers, which is what filters and butterflies need. `Lanes` is LLVM's own `<8 x float>`, so
it compiles for any processor: to one AVX register, or to two of SSE or NEON. Lanes take
`+ - * /` with each other. With the JIT off they are NumPy arrays.

Indices are never checked and never wrap around, and the last axis must be contiguous.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = np.ndarray

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)  # lets a multiply and an add become one instruction


def load(array: np.ndarray, index: tuple[int, ...]) -> Lanes:
    """The eight values along the last axis that start at `index`."""
    return array[index[:-1]][index[-1] : index[-1] + LANES].copy()


def store(array: np.ndarray, index: tuple[int, ...], values: Lanes) -> None:
    """Write eight values along the last axis, starting at `index`."""
    array[index[:-1]][index[-1] : index[-1] + LANES] = values


def splat(value: float) -> Lanes:
    """One value in every lane."""
    return np.full(LANES, value, np.float32)


def root(values: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(values)


def if_greater(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """`then` in the lanes where left > right, and `otherwise` in the rest."""
    return np.where(left > right, then, otherwise)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()


def _is_float32(array: Any) -> bool:
    return getattr(array, "dtype", None) == types.float32


type_callable(load)(lambda _: lambda array, index: _LANES if _is_float32(array) else None)
type_callable(store)(lambda _: lambda array, index, x: types.void if _is_float32(array) else None)
type_callable(splat)(lambda _: lambda value: _LANES)
type_callable(root)(lambda _: lambda values: _LANES)
type_callable(if_greater)(lambda _: lambda left, right, then, otherwise: _LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    array = context.make_array(array_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@lower_builtin(load, types.Array, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


@lower_builtin(store, types.Array, types.BaseTuple, _LanesType)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


@lower_builtin(splat, types.Number)
def _splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[0], signature.args[0], types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@lower_builtin(root, _LanesType)
def _root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    sqrt = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.call(sqrt, args)


@lower_builtin(if_greater, _LanesType, _LanesType, _LanesType, _LanesType)
def _if_greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])


def _arithmetic(instruction: str, *operators: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=_FUSE)

    for each in operators:
        type_callable(each)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
        lower_builtin(each, _LanesType, _LanesType)(lower)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
