"""Finds the radar samples among a file's arrays, and which axis is which."""

import re
from dataclasses import dataclass

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, UNKNOWN_POLARIZATION
from streamdet.recordings.containers import Index, Stored
from streamdet.recordings.hints import Hints

log = structlog.get_logger()

AXES = ("pulse", "pol", "cell")
_FEWEST_PULSES = 64
_PLAUSIBLE_PULSES = 512  # a shorter axis ends before the first decision, at any PRF
_CLEAR_RATIO = 16
_POL_IN_NAME = re.compile(r"(?<![a-z])(hh|hv|vh|vv)(?![a-z])", re.IGNORECASE)
_PARTS = (("I", "Q"), ("i", "q"), ("real", "imag"), ("re", "im"))


@dataclass(frozen=True)
class Signal:
    """One complex array, or several of one shape that are named after their polarizations."""

    name: str
    arrays: dict[str, Stored]  # by polarization

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.arrays.values())).shape


@dataclass(frozen=True)
class Cube:
    """A signal whose axes are known."""

    signal: Signal
    axes: dict[str, int]  # those of AXES that it has; any other axis has length 1
    pols: tuple[str, ...]

    def length(self, axis: str) -> int:
        return self.signal.shape[self.axes[axis]] if axis in self.axes else 1

    def read(self, pulses: slice) -> np.ndarray:
        """[pulse, pol, cell]."""
        count = len(self.signal.shape)
        index = tuple(pulses if n == self.axes["pulse"] else slice(None) for n in range(count))
        order = [self.axes[axis] for axis in AXES if axis in self.axes]
        order += [n for n in range(count) if n not in order]
        shape = (-1, self.length("pol"), self.length("cell"))
        parts = [a.read(index).transpose(order).reshape(shape) for a in self.signal.arrays.values()]
        return np.concatenate(parts, axis=1, dtype=np.complex64)


def choose_signal(variables: dict[str, Stored], wanted: str | None) -> Signal:
    long = {
        name: stored
        for name, stored in variables.items()
        if stored.kind in "iufc" and stored.size and max(stored.shape, default=0) >= _FEWEST_PULSES
    }
    arrays = _complex_arrays(long) or _interleaved_arrays(long)
    if not arrays:
        raise StreamdetError(_why_none(long))
    signals = _grouped(arrays)
    choices = ", ".join(f"{signal.name} ({_size(signal.shape)})" for signal in signals)
    if wanted is None:
        if len(signals) > 1:
            raise StreamdetError(f"it holds several signals; pick one with --variable: {choices}")
        return signals[0]
    if wanted in arrays:
        return Signal(wanted, {_pol_of(wanted): arrays[wanted]})
    for signal in signals:
        if signal.name == wanted:
            return signal
    if wanted in long:
        raise StreamdetError(_why_none({wanted: long[wanted]}))
    raise StreamdetError(f"it holds no signal called {wanted!r}; --variable can be: {choices}")


def _why_none(long: dict[str, Stored]) -> str:
    if not long:
        return f"it holds no numeric array of {_FEWEST_PULSES} pulses or more"
    name = max(long, key=lambda name: long[name].size)
    return (
        f"{name} ({_size(long[name].shape)}) is real-valued, and Doppler processing needs "
        "the phase: give complex samples, or I and Q"
    )


