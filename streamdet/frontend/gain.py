"""Notices a step in the receiver's gain: unlike an echo, it moves every cell at every Doppler."""

import numpy as np

from streamdet.frontend.echoes import NEPERS_PER_DB
from streamdet.frontend.spectrum import DopplerSpectrum
from streamdet.jit import kernel

STEP = 8 * NEPERS_PER_DB
STEP_HOPS = 5  # longer than a glitch stays in a window
LEAST_CHANNELS, SAMPLED_CELLS, SAMPLED_BINS = 8, 16, 32


class GainWatch:
    def __init__(self) -> None:
        self._hops = 0

    def stepped(self, spectrum: DopplerSpectrum, usable: np.ndarray) -> bool:
        """Whether the median bin of each usable [cell, pol] has been STEP off, the same way."""
        moved = all_moved(spectrum.log_power, spectrum.reference, usable)
        self._hops = self._hops + 1 if moved else 0
        return self._hops >= STEP_HOPS


@kernel
def all_moved(log_power: np.ndarray, reference: np.ndarray, usable: np.ndarray) -> bool:
    """Over a sample of the cells and bins: most bins of every channel are up by STEP, or down."""
    bins = range(0, log_power.shape[2], max(log_power.shape[2] // SAMPLED_BINS, 1))
    channels = up = down = 0
    for cell in range(0, len(usable), max(len(usable) // SAMPLED_CELLS, 1)):
        for pol in range(usable.shape[1]):
            over = under = 0
            for k in bins:
                change = log_power[cell, pol, k] - reference[cell, pol, k]
                over, under = over + (change > STEP), under + (change < -STEP)
            if usable[cell, pol]:
                channels, up, down = (
                    channels + 1,
                    up + (2 * over > len(bins)),
                    down + (2 * under > len(bins)),
                )
    return channels >= LEAST_CHANNELS and max(up, down) == channels
