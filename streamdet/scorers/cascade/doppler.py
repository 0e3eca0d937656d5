"""The Doppler-domain statistics behind RPH and RIED."""

import math
from functools import cache

import numpy as np

from streamdet.frontend.periodogram import Periodograms
from streamdet.jit import kernel
from streamdet.lanes import LANES, load, logarithm, splat, store
from streamdet.scorers.cascade.amplitude import extremes

INNER_HZ, OUTER_HZ = 5.0, 50.0
_TINY = np.float32(1e-30)


def doppler_statistics(
    window: np.ndarray, rate_hz: float, peak: np.ndarray, entropy: np.ndarray
) -> None:
    """Contiguous complex64 [cell, pol, pulse] -> peak height and entropy in bits, [cell, pol].

    With X = |FFT(window)|, the height is max X over the mean of X from 5 to 50 Hz either side
    of that maximum, and H = -sum p log2 p with p = X / sum X.
    """
    bin_hz = rate_hz / window.shape[2]
    inner = math.ceil(INNER_HZ / bin_hz)
    outer = max(inner, math.floor(OUTER_HZ / bin_hz))
    _peaks_and_entropies(_spectra(window.shape[2])(window, 0), inner, outer, peak, entropy)


@cache
def _spectra(pulses: int) -> Periodograms:
    return Periodograms(np.ones((1, pulses)), pulses, log=False)


@kernel
def _peaks_and_entropies(
    power: np.ndarray, inner: int, outer: int, peak: np.ndarray, entropy: np.ndarray
) -> None:
    cells, pols, _, bins = power.shape
    padded, sums = np.full(bins + -bins % LANES, _TINY), np.empty(LANES, np.float32)
    share = padded[:bins]
    for cell in range(cells):
        for pol in range(pols):
            total, own = np.float32(0), power[cell, pol, 0]
            for k in range(bins):
                share[k] = np.sqrt(own[k])
                total += share[k]
            for k in range(bins):
                share[k] = share[k] / total + _TINY
            top, around = extremes(share)[1], np.float32(0)
            for offset in range(inner, outer + 1):
                around += share[top - offset] + share[top + offset - bins]  # negatives wrap
            peak[cell, pol] = share[top] * 2 * (outer - inner + 1) / around
            nats = splat(0)
            for k in range(0, bins, LANES):
                nats += load(padded, (k,)) * logarithm(load(padded, (k,)))
            store(sums, (0,), nats)
            entropy[cell, pol] = -sums.sum() / math.log(2)
