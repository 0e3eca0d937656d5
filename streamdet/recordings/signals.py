"""Finds the radar samples among a file's arrays."""

import math
import re
from dataclasses import dataclass

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION
from streamdet.recordings.containers import Index, Stored

log = structlog.get_logger()

FEWEST_PULSES = 64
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


def choose_signal(variables: dict[str, Stored], wanted: str | None, real: bool) -> Signal:
    """With `real`, a real matrix will do."""
    long = {
        name: stored
        for name, stored in variables.items()
        if stored.kind in "iufc" and stored.size and _most_pulses(stored.shape) >= FEWEST_PULSES
    }
    arrays = _complex_arrays(long) or _interleaved_arrays(long)
    if real and not arrays:
        arrays = {name: x for name, x in long.items() if x.size > max(x.shape)}
    if not arrays:
        raise StreamdetError(_why_none(long))
    signals = _grouped(arrays)
    choices = ", ".join(f"{signal.name} ({size_text(signal.shape)})" for signal in signals)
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


def _most_pulses(shape: tuple[int, ...]) -> int:
    """Two axes of three or more may be frames of pulses."""
    return math.prod(sorted(shape)[-2 if len(shape) > 2 else -1 :])


def _why_none(long: dict[str, Stored]) -> str:
    if not long:
        return f"it holds no numeric array of {FEWEST_PULSES} pulses or more"
    name = max(long, key=lambda name: long[name].size)
    return (
        f"{name} ({size_text(long[name].shape)}) is real-valued, and Doppler processing needs "
        "the phase: give complex samples, or I and Q, or --waveform fmcw for raw chirps"
    )


def size_text(shape: tuple[int, ...]) -> str:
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
