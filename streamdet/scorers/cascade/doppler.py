"""The Doppler-domain statistics behind RPH and RIED."""

import math

import numpy as np
import scipy.fft

from streamdet.jit import kernel
from streamdet.scorers.cascade.amplitude import extremes, magnitudes

INNER_HZ, OUTER_HZ = 5.0, 50.0
_TINY = np.float32(1e-30)


def doppler_statistics(
    window: np.ndarray, rate_hz: float, peak: np.ndarray, entropy: np.ndarray
) -> None:
    """complex64 [cell, pol, pulse] -> peak height and entropy in bits, [cell, pol].

    With X = |FFT(window)|, the height is max X over the mean of X from 5 to 50 Hz either side
    of that maximum, and H = -sum p log2 p with p = X / sum X. `window` is overwritten.
    """
    bin_hz = rate_hz / window.shape[2]
    shares = np.empty(window.shape, np.float32)
    inner = math.ceil(INNER_HZ / bin_hz)
    outer = max(inner, math.floor(OUTER_HZ / bin_hz))
    _shares_and_peaks(scipy.fft.fft(window, overwrite_x=True), inner, outer, shares, peak)
    entropy[:] = -np.vecdot(shares, np.log(shares)) / math.log(2)


@kernel
def _shares_and_peaks(
    spectra: np.ndarray, inner: int, outer: int, shares: np.ndarray, peak: np.ndarray
) -> None:
    cells, pols, bins = spectra.shape
    for cell in range(cells):
        for pol in range(pols):
            share = shares[cell, pol]
            scale = np.float32(1 / (magnitudes(spectra[cell, pol], share) + _TINY))
            for k in range(bins):
                share[k] = share[k] * scale + _TINY
            top, around = extremes(share)[1], np.float32(0)
            for offset in range(inner, outer + 1):
                around += share[top - offset] + share[top + offset - bins]  # negatives wrap
            peak[cell, pol] = share[top] * 2 * (outer - inner + 1) / around
