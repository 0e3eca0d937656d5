"""One score from the two stages."""

import numpy as np

from streamdet.jit import kernel
from streamdet.lanes import LANES

SCREEN_SHARE = 0.15
PARITY = 1.0  # on plain sea the network scores this far under the screen
# Birds and fish draw lines that are far fainter than the sea, and the simulator has none.
FAINT_LEVEL, FAINT_SLOPE, MOST_DOUBT = 0.5, 2.0, 3.0  # nepers over the sea's peak; log-odds
CLEAR_OF_NOISE = 3.7  # nepers: a higher peak counts as this, or a gale would dim every target


@kernel
def fuse(
    cells: np.ndarray,
    screened: np.ndarray,
    bins: tuple[np.ndarray, np.ndarray],
    spectra: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    live: np.ndarray,
    score: np.ndarray,
) -> np.ndarray:
    """score[cells], the network's n, becomes n + PARITY + SCREEN_SHARE (screened - n) - doubt.

    `bins` [cell] are where the network looked, and where the ridge is. `spectra` are the excess,
    the reference, the clutter's peaks and the noise. If the line of most excess there is L over its
    channel's peak, doubt = FAINT_SLOPE (FAINT_LEVEL - L), from 0 to MOST_DOUBT.

    Returns the scores without PARITY, for the shortlist: with it, a held cell would hold itself.
    """
    (looked, ridge), (excess, reference, peaks, noise_power) = bins, spectra
    plain = score.copy()
    for cell in cells:
        most, level = -np.inf, np.inf
        for pol in range(excess.shape[1]):
            for step in range(LANES * live[cell, pol]):
                k = (looked[cell] - LANES // 2 + step) % excess.shape[2]
                if excess[cell, pol, k] > most:
                    most = excess[cell, pol, k]
                    sea = min(peaks[cell, pol], np.log(noise_power[cell, pol]) + CLEAR_OF_NOISE)
                    level = most + reference[cell, pol, k] - sea
        doubt = min(max(FAINT_SLOPE * (FAINT_LEVEL - level), 0.0), MOST_DOUBT)
        own = score[cell] + SCREEN_SHARE * (screened[cell] - score[cell]) - doubt
        # A look at another Doppler says nothing against the ridge. Were it to lower the score, the
        # threshold would sink in every cell that a boat has left.
        least = screened[cell] if looked[cell] != ridge[cell] else -np.inf
        plain[cell], score[cell] = max(own, least), max(own + PARITY, least)
    return plain
