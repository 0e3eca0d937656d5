"""Puts a radio's samples back in their pulses and cells after an overflow has lost some."""

from itertools import pairwise

import numpy as np
import structlog
from scipy import fft

from streamdet.pulses import Layout
from streamdet.transport.gnuradio_tags import Tags

log = structlog.get_logger()

LONGEST_S = 3600.0  # a greater step is a clock that was set
PROFILE_PULSES = 16
SURE_MATCH = 20.0  # in squared nepers: odds of e^6 even from one pulse's speckle


class Timeline:
    """A flowgraph counts the samples that it got, so a loss shows only as a step in `rx_time`."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._width = layout, len(layout.pols) * layout.cells
        self._prf_hz = layout.prf_hz
        self._unbroken = True  # whether the items are all the radio's samples, end to end
        self._lost = 0  # samples so far
        self._stamp: tuple[int, tuple[int, float]] | None = None  # an item, and its rx_time
        self._rest, self._rest_end = np.empty(0, np.complex64), 0  # part of a pulse
        self._recent = np.empty((0, self._width), np.complex64)

    def place(self, items: np.ndarray, tags: Tags) -> list[tuple[int, np.ndarray]]:
        """Runs of pulses [pulse, pol, cell], each with the number of its first."""
        self._note_rate(tags.rate_hz)
        flat, first, runs = items.reshape(len(items), -1), tags.first_item, []
        stamped = (item - first for item in tags.times if 0 <= item - first < len(flat))
        for start, stop in pairwise(sorted({0, *stamped, len(flat)})):
            if time := tags.times.get(first + start):
                self._note_time(first + start, time, flat[start:stop])
            runs.append(self._pulses(flat[start:stop].ravel(), first + start))
            if self._stamp is not None:
                recent = np.concatenate([self._recent, flat[start:stop][-PROFILE_PULSES:]])
                self._recent = recent[-PROFILE_PULSES:]
        return [(at, x.reshape(-1, *items.shape[1:])) for at, x in runs if len(x)]

    def _note_rate(self, rate_hz: float | None) -> None:
        if rate_hz is not None:
            samples = rate_hz / self._layout.prf_hz
            self._unbroken = round(samples) == self._width
            if abs(samples - round(samples)) < 1e-3 * samples:
                self._prf_hz = rate_hz / round(samples)  # the settings' may be rounded

    def _note_time(self, item: int, time: tuple[int, float], after: np.ndarray) -> None:
        earlier, self._stamp = self._stamp, (item, time)
        if earlier is None:
            return
        passed_s = time[0] - earlier[1][0] + time[1] - earlier[1][1]
        pulses = passed_s * self._prf_hz - (item - earlier[0])
        lost = round(pulses * self._width) if self._unbroken else round(pulses) * self._width
        if not 0 < lost < LONGEST_S * self._prf_hz * self._width:
            return
        if lost % self._width or abs(pulses - round(pulses)) * self._width > 0.5:
            lost += profile_shift(self._recent, after[len(after) > 1 :], lost)
        self._lost += lost
        self._recent = self._recent[:0]
        log.warning("the radio overflowed", pulses=round(lost / self._width, 2))

    def _pulses(self, samples: np.ndarray, item: int) -> tuple[int, np.ndarray]:
        first = item * self._width + self._lost
        if len(self._rest) and first == self._rest_end:
            first, samples = first - len(self._rest), np.concatenate([self._rest, samples])
        self._rest_end, skipped = first + len(samples), -first % self._width
        whole = (len(samples) - skipped) // self._width * self._width
        self._rest = samples[skipped + whole :].copy()
        return (first + skipped) // self._width, samples[skipped : skipped + whole]


def profile_shift(before: np.ndarray, after: np.ndarray, lost: int) -> int:
    """What to add to `lost` so that the range profiles of items [item, sample] agree, or 0.

    A tag names an item, and not the sample in it, so the time alone can be out by part of one.
    """
    width = before.shape[1]
    with np.errstate(all="ignore"):
        profiles = [np.log(np.mean(abs(x[:PROFILE_PULSES]) ** 2, axis=0)) for x in (before, after)]
    if not np.isfinite(profiles).all():
        return 0
    match = fft.irfft(fft.rfft(profiles[0]) * fft.rfft(profiles[1]).conj(), width)
    best = int(match.argmax())
    if match[best] - match[lost % width] < SURE_MATCH:
        return 0
    shift = (best - lost + width // 2) % width - width // 2
    return shift if lost + shift >= 0 else shift + width
