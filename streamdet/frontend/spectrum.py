"""Each channel's Doppler spectrum, and the clutter spectrum that it is held against."""

import numpy as np
from scipy import fft

from streamdet.frontend.echoes import NEPERS_PER_DB, find_echoes, flank, over_flanks
from streamdet.frontend.periodogram import hann, periodograms
from streamdet.frontend.references import References
from streamdet.frontend.ring import Ring
from streamdet.frontend.sidelobes import Sidelobes, leakage, subtract_ceiling
from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel
from streamdet.pulses import Layout

WINDOW_HOPS = 4
MEMORY_HOPS = 128
REFRESH_HOPS = 4
NOISE_BANDS = 8
SIDELOBE_WEIGHT = np.float32(1 / 16)  # so that a line that lasts for minutes is learned in the end
YOUNG_HOPS = 64
ARRIVAL_HEIGHT = 15 * NEPERS_PER_DB
STEADY_SPREAD, MOST_OWN_SPREAD = 0.7, 3.0  # variances of a log power: speckle has 1.64
LINE_HEIGHT = 10 * NEPERS_PER_DB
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
        self._broad = np.zeros_like(self.log_power)  # `clutter` without its narrow lines
        self._known = np.zeros(channels, bool)  # the channels whose `clutter` means something
        self._alone = np.zeros(channels, bool)  # those that must be their own reference
        self._line = np.zeros((layout.cells, self.bins), np.float32)
        self.sidelobes = Sidelobes(layout, references, self.bins)
        self.own_log_power = np.zeros_like(self.log_power)  # with no sidelobes in it
        self._leakage = leakage(self._taper, self.window_pulses, self.bins)
        self._hops = 0

    def advance(self, ring: Ring, run_hops: np.ndarray) -> None:
        """Take in the hop that was just added to the ring."""
        store, start = ring.span(self.window_pulses)
        whole = run_hops >= WINDOW_HOPS
        self.learned_hops += whole

        settled = whole & self._known

        def transform(cells: slice) -> None:
            power = periodograms(store[cells], start, self._taper, self.bins)
            np.log(power[:, :, 0], self.log_power[cells])

        def learn(cells: slice) -> None:
            self.sidelobes.find(self.log_power, (self.reference, self._broad), settled, cells)
            log_power, own = self.log_power[cells], self.own_log_power[cells]
            own[:] = log_power
            if (ceiling := self.sidelobes.ceiling(cells, self._leakage)) is not None:
                subtract_ceiling(own[:, :, None], ceiling, self.reference[cells])
            else:
                ceiling = self.sidelobes.lines[cells]  # all absent
            hops = self.learned_hops[cells] * whole[cells]
            spectra = log_power, ceiling, self._broad[cells]
            update_spectrum(spectra, hops, self._alone[cells], self._moments[cells])

        self._tiles.each(transform)
        self._tiles.each(learn)
        self._hops += 1
        if self._hops % REFRESH_HOPS == 0:
            self._refresh()

    def _refresh(self) -> None:
        known, echo = self.learned_hops > 0, np.empty(len(self._moments), bool)
        self._known, self._alone = known, ~self._references.valid(known).max(axis=1)
        find_echoes(self._moments, self.learned_hops, self._references.echo_cells, echo)
        self._references.avoid(echo | ~known.any(axis=1))

        def pool(cells: slice) -> None:
            self._references.median(self._moments, known, cells, self.reference)
            cut_lines(self.reference[cells], self._broad[cells])
            measure_noise(self.reference[cells], known[cells], self.noise_power[cells])

        self._tiles.each(pool)
        if (lone := self._alone & known).any():
            forget_own_echo(lone, self.learned_hops, self._broad, self.reference)

    def strongest_line(self, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Doppler in Hz and the height in dB of what stands highest in each cell."""
        peak, height = np.empty(len(usable), np.int64), np.empty(len(usable), np.float32)
        follow_line(self.own_log_power, self.reference, usable, self._line, peak, height)
        return self.doppler_hz[peak], height * np.float32(DB_PER_NEPER)


@kernel
def update_spectrum(
    spectra: tuple[np.ndarray, np.ndarray, np.ndarray],
    hops: np.ndarray,
    alone: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Fold log_power [cell, pol, bin] into its running mean and variance, where hops > 0.

    `spectra` is log_power, the sidelobes' ceiling and the clutter without its lines. The weight
    is 1 / min(hops, 128). A bin under the ceiling gets SIDELOBE_WEIGHT of that or, in a young
    mean, counts as no more than the clutter. A channel that is `alone` learns no new line.
    """
    log_power, ceiling, broad = spectra
    bins = log_power.shape[2]
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            if hops[cell, pol] == 0:
                continue
            weight = np.float32(1 / min(hops[cell, pol], MEMORY_HOPS))
            x, top, sea = log_power[cell, pol], ceiling[cell, pol], broad[cell, pol]
            young = hops[cell, pol] < YOUNG_HOPS
            mean, variance = moments[cell, pol, :bins], moments[cell, pol, bins:]
            if alone[cell, pol] and not young:
                x = _without_new_lines(x, mean)
            for k in range(bins):
                sidelobe = top[k] > max(x[k] - 1, sea[k])
                step = (min(x[k], sea[k]) if sidelobe and young else x[k]) - mean[k]
                share = weight * SIDELOBE_WEIGHT if sidelobe and not young else weight
                mean[k] += share * step
                variance[k] = (np.float32(1) - share) * (variance[k] + share * step * step)


@kernel
def _without_new_lines(x: np.ndarray, mean: np.ndarray) -> np.ndarray:
    rest = x.copy()
    for k in range(len(x)):
        if x[k] > mean[k] + ARRIVAL_HEIGHT and x[k] > flank(x, k) + ARRIVAL_HEIGHT:
            rest[k] = mean[k]
    return rest


@kernel
def forget_own_echo(
    alone: np.ndarray, learned_hops: np.ndarray, broad: np.ndarray, reference: np.ndarray
) -> None:
    """Take a target out of the reference of each channel that is `alone`, as far as it shows.

    A line that is steadier than speckle goes, and so does the variance that a wandering one adds.
    """
    bins = broad.shape[2]
    for cell, pol in zip(*np.nonzero(alone)):  # noqa: B905  (Numba's zip has no strict)
        clutter, spread = reference[cell, pol, :bins], reference[cell, pol, bins:]
        steady = STEADY_SPREAD * min(learned_hops[cell, pol] / MEMORY_HOPS, 1)
        for k in range(bins):
            if spread[k] < steady and clutter[k] > broad[cell, pol, k]:
                for near in range(k - 2, k + 3):
                    clutter[near % bins] = broad[cell, pol, near % bins]
        for k in range(bins):
            spread[k] = min(spread[k], MOST_OWN_SPREAD)


@kernel
def cut_lines(reference: np.ndarray, broad: np.ndarray) -> None:
    """broad [cell, pol, bin] = the clutter spectrum, with each line lowered to its flanks."""
    bins = broad.shape[2]
    for cell in range(broad.shape[0]):
        for pol in range(broad.shape[1]):
            clutter, out = reference[cell, pol, :bins], broad[cell, pol]
            over_flanks(clutter, np.float32(0), out)
            for k in range(bins):
                out[k] = clutter[k] - out[k] if out[k] > LINE_HEIGHT else clutter[k]


@kernel
def measure_noise(reference: np.ndarray, known: np.ndarray, noise_power: np.ndarray) -> None:
    """The power of the clutter spectrum's quietest eighth, for the known channels [cell, pol].

    Euler's constant turns the mean log of an exponential variable into the log of its mean.
    """
    for cell in range(reference.shape[0]):
        for pol in range(reference.shape[1]):
            if known[cell, pol]:
                level = quietest_level(reference[cell, pol, : reference.shape[2] // 2])
                noise_power[cell, pol] = np.exp(level + np.euler_gamma)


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
