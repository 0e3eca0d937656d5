"""Amplitude CFAR: what a radar would do without a learned model."""

from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.channels import any_pol
from streamdet.frontend.front import FrontEnd
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.pulses import Layout, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.timing import StageTimer

OWN_PAST_HOPS = 256
MOST_OVER_MEDIAN = 3.0
OWN_GAIN_HOPS, OWN_GAIN_PRIOR_HOPS = 512, 8
MOST_OWN_GAIN = 0.4  # 3.5 dB
STEADY_VARIANCE = 0.15


class Scorer:
    """The log of a cell's mean amplitude over its reference level, averaged over polarizations.

    The level is the reference cells' mean (CA), their median (OS), or the geometric mean of the
    two (CA+OS), as the manifest's `method` says. Where that log is steady, a cell that is a
    little brighter than the rest would alarm all the time, so its own mean is taken off too.
    """

    habits = Habits(wave_hops=62, first_rise=6)  # an amplitude follows each wave, and each sea
    least_hops = WINDOW_HOPS

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        self._methods = str(bundle.features.get("method")).upper().split("+")
        if not set(self._methods) <= {"CA", "OS"}:
            raise StreamdetError(f"the method of {bundle.name} must be CA, OS or CA+OS")
        self.span_hops = whole_hops(observation_s)
        self.halo_cells, self.dropped = 0, np.zeros(layout.cells, bool)
        self.history_pulses = layout.hop_pulses
        channels = (layout.cells, len(layout.pols))
        self._amplitudes = np.zeros((self.span_hops, *channels), np.float32)
        self._hops = 0
        self.recall({})

    def recall(self, memory: dict[str, Any]) -> None:
        if not memory:
            channels = self._amplitudes.shape[1:]
            memory.update(past=np.zeros((2, *channels)), gain=_OwnGain(channels[0]))
        (self._past, self._past_hops), self._own_gain = memory["past"], memory["gain"]

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        amplitude = np.abs(front.ring.latest(self.history_pulses)).mean(axis=2)
        self._amplitudes[self._hops % self.span_hops] = amplitude
        self._hops += 1
        self._own_gain.learn()
        live = front.run_hops > 0
        self._past_hops += live
        self._past += live * (amplitude - self._past) / np.clip(self._past_hops, 1, OWN_PAST_HOPS)

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        amplitudes = self._amplitudes
        if front.dwell_hops < self.span_hops:
            amplitudes = amplitudes[(self._hops - 1 - np.arange(front.dwell_hops)) % self.span_hops]
        amplitude = amplitudes.mean(axis=0, dtype=np.float64).astype(np.float32)
        table = front.references.table
        valid = front.references.valid(usable)
        count = valid.sum(axis=1)
        level = np.ones(usable.shape)
        median = front.references.median(amplitude[..., None], usable)[..., 0]
        if "CA" in self._methods:
            # Uncapped, a strong target lowers every score but its guards', which then all alarm.
            capped = np.minimum(amplitude[table] * valid, MOST_OVER_MEDIAN * median[:, None])
            level *= capped.sum(axis=1) / np.maximum(count, 1)
        if "OS" in self._methods:
            level *= median
        level **= 1 / len(self._methods)
        level = np.where(count == 0, self._past, level)
        ratio = np.divide(amplitude, level, out=np.ones(usable.shape), where=usable & (level > 0))
        total = np.log(np.maximum(ratio, 1e-6)).sum(axis=1)
        score = self._own_gain.removed(total / np.maximum(usable.sum(axis=1), 1), any_pol(usable))
        return score.astype(np.float32)


class _OwnGain:
    """The running mean and variance of each cell's score, up to the hop before."""

    def __init__(self, cells: int) -> None:
        self._hops, self._mean, self._variance = np.zeros((3, cells))
        self._latest: tuple[np.ndarray, np.ndarray] | None = None

    def learn(self) -> None:
        if self._latest is None:
            return
        (score, live), self._latest = self._latest, None
        self._hops += live
        weight, step = live / np.clip(self._hops, 1, OWN_GAIN_HOPS), score - self._mean
        self._mean += weight * step
        self._variance = (1 - weight) * (self._variance + weight * step**2)

    def removed(self, score: np.ndarray, live: np.ndarray) -> np.ndarray:
        """From MOST_OWN_GAIN to twice that, a mean is less and less a gain, and more a target."""
        self._latest = score, live
        share = self._hops / (self._hops + OWN_GAIN_PRIOR_HOPS)
        share /= 1 + (self._variance / STEADY_VARIANCE) ** 2
        most = np.clip(2 * MOST_OWN_GAIN - self._mean, 0, MOST_OWN_GAIN)
        return score - share * np.clip(self._mean, -MOST_OWN_GAIN, most)
