"""Doppler spectra of recent samples, for a person to look at."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
from scipy import fft

from streamdet.outputs.recent import Recent

WINDOW_HOPS, MOST_BINS = 4, 512
RECEIVER_CELLS, RECEIVER_PULSES = 16, 2048  # over which the offset and the imbalance are measured
RECEIVER_S = 30.0  # and how often


class Spectrogram:
    def __init__(self, recent: Recent) -> None:
        self._recent = recent
        self._taper = np.hanning(WINDOW_HOPS * recent.layout.hop_pulses).astype(np.float32)
        self._receiver = lru_cache(maxsize=8)(partial(_measure_receiver, recent))

    def __call__(
        self, ends: Sequence[int], indices: Sequence[int], doppler_sign: int
    ) -> np.ndarray:
        """dB [row, bin] from -PRF/2 up, closing being positive. NaN where the samples have gone.

        Each row is the window that ends at its pulse, in its cell's first live polarization.
        """
        recent, layout = self._recent, self._recent.layout
        length, end = WINDOW_HOPS * layout.hop_pulses, np.asarray(ends)
        windows = np.full((len(end), length), np.nan, np.complex64)
        for index in set(indices):
            rows = np.flatnonzero(np.equal(indices, index))
            period = recent.end_pulse // layout.pulses(RECEIVER_S)
            pol, offset, image = self._receiver(index // RECEIVER_CELLS, period)
            for block in recent.blocks(
                end[rows[0]] - length, end[rows[-1]], slice(index, index + 1)
            ):
                series = block.samples[:, pol, 0] - offset
                series -= image * series.conj()
                for row, start in zip(rows, end[rows] - length - block.first_pulse, strict=True):
                    part = series[max(start, 0) : max(start + length, 0)]
                    windows[row, max(-start, 0) :][: len(part)] = part
        known = np.isfinite(windows)
        windows = np.where(known, windows if doppler_sign > 0 else windows.conj(), 0)
        pooled = np.fft.fftshift(abs(fft.fft(windows * self._taper)), axes=1)
        if length > MOST_BINS:
            starts = np.arange(0, length, -(-length // MOST_BINS))
            pooled = np.maximum.reduceat(pooled, starts, axis=1)
        return np.where(known.mean(axis=1)[:, None] > 0.4, 20 * np.log10(pooled + 1e-30), np.nan)


def _measure_receiver(recent: Recent, group: int, _period: int) -> tuple[int, complex, complex]:
    """The first live polarization, its offset, and the share of an echo in its image."""
    layout = recent.layout
    stop = min((group + 1) * RECEIVER_CELLS, layout.cells)
    since = recent.end_pulse - RECEIVER_PULSES
    blocks = recent.blocks(since, recent.end_pulse, slice(max(stop - RECEIVER_CELLS, 0), stop))
    samples = np.concatenate([block.samples for block in blocks])
    pol = int(np.argmax((abs(samples[::16] - samples[0]) > 0).any(axis=(0, 2))))
    x = np.nan_to_num(samples[:, pol].T.astype(np.complex128, order="C"), copy=False)
    x -= (means := x.mean(axis=1))[:, None]
    images = np.vecdot(x.conj(), x) / (2 * np.vecdot(x, x).real + 1e-300)
    return pol, _median(means), _median(images)


def _median(values: np.ndarray) -> complex:
    return complex(np.median(values.real), np.median(values.imag))