def _size(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _complex_arrays(variables: dict[str, Stored]) -> dict[str, Stored]:
    """The complex variables, and the pairs with names like Ihh and Qhh, or HH.I and HH.Q."""
    arrays = {name: stored for name, stored in variables.items() if stored.kind == "c"}
    for name, real in variables.items():
        struct, dot, field = name.rpartition(".")
        for i, q in _PARTS:
            starts = field.startswith(i), field.removeprefix(i), q + field.removeprefix(i)
            ends = field.endswith(i), field.removesuffix(i), field.removesuffix(i) + q
            for matches, rest, twin in (starts, ends):
                imag = variables.get(struct + dot + twin)
                if matches and imag and imag.shape == real.shape and real.kind != "c":
                    arrays[(struct + dot + rest).strip("._") or "IQ"] = _paired(real, imag)
    return arrays


def _paired(real: Stored, imag: Stored) -> Stored:
    return Stored(real.shape, "c", lambda index: real.read(index) + 1j * imag.read(index))


def _interleaved_arrays(variables: dict[str, Stored]) -> dict[str, Stored]:
    """Real arrays whose last axis is (I, Q)."""

    def joined(stored: Stored) -> Stored:
        def read(index: Index) -> np.ndarray:
            pairs = stored.read((*index, slice(None)))
            return pairs[..., 0] + 1j * pairs[..., 1]

        log.info("taking the last axis of a real array as I and Q", shape=stored.shape)
        return Stored(stored.shape[:-1], "c", read)

    return {name: joined(stored) for name, stored in variables.items() if stored.shape[-1] == 2}


def _pol_of(name: str) -> str:
    found = _POL_IN_NAME.search(name)
    return found[0].upper() if found else UNKNOWN_POLARIZATION


def _grouped(arrays: dict[str, Stored]) -> list[Signal]:
    groups: dict[object, list[str]] = {}
    for name in sorted(arrays, key=_pol_of):
        groups.setdefault((_POL_IN_NAME.sub("*", name), arrays[name].shape), []).append(name)
    return [
        Signal("+".join(names), {_pol_of(name): arrays[name] for name in names})
        for names in groups.values()
    ]


def arrange(
    signal: Signal, hints: Hints, pols: tuple[str, ...] | None, usual_pulses: int | None
) -> Cube:
    """`pols` and `usual_pulses` are what the file's other variables say, if anything."""
    pols = hints.channels or pols
    if hints.axes:
        axes = _stated_axes(signal, hints.axes)
    else:
        axes = _evident_axes(signal, len(pols) if pols else None, usual_pulses)
    if len(signal.arrays) > 1:
        if "pol" in axes:
            raise StreamdetError(f"{signal.name}: each polarization must be pulses by cells")
        return Cube(signal, axes, tuple(signal.arrays))
    count = signal.shape[axes["pol"]] if "pol" in axes else 1
    if pols is None and count == len(POLARIZATIONS):
        log.info("taking the polarizations as HH, HV, VH, VV (--channels names another order)")
        pols = POLARIZATIONS
    pols = pols or tuple(signal.arrays)
    if len(pols) != count:
        raise StreamdetError(
            f"{signal.name} holds {count} polarization(s): name each with --channels, as in HH,VV"
        )
    return Cube(signal, axes, pols)


def _long_axes(signal: Signal) -> list[int]:
    return [axis for axis, length in enumerate(signal.shape) if length > 1]


def _stated_axes(signal: Signal, text: str) -> dict[str, int]:
    names = [name.removesuffix("s") for name in text.lower().replace(",", " ").split()]
    axes = range(len(names)) if len(names) == len(signal.shape) else _long_axes(signal)
    if "pulse" not in names or not len(set(names) & set(AXES)) == len(names) == len(axes):
        raise StreamdetError(
            f"--axes must name each axis of {signal.name} ({_size(signal.shape)}) once, "
            f"from {', '.join(AXES)}, not {text!r}"
        )
    return dict(zip(names, axes, strict=True))


def _evident_axes(signal: Signal, pols: int | None, usual_pulses: int | None) -> dict[str, int]:
    """Every reading of the axes that is plausible. Exactly one must be left."""
    shape, long = signal.shape, _long_axes(signal)
    longest = max(shape)
    pulse_axes = [
        axis
        for axis in long
        if shape[axis] * 2 > longest
        or (shape[axis] >= _PLAUSIBLE_PULSES and shape[axis] * _CLEAR_RATIO > longest)
    ]
    pulse_axes = [axis for axis in long if shape[axis] == usual_pulses][:1] or pulse_axes
    readings = []
    for pulse in pulse_axes:
        rest = [axis for axis in long if axis != pulse]
        if len(rest) == 2:
            for pol, cell in (rest, rest[::-1]):
                if shape[pol] <= len(POLARIZATIONS) and pols in (None, shape[pol]):
                    readings.append({"pulse": pulse, "pol": pol, "cell": cell})
        elif len(rest) == 1:
            is_pol = shape[rest[0]] == pols and len(signal.arrays) == 1
            readings.append({"pulse": pulse, "pol" if is_pol else "cell": rest[0]})
        elif not rest:
            readings.append({"pulse": pulse})
    if len(readings) == 1:
        return readings[0]
    what = f"{signal.name} is {_size(shape)}"
    if not readings:
        raise StreamdetError(f"{what}, which is not pulses by cells by up to 4 polarizations")
    choices = (",".join(sorted(axes, key=axes.__getitem__)) for axes in readings)
    raise StreamdetError(
        f"{what}, so its axes are unclear: give --axes {' or --axes '.join(choices)}"
    )
