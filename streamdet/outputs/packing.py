"""Samples as small integers, so that twenty seconds of a whole radar fit in memory."""

from dataclasses import dataclass

import numpy as np

from streamdet.jit import kernel


@dataclass(frozen=True)
class Packed:
    """Each I and each Q has its own middle and step, over these few pulses."""

    counts: np.ndarray  # int8 or int16 [pulse, pol, 2 cell]
    levels: np.ndarray  # float32 [2, pol, 2 cell]

    @classmethod
    def of(cls, samples: np.ndarray, count_type: type[np.signedinteger]) -> Packed:
        values = np.ascontiguousarray(samples, np.complex64).view(np.float32)
        values.flags.writeable = False  # as a message's are, so one compilation serves
        counts = np.empty(values.shape, count_type)
        levels = np.empty((2, *values.shape[1:]), np.float32)
        rows, flat, pair = (array.reshape(len(array), -1) for array in (values, counts, levels))
        pack(rows, flat, pair, np.float32(np.iinfo(count_type).max))
        return cls(counts, levels)

    def read(self, pulses: slice, cells: slice) -> np.ndarray:
        """complex64 [pulse, pol, cell]."""
        return unpack(self.counts[pulses], self.levels, 2 * cells.start, 2 * cells.stop).view("c8")


def rehearse() -> None:
    for count_type in (np.int8, np.int16):
        Packed.of(np.ones((2, 1, 2), np.complex64), count_type).read(slice(2), slice(0, 2))


@kernel
def pack(values: np.ndarray, counts: np.ndarray, levels: np.ndarray, most: np.float32) -> None:
    """counts [row, n] = round((values - middle) / step), which spans -most to most in each column.

    levels [2, n] gets the middles and the steps. What is not finite becomes the middle.
    """
    width = values.shape[1]
    low, high = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
    for row in range(len(values)):
        x = values[row]
        for n in range(width):
            finite = abs(x[n]) < np.inf
            low[n] = x[n] if finite & (x[n] < low[n]) else low[n]
            high[n] = x[n] if finite & (x[n] > high[n]) else high[n]
    middle, step, gain = levels[0], levels[1], low
    for n in range(width):
        half = high[n] / np.float32(2) - low[n] / np.float32(2)
        middle[n] = high[n] - half if half >= 0 else 0
        step[n] = half / most if half > 0 else 0
        gain[n] = most / half if half > 0 else 0
    for row in range(len(values)):
        x, out = values[row], counts[row]
        for n in range(width):
            count = np.rint((x[n] - middle[n]) * gain[n])
            out[n] = np.int32(count if abs(count) <= most else 0)


@kernel
def unpack(counts: np.ndarray, levels: np.ndarray, first: int, stop: int) -> np.ndarray:
    """float32 [pulse, pol, first:stop] of counts step + middle."""
    out = np.empty((*counts.shape[:2], max(min(stop, counts.shape[2]) - first, 0)), np.float32)
    for pol in range(counts.shape[1]):
        middle, step = levels[0, pol, first:], levels[1, pol, first:]
        for pulse in range(len(counts)):
            x, y = counts[pulse, pol, first:], out[pulse, pol]
            for n in range(len(y)):
                y[n] = x[n] * step[n] + middle[n]
    return out
