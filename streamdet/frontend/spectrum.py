"""Each channel's Doppler spectrum, and the clutter spectrum that it is held against."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from streamdet.frontend.channels import any_pol
from streamdet.frontend.clutter import (
    MEMORY_HOPS,
    SETTLED_STRIDE,
    cut_lines,
    forget_own_echo,
    measure_noise,
    steady_young,
    take_spectra,
)
from streamdet.frontend.echoes import find_echoes
from streamdet.frontend.periodogram import Periodograms, hann
from streamdet.frontend.references import References
from streamdet.frontend.removal import ABSENT, leakage
from streamdet.frontend.ring import Ring
from streamdet.frontend.sidelobes import Sidelobes, highest_bins
from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel
from streamdet.lanes import LANES, any_greater, greater, highest, load, splat, store
from streamdet.pulses import Layout

WINDOW_HOPS = 4
REFRESH_HOPS = 4
AGEING_S = 300.0  # of what was learned at a bearing, while the antenna is away
LINE_MEMORY = np.float32(0.6)
DB_PER_NEPER = 10 / np.log(10)


def doppler_rows(layout: Layout) -> int:
    """Bins in the spectrum of one hop, each about 15.6 Hz wide at any PRF."""
    return fft.next_fast_len(layout.hop_pulses)


@dataclass
class SeaMemory:
    """All that the spectrum has learned at one bearing."""

    moments: np.ndarray
    learned_hops: np.ndarray
    hops: int = 0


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
        taper = hann(self.window_pulses)[None]
        self._periodograms = Periodograms(taper, self.bins)
        channels = (layout.cells, len(layout.pols))
        self.log_power = np.zeros((*channels, self.bins), np.float32)
        self.learned_hops = np.zeros(channels, np.int64)
        self.noise_power = np.full(channels, np.inf)
        self.peaks = np.zeros(channels, np.float32)  # of the clutter, without its lines
        self.peak_level = np.zeros(layout.cells, np.float32)  # the highest of each cell's
        self._moments = np.zeros((*channels, 2 * self.bins), np.float32)
        self.reference = np.zeros(self._moments.shape, np.float32)  # `clutter`, then `spread`
        self.clutter, self.spread = np.split(self.reference, 2, axis=2)
        self._broad = np.zeros(
            self.log_power.shape, np.float32
        )  # `clutter` without its narrow lines
        self._known = np.zeros(channels, bool)  # the channels whose `clutter` means something
        self._alone = np.zeros(channels, bool)  # those that must be their own reference
        self._line = np.zeros((layout.cells, self.bins), np.float32)
        self.sidelobes = Sidelobes(layout, references, self.bins)
        self.excess = np.zeros(
            self.log_power.shape, np.float32
        )  # over `clutter`, with no sidelobes in it
        self._leakage = leakage(taper, self.window_pulses, self.bins)
        self._hops = 0
        self._brief = False  # whether the sea must be known from a bearing's first window on
        self._line_memory = LINE_MEMORY

    def remember(self) -> SeaMemory:
        return SeaMemory(self._moments, self.learned_hops, self._hops)

    def recall(self, memory: SeaMemory | None, away_s: float) -> None:
        """Go on from what was learned so long ago, or from nothing."""
        if memory is None:
            memory = SeaMemory(np.zeros(self._moments.shape, "f4"), 0 * self.learned_hops)
        worth = np.minimum(memory.learned_hops, MEMORY_HOPS) * math.exp(-away_s / AGEING_S)
        self._moments, self.learned_hops = memory.moments, np.ceil(worth).astype(np.int64)
        self._hops, self._brief = min(memory.hops, int(self.learned_hops.max())), True
        self._refresh()

    def restart(self) -> None:
        """The windows to come share no pulse with the last."""
        self._line_memory = np.float32(0)
        self.sidelobes.lines[self.sidelobes.present], self.sidelobes.present[:] = ABSENT, False

    def advance(self, ring: Ring, run_hops: np.ndarray, learn: bool = True) -> None:
        """Take in the hop that was just added to the ring."""
        samples, start = ring.span(self.window_pulses)
        whole = run_hops >= WINDOW_HOPS
        taught = whole & learn
        self.learned_hops += taught
        settled, hops, sidelobes = whole & self._known, self.learned_hops * taught, self.sidelobes
        everywhere = self._hops <= MEMORY_HOPS or self._hops % SETTLED_STRIDE == 0

        def transform(cells: slice) -> None:
            self._periodograms(samples[cells], start, self.log_power[cells])
            sidelobes.note_peaks(self.log_power, cells)

        def take(cells: slice) -> None:
            sidelobes.find(
                self.log_power, (self.reference, self._broad), settled, cells, everywhere
            )
            take_spectra(
                self.log_power[cells],
                (sidelobes.lines[cells], sidelobes.present[cells], self._leakage),
                (self.reference[cells], self._broad[cells]),
                (hops[cells], self._alone[cells], self._moments[cells]),
                self.excess[cells],
            )

        self._tiles.each_strip(transform)
        self._tiles.each_strip(take)
        if self._brief and whole.any() and not self._known.any():
            self._refresh()
            settled, hops = whole & self._known, 0 * hops
            self._tiles.each_strip(take)
        self._hops += 1
        if self._hops % (REFRESH_HOPS * (SETTLED_STRIDE if self._hops > MEMORY_HOPS else 1)) == 0:
            self._refresh()

    def _refresh(self) -> None:
        known, echo = self.learned_hops > 0, np.empty(len(self._moments), bool)
        self._known, self._alone = known, self._references.lacking(known)
        learned = self._moments, self.learned_hops, self._references.echo_cells
        self._tiles.each_strip(lambda at: find_echoes(*learned, (at.start, at.stop), echo))
        self._references.avoid(echo | ~any_pol(known))
        near_echo = maximum_filter1d(echo, 2 * self._references.echo_cells + 1)

        def pool(cells: slice) -> None:
            self._references.median(self._moments, known, cells, self.reference)
            if self._brief:
                steady_young(self.learned_hops[cells], self.reference[cells])
            cut_lines(self.reference[cells], near_echo[cells], self._broad[cells])
            measure_noise(self.reference[cells], known[cells], self.noise_power[cells])
            highest_bins(self._broad[cells], self.peaks[cells])

        self._tiles.each_strip(pool)
        self.peak_level = reduce(np.maximum, np.where(known, self.peaks, ABSENT).T)
        if (lone := self._alone & known).any():
            forget_own_echo(lone, self.learned_hops, self._broad, self.reference)

    def strongest_line(self, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Doppler in Hz and the height in dB of what stands highest in each cell."""
        peak, height = np.empty(len(usable), np.int64), np.empty(len(usable), np.float32)
        self._tiles.each_strip(
            lambda at: follow_line(
                self.excess[at],
                usable[at],
                self._line_memory,
                self._line[at],
                (peak[at], height[at]),
            )
        )
        self._line_memory = LINE_MEMORY
        return self.doppler_hz[peak], height * np.float32(DB_PER_NEPER)


@kernel
def follow_line(
    excess: np.ndarray,
    usable: np.ndarray,
    memory: np.float32,
    line: np.ndarray,
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    """Smooth over hops the best polarization's excess over the clutter, and find its peak."""
    bins, (peak, height) = line.shape[1], out
    for cell in range(len(line)):
        most, top = splat(0), 0
        last = load(line, (cell, bins - LANES))  # the last block may overlap the one before
        for start in range(0, bins, LANES):
            k, best = min(start, bins - LANES), splat(0)
            for pol in range(excess.shape[1]):
                if usable[cell, pol]:
                    best = greater(load(excess, (cell, pol, k)), best)
            before = last if k == bins - LANES else load(line, (cell, k))
            best += splat(memory) * (before - best)
            store(line, (cell, k), best)
            if any_greater(best, most):
                most, top = splat(highest(best)), k
        peak[cell] = top + np.argmax(line[cell, top : top + LANES])
        height[cell] = line[cell, peak[cell]]
