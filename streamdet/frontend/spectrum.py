"""Each channel's Doppler spectrum, and the clutter spectrum that it is held against."""

import numpy as np
from scipy import fft

from streamdet.frontend.periodogram import hann, periodograms
from streamdet.frontend.references import References
from streamdet.frontend.ring import Ring
from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel
from streamdet.pulses import Layout

WINDOW_HOPS = 4
MEMORY_HOPS = 128
REFRESH_HOPS = 4
NOISE_BANDS = 8
LINE_MEMORY = np.float32(0.6)
DB_PER_NEPER = 10 / np.log(10)


def doppler_rows(layout: Layout) -> int:
    """Bins in the spectrum of one hop, each about 15.6 Hz wide at any PRF."""
    return fft.next_fast_len(layout.hop_pulses)


class DopplerSpectrum:
    """Natural-log power spectra of a 0.256 s window, [cell, pol, bin] in FFT order.

    `clutter` and `spread` are the mean and variance of that log over the last 8 s, each as the
    median over the reference cells.
    """

    def __init__(self, layout: Layout, references: References, tiles: Tiles) -> None:
        self._references, self._tiles = references, tiles
        self.window_pulses = WINDOW_HOPS * layout.hop_pulses
        self.bins = WINDOW_HOPS * doppler_rows(layout)
        self.doppler_hz = fft.fftfreq(self.bins, 1 / layout.prf_hz).astype(np.float32)
        self._taper = hann(self.window_pulses).astype(np.complex64)[None]
        channels = (layout.cells, len(layout.pols))
        self.log_power = np.zeros((*channels, self.bins), np.float32)
        self.learned_hops = np.zeros(channels, np.int64)
        self.noise_power = np.full(channels, np.inf)
        self._moments = np.zeros((*channels, 2 * self.bins), np.float32)
        self.reference = np.zeros_like(self._moments)  # `clutter`, then `spread`
        self.clutter, self.spread = np.split(self.reference, 2, axis=2)
        self._line = np.zeros((layout.cells, self.bins), np.float32)
        self._hops = 0

    def advance(self, ring: Ring, run_hops: np.ndarray) -> None:
        """Take in the hop that was just added to the ring."""
        store, start = ring.span(self.window_pulses)
        whole = run_hops >= WINDOW_HOPS
        self.learned_hops += whole

        def learn(cells: slice) -> None:
            log_power = self.log_power[cells]
            np.log(periodograms(store[cells], start, self._taper, self.bins)[:, :, 0], log_power)
            hops = self.learned_hops[cells] * whole[cells]
            update_spectrum(log_power, hops, self._moments[cells], self.noise_power[cells])

        self._tiles.each(learn)
        self._hops += 1
        if self._hops % REFRESH_HOPS == 0:
            self._tiles.each(
                lambda cells: self._references.median(self._moments, whole, cells, self.reference)
            )

    def strongest_line(self, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Doppler in Hz and the height in dB of what stands highest in each cell."""
        peak, height = np.empty(len(usable), np.int64), np.empty(len(usable), np.float32)
        follow_line(self.log_power, self.reference, usable, self._line, peak, height)
        return self.doppler_hz[peak], height * np.float32(DB_PER_NEPER)


@kernel
def update_spectrum(
    log_power: np.ndarray, hops: np.ndarray, moments: np.ndarray, noise_power: np.ndarray
) -> None:
    """Fold log_power [cell, pol, bin] into its running mean and variance, where hops > 0.

    The weight is 1 / min(hops, 128). The noise power is that of the quietest eighth of the band;
    Euler's constant turns the mean log of an exponential variable into the log of its mean.
    """
    bins = log_power.shape[2]
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            if hops[cell, pol] == 0:
                continue
            weight = np.float32(1 / min(hops[cell, pol], MEMORY_HOPS))
            keep = np.float32(1) - weight
            x = log_power[cell, pol]
            mean, variance = moments[cell, pol, :bins], moments[cell, pol, bins:]
            for k in range(bins):
                step = x[k] - mean[k]
                mean[k] += weight * step
                variance[k] = keep * (variance[k] + weight * step * step)
            noise_power[cell, pol] = np.exp(quietest_level(mean) + np.euler_gamma)


@kernel
def quietest_level(log_power: np.ndarray) -> np.float32:
    """The mean of log_power [bin] over its quietest eighth."""
    band, quietest = len(log_power) // NOISE_BANDS, np.float32(np.inf)
    for index in range(NOISE_BANDS):
        total, part = np.float32(0), log_power[index * band : (index + 1) * band]
        for k in range(band):
            total += part[k]
        quietest = min(quietest, total / np.float32(band))
    return quietest


@kernel
def follow_line(
    log_power: np.ndarray,
    reference: np.ndarray,
    usable: np.ndarray,
    line: np.ndarray,
    peak: np.ndarray,
    height: np.ndarray,
) -> None:
    """Smooth over hops the best polarization's excess over the clutter, and find its peak."""
    bins = line.shape[1]
    best = np.empty(bins, np.float32)
    for cell in range(len(line)):
        best[:] = 0
        for pol in range(log_power.shape[1]):
            if usable[cell, pol]:
                for k in range(bins):
                    excess = log_power[cell, pol, k] - reference[cell, pol, k]
                    best[k] = excess if excess > best[k] else best[k]
        row = line[cell]
        for k in range(bins):
            row[k] = best[k] + LINE_MEMORY * (row[k] - best[k])
        top, highest = 0, row[0]
        for k in range(bins):
            if row[k] > highest:
                top, highest = k, row[k]
        peak[cell], height[cell] = top, highest
