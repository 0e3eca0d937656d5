"""Log power spectra of the latest pulses, through a set of tapers."""

import numpy as np
from scipy import fft

from streamdet.jit import kernel

TINY_POWER = np.float32(1e-36)


def hann(pulses: int) -> np.ndarray:
    """A Hann taper with no zero at its ends and unit energy, so that noise keeps its power."""
    taper = np.sin(np.pi * (np.arange(pulses) + 0.5) / pulses) ** 2
    return taper / np.sqrt(np.sum(taper**2))


def periodograms(store: np.ndarray, start: int, tapers: np.ndarray, bins: int) -> np.ndarray:
    """|DFT(taper x)|^2 in FFT order: float32 [cell, pol, taper, bins].

    x is store[cell, pol, start:], and tapers is complex64 [taper, pulse].
    """
    work = np.empty((*store.shape[:2], len(tapers), bins), np.complex64)
    _taper(store, start, tapers, work)
    power = np.empty(work.shape, np.float32)
    _power(fft.fft(work, overwrite_x=True).reshape(-1), power.reshape(-1))
    return power


@kernel
def _taper(store: np.ndarray, start: int, tapers: np.ndarray, out: np.ndarray) -> None:
    pulses = tapers.shape[1]
    for cell in range(store.shape[0]):
        for pol in range(store.shape[1]):
            x = store[cell, pol, start : start + pulses]
            for index in range(len(tapers)):
                taper, row = tapers[index], out[cell, pol, index]
                for n in range(pulses):
                    row[n] = x[n] * taper[n]
                row[pulses:] = 0


@kernel
def _power(spectrum: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = spectrum[k].real ** 2 + spectrum[k].imag ** 2 + TINY_POWER
