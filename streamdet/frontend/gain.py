"""Notices a step in the receiver's gain: unlike an echo, it moves every cell at every Doppler."""

import numpy as np

from streamdet.frontend.echoes import NEPERS_PER_DB
from streamdet.frontend.spectrum import DopplerSpectrum

STEP = 8 * NEPERS_PER_DB
STEP_HOPS = 5  # longer than a glitch stays in a window
LEAST_CHANNELS, SAMPLED_CELLS, SAMPLED_BINS = 8, 16, 32


class GainWatch:
    def __init__(self) -> None:
        self._hops = 0

    def stepped(self, spectrum: DopplerSpectrum, usable: np.ndarray) -> bool:
        """Whether the median bin of each usable [cell, pol] has been STEP off, the same way."""
        cells = slice(None, None, max(len(usable) // SAMPLED_CELLS, 1))
        sample = cells, slice(None), slice(None, None, max(spectrum.bins // SAMPLED_BINS, 1))
        change = (spectrum.log_power[sample] - spectrum.clutter[sample])[usable[cells]]
        if len(change) < LEAST_CHANNELS:
            return False
        middle = np.sort(change)[:, change.shape[1] // 2]
        self._hops = self._hops + 1 if middle.min() > STEP or middle.max() < -STEP else 0
        return self._hops >= STEP_HOPS
