"""Eight float32 values that a kernel holds in one register.

LLVM vectorises a plain loop by itself, but it will not keep a block of running sums in
registers, which is what filters and butterflies need. `Lanes` is LLVM's own `<8 x float>`, so
it compiles for any processor: to one AVX register, or to two of SSE or NEON. Lanes take
`+ - * /` with each other. With the JIT off they are NumPy arrays.

Indices are never checked and never wrap around, and the last axis must be contiguous.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = np.ndarray

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_ROOT_HALF_BITS, _MANTISSA_BITS = 0x3F3504F3, 23
_FUSE = ("contract",)  # lets a multiply and an add become one instruction


def load(array: np.ndarray, index: tuple[int, ...]) -> Lanes:
    """The eight values along the last axis that start at `index`."""
    return array[index[:-1]][index[-1] : index[-1] + LANES].copy()


def store(array: np.ndarray, index: tuple[int, ...], values: Lanes) -> None:
    """Write eight values along the last axis, starting at `index`."""
    array[index[:-1]][index[-1] : index[-1] + LANES] = values


def load_whole(array: np.ndarray, index: tuple[int, ...]) -> Lanes:
    """`load`, from an int16 array."""
    return load(array, index).astype(np.float32)


def store_whole(array: np.ndarray, index: tuple[int, ...], values: Lanes) -> None:
    """`store`, to an int16 array, rounding to the nearest. The values must fit."""
    store(array, index, np.rint(values))


def splat(value: float | np.floating) -> Lanes:
    """One value in every lane."""
    return np.full(LANES, value, np.float32)


def root(values: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(values)


def if_greater(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """`then` in the lanes where left > right, and `otherwise` in the rest."""
    return np.where(left > right, then, otherwise)


def greater(left: Lanes, right: Lanes) -> Lanes:
    """The greater of the two in each lane."""
    return np.maximum(left, right)


def lesser(left: Lanes, right: Lanes) -> Lanes:
    """The lesser of the two in each lane."""
    return np.minimum(left, right)


def any_greater(left: Lanes, right: Lanes) -> bool:
    """Whether left > right in any lane."""
    return bool((left > right).any())


def highest(values: Lanes) -> float:
    """The greatest lane."""
    return values.max()


def logarithm(values: Lanes) -> Lanes:
    """The natural log of each lane, which must be finite and at least 1e-37."""
    return np.log(values)


def transposed(rows: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    """The columns of eight rows."""
    return tuple(np.array(rows).T)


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
type_callable(load_whole)(lambda _: lambda array, index: _LANES)
type_callable(store_whole)(lambda _: lambda array, index, x: types.void)
type_callable(splat)(lambda _: lambda value: _LANES)
type_callable(root)(lambda _: lambda values: _LANES)
type_callable(if_greater)(lambda _: lambda left, right, then, otherwise: _LANES)

type_callable(greater)(lambda _: lambda left, right: _LANES)
type_callable(lesser)(lambda _: lambda left, right: _LANES)
type_callable(any_greater)(lambda _: lambda left, right: types.boolean)
type_callable(highest)(lambda _: lambda values: types.float32)
type_callable(logarithm)(lambda _: lambda values: _LANES)
type_callable(transposed)(lambda _: lambda rows: types.UniTuple(_LANES, LANES))


def _shuffle(builder: Any, left: Any, right: Any, picks: Iterable[int]) -> Any:
    return builder.shuffle_vector(left, right, _INTEGERS(list(picks)))


def _intrinsic(builder: Any, name: str, values: Any) -> Any:
    kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [values])


def _choose(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any = _VECTOR) -> Any:
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    array = context.make_array(array_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, kind.as_pointer())


@lower_builtin(load, types.Array, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


@lower_builtin(store, types.Array, types.BaseTuple, _LanesType)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


@lower_builtin(load_whole, types.Array, types.BaseTuple)
def _load_whole(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    shorts = builder.load(_address(context, builder, signature, args, _SHORTS), align=2)
    return builder.sitofp(shorts, _VECTOR)


@lower_builtin(store_whole, types.Array, types.BaseTuple, _LanesType)
def _store_whole(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    shorts = builder.fptosi(_intrinsic(builder, "rint", args[2]), _SHORTS)
    builder.store(shorts, _address(context, builder, signature, args, _SHORTS), align=2)
    return context.get_dummy_value()


@lower_builtin(splat, types.Number)
def _splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[0], signature.args[0], types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


@lower_builtin(root, _LanesType)
def _root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _intrinsic(builder, "sqrt", args[0])


@lower_builtin(if_greater, _LanesType, _LanesType, _LanesType, _LanesType)
def _if_greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])


@lower_builtin(greater, _LanesType, _LanesType)
def _greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _choose(builder, ">", *args)


@lower_builtin(lesser, _LanesType, _LanesType)
def _lesser(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _choose(builder, "<", *args)


@lower_builtin(any_greater, _LanesType, _LanesType)
def _any_greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@lower_builtin(highest, _LanesType)
def _highest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (values,) = args
    for apart in (4, 2, 1):
        other = _shuffle(builder, values, values, (lane ^ apart for lane in range(LANES)))
        values = _choose(builder, ">", values, other)
    return builder.extract_element(values, ir.IntType(32)(0))


@lower_builtin(logarithm, _LanesType)
def _logarithm(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """x = 2^e m with m near 1, and ln m = 2 artanh((m - 1) / (m + 1)) by four terms."""
    add, times = (partial(step, flags=_FUSE) for step in (builder.fadd, builder.fmul))
    bits, shift = builder.bitcast(args[0], _INTEGERS), _INTEGERS(_MANTISSA_BITS)
    exponent = builder.ashr(builder.sub(bits, _INTEGERS(_ROOT_HALF_BITS)), shift)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _VECTOR)
    ratio = builder.fdiv(add(mantissa, _VECTOR(-1.0)), add(mantissa, _VECTOR(1.0)))
    square, series = times(ratio, ratio), _VECTOR(2 / 7)
    for power in (5, 3, 1):
        series = add(times(series, square), _VECTOR(2 / power))
    return add(times(builder.sitofp(exponent, _VECTOR), _VECTOR(math.log(2))), times(series, ratio))


@lower_builtin(transposed, types.UniTuple)
def _transposed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Interleave single values, then pairs, then halves: each is one AVX instruction."""
    rows = cgutils.unpack_tuple(builder, args[0])
    for apart, picks, second in (
        (1, (0, 8, 1, 9, 4, 12, 5, 13), 2),
        (2, (0, 1, 8, 9, 4, 5, 12, 13), 2),
        (4, (0, 1, 2, 3, 8, 9, 10, 11), 4),
    ):
        for first in (row for row in range(LANES) if not row & apart):
            pair = rows[first], rows[first + apart]
            rows[first] = _shuffle(builder, *pair, picks)
            rows[first + apart] = _shuffle(builder, *pair, (pick + second for pick in picks))
    columns = [rows[at] for at in (0, 2, 1, 3, 4, 6, 5, 7)]
    return context.make_tuple(builder, signature.return_type, columns)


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
