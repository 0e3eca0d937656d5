"""Which axis of a signal is which. Where two readings are plausible, the user must say."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import MAX_CELLS, POLARIZATIONS
from streamdet.recordings.hints import Hints
from streamdet.recordings.signals import FEWEST_PULSES, Signal, size_text

log = structlog.get_logger()

AXES = ("frame", "pulse", "pol", "cell")
_SYNONYMS = {"sweep": "pulse", "chirp": "pulse", "range": "cell", "sample": "cell"}
# An axis of so many could be the pulses, while the longest is no more than so many cells.
_PLAUSIBLE = ((FEWEST_PULSES, 2048), (128, 8192), (2048, MAX_CELLS))
_CLEAR_RATIO = 16
_FEWEST_IN_FRAME = 16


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
        count, outer, wanted = len(self.signal.shape), self.axes["pulse"], slice(None)
        if "frame" in self.axes:
            each, outer = self.length("pulse"), self.axes["frame"]
            wanted = slice(pulses.start % each, pulses.stop - pulses.start // each * each)
            pulses = slice(pulses.start // each, -(-pulses.stop // each))
        index = tuple(pulses if n == outer else slice(None) for n in range(count))
        order = [self.axes[axis] for axis in AXES if axis in self.axes]
        order += [n for n in range(count) if n not in order]
        shape = (-1, self.length("pol"), self.length("cell"))
        parts = [a.read(index).transpose(order).reshape(shape) for a in self.signal.arrays.values()]
        return np.concatenate(parts, axis=1, dtype=np.complex64)[wanted]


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
    names = [_SYNONYMS.get(name, name) for name in names]
    axes = range(len(names)) if len(names) == len(signal.shape) else _long_axes(signal)
    if "pulse" not in names or not len(set(names) & set(AXES)) == len(names) == len(axes):
        raise StreamdetError(
            f"--axes must name each axis of {signal.name} ({size_text(signal.shape)}) once, "
            f"from {', '.join(AXES)}, not {text!r}"
        )
    return dict(zip(names, axes, strict=True))


def _evident_axes(signal: Signal, pols: int | None, usual_pulses: int | None) -> dict[str, int]:
    """Every reading of the axes that is plausible. Exactly one must be left."""
    shape, long = signal.shape, _long_axes(signal)
    pulse_axes = [axis for axis in long if shape[axis] == usual_pulses][:1]
    pulse_axes = pulse_axes or [axis for axis in long if _may_be_pulses(shape[axis], max(shape))]
    readings = [each for axis in pulse_axes for each in _plain_readings(signal, axis, pols)]
    if not (readings and (pols or usual_pulses)):
        readings += _framed_readings(signal, bool(readings))
    what = f"{signal.name} is {size_text(shape)}"
    choices = [",".join(sorted(axes, key=axes.__getitem__)) for axes in readings]
    if not readings:
        raise StreamdetError(f"{what}, which is not pulses by cells by up to 4 polarizations")
    if len(readings) > 1 or "frame" in readings[0]:
        raise StreamdetError(
            f"{what}, so its axes are unclear: give --axes {' or --axes '.join(choices)}"
        )
    if sum(length >= FEWEST_PULSES for length in shape) > 1 and not usual_pulses:
        log.info(f"{what}: taking its axes as {choices[0]} (--axes says otherwise)")
    return readings[0]


def _may_be_pulses(length: int, longest: int) -> bool:
    if longest > MAX_CELLS:
        return length == longest
    near = 2 * length > longest or (length >= 512 and _CLEAR_RATIO * length > longest)
    return near or any(length >= pulses and longest <= cells for pulses, cells in _PLAUSIBLE)


def _plain_readings(signal: Signal, pulse: int, pols: int | None) -> list[dict[str, int]]:
    shape, rest = signal.shape, [axis for axis in _long_axes(signal) if axis != pulse]
    if len(rest) == 1:
        is_pol = shape[rest[0]] == pols and len(signal.arrays) == 1
        return [{"pulse": pulse, "pol" if is_pol else "cell": rest[0]}]
    if len(rest) != 2:
        return [] if rest else [{"pulse": pulse}]
    return [
        {"pulse": pulse, "pol": pol, "cell": cell}
        for pol, cell in (rest, rest[::-1])
        if shape[pol] <= len(POLARIZATIONS) and pols in (None, shape[pol])
    ]


def _framed_readings(signal: Signal, has_plain: bool) -> list[dict[str, int]]:
    """Frames are first or last. Beside a plain reading, they need a round number of pulses."""
    shape, long = signal.shape, _long_axes(signal)
    names = [name for name in AXES if name != "pol" or len(long) == 4]
    readings = []
    for order in permutations(long) if len(long) == len(names) else ():
        axes = dict(zip(names, order, strict=True))
        pulses, pols = shape[axes["pulse"]], shape[axes["pol"]] if "pol" in axes else 1
        usual = axes["pulse"] == long[1] and pulses % 16 == 0 and shape[axes["frame"]] > 4
        if (
            axes["frame"] in (long[0], long[-1])
            and pulses >= _FEWEST_IN_FRAME
            and pols <= len(POLARIZATIONS)
            and (usual or not has_plain)
        ):
            readings.append(axes)
    return readings
