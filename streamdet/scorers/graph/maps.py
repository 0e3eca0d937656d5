"""The graph model's STFT, WVD and SPWVD maps, a hop of new columns at a time.

Each map is divided by what clutter alone would give, at full Doppler resolution, and only then
folded onto the image's rows by taking maxima. So a narrow line stays narrow and keeps its height
at any speed and any PRF.
"""

import numpy as np
from scipy import fft

from streamdet.frontend.front import FrontEnd
from streamdet.frontend.periodogram import Periodograms, hann
from streamdet.frontend.removal import leakage
from streamdet.frontend.spectrum import WINDOW_HOPS, doppler_rows
from streamdet.jit import kernel
from streamdet.pulses import HOP_S, Layout, whole_hops
from streamdet.scorers.cohen import CohenColumns, smoothed_wigner
from streamdet.scorers.graph.map_shape import (
    COLUMNS,
    HOP_COLUMNS,
    LEVELS_PER_NEPER,
    MAPS,
    ROWS,
    WINDOW_S,
)

FOLD_HZ = 250.0
SPWVD_LAG_S = 0.064
NOISE_SPREAD = np.pi**2 / 6  # the variance of the log of an exponential variable
SPIKINESS = 0.25
NOISE_BAND_HZ = 500.0
SETTINGS = {"maps": list(MAPS), "columns": COLUMNS, "rows": ROWS, "fold_hz": FOLD_HZ, "version": 1}


class GraphMaps:
    """Holds the latest image of every cell, polarization and map."""

    span_hops = whole_hops(WINDOW_S)

    def __init__(self, layout: Layout) -> None:
        hop, self._prf_hz = layout.hop_pulses, layout.prf_hz
        step = round(hop / HOP_COLUMNS)
        # A column's window is what the observation leaves, once the columns are laid out in it.
        hops, columns = divmod(COLUMNS - 1, HOP_COLUMNS)
        window = (self.span_hops - hops) * hop - columns * step
        window -= 1 - window % 2
        self.history_pulses = window + (HOP_COLUMNS - 1) * step
        tapers, bins = np.tile(hann(window), (HOP_COLUMNS, 1)), WINDOW_HOPS * doppler_rows(layout)
        delays = range(0, HOP_COLUMNS * step, step)
        self._stft = Periodograms(tapers, bins, delays=delays, log=False)
        self._leakage = leakage(tapers[:1], WINDOW_HOPS * hop, bins)
        lags = round(SPWVD_LAG_S / HOP_S * hop)
        self._wigners = [
            _wigner(1, window // 2 + 1, step),
            _wigner(window - 2 * (lags - 1), lags, step),
        ]
        self._folds: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._images = np.zeros((layout.cells, len(layout.pols), len(MAPS), COLUMNS, ROWS), "u1")

    def advance(self, front: FrontEnd) -> None:
        """Add the latest hop's columns, and drop as many of the oldest."""
        self._folds = self._folds or self._plan_folds(front.spectrum.bins)
        front.tiles.each(lambda cells: self._advance(front, cells))

    def images(self) -> np.ndarray:
        """uint8 [cell, pol, map, column, row], until the next hop overwrites it."""
        return self._images

    def _advance(self, front: FrontEnd, cells: slice) -> None:
        store, start = front.ring.span(self.history_pulses)
        samples, spectrum = front.ring.latest(self.history_pulses), front.spectrum
        clutter = spectrum.clutter[cells]
        if (ceiling := spectrum.sidelobes.ceiling(cells, self._leakage)) is not None:
            clutter = np.maximum(clutter, ceiling)
        for pols in live_runs(front.run_hops[cells]):
            at = cells, pols
            stft = self._stft(np.ascontiguousarray(store[at]), start)
            maps = [stft.swapaxes(2, 3), *(wigner(samples[at]) for wigner in self._wigners)]
            levels = clutter_levels(clutter[:, pols], spectrum.spread[at], self._prf_hz)
            for kind, (values, level) in enumerate(zip(maps, levels, strict=True)):
                fold_columns(values, level, *self._folds[kind], self._images[cells, pols, kind])

    def _plan_folds(self, bins: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each bin of each map: its place among the clutter levels, its gain and its row."""
        plans, wvd, spwvd = [], *self._wigners
        # Wigner bins span half the PRF, and the WVD's level is indexed by twice the frequency.
        for count, band, stretch in ((bins, 1, 1), (wvd.bins, 0.5, 2), (spwvd.bins, 0.5, 1)):
            cycles = fft.fftfreq(count) * band
            place = np.rint(cycles * stretch * bins).astype(np.int64) % bins
            plans.append((place, *fold_rows(cycles * self._prf_hz)))
        return plans


def live_runs(run_hops: np.ndarray) -> list[slice]:
    """Slices of the polarization axis that leave out those dead in every cell of [cell, pol]."""
    live = run_hops.any(axis=0)
    return [slice(None)] if live.all() else [slice(p, p + 1) for p in np.flatnonzero(live)]


def _wigner(taps: int, lags: int, step: int) -> CohenColumns:
    """Scaled so that white noise of unit power gives values of about unit variance."""
    weights = smoothed_wigner(taps, lags)
    bins = 1 << (2 * lags - 1).bit_length()
    return CohenColumns(weights / np.sqrt(2 * np.sum(weights**2)), bins, step, HOP_COLUMNS)


def fold_rows(doppler_hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frequency's gain and row. Rows run up from -125 Hz, and repeat every 250 Hz.

    The gain falls slowly outside the first fold. The highest of many folds' noise would otherwise
    raise the floor with the PRF, and hide the slow, weak targets that matter most.
    """
    folds = doppler_hz / FOLD_HZ
    gain = np.maximum(2 * np.abs(folds), 1) ** -0.4
    return gain.astype(np.float32), np.floor((folds + 0.5) * ROWS + 1e-3).astype(np.int64) % ROWS


def clutter_levels(clutter: np.ndarray, spread: np.ndarray, prf_hz: float) -> list[np.ndarray]:
    """The size of each map in clutter, from the mean and variance of its log spectrum [..., bin].

    The STFT's is the spectrum S, raised where the sea is spiky. The WVD's cross terms pair every
    two frequencies, so at f it is the root of mean over v of S(f + v) S(f - v), which is returned
    at the index of 2 f. The SPWVD smooths those away, and only folds S at half the PRF.
    """
    spiky = SPIKINESS * np.clip(spread - NOISE_SPREAD, 0, 8)
    power = np.exp(clutter + spiky + np.euler_gamma, dtype=np.float64)
    bins = power.shape[-1]
    # Where a filter has emptied the band, dividing by it would blow up the filter's leakage.
    slow = np.abs(fft.fftfreq(bins, 1 / prf_hz)) <= NOISE_BAND_HZ
    np.maximum(power, power[..., slow].min(axis=-1, keepdims=True), out=power)
    crossed = np.sqrt(np.abs(fft.irfft(fft.rfft(power) ** 2, bins)) / bins)
    return [power, crossed, (power + np.roll(power, bins // 2, axis=-1)) / 2]


@kernel
def fold_columns(
    values: np.ndarray,
    level: np.ndarray,
    place: np.ndarray,
    gain: np.ndarray,
    row: np.ndarray,
    images: np.ndarray,
) -> None:
    """Shift images uint8 [cell, pol, column, row], and append values [cell, pol, bin, column].

    pixel[r] = 20 ln(1 + max(0, max over the k with row[k] = r of gain[k] values[k] /
    level[place[k]])), rounded, and at most 255.
    """
    kept = COLUMNS - HOP_COLUMNS
    highest = np.empty((ROWS, HOP_COLUMNS), np.float32)
    for cell in range(values.shape[0]):
        for pol in range(values.shape[1]):
            highest[:] = 0
            for k in range(values.shape[2]):
                scale, r = np.float32(gain[k] / level[cell, pol, place[k]]), row[k]
                for column in range(HOP_COLUMNS):
                    value, best = values[cell, pol, k, column] * scale, highest[r, column]
                    highest[r, column] = value if value > best else best
            image = images[cell, pol]
            for column in range(kept):
                for r in range(ROWS):
                    image[column, r] = image[column + HOP_COLUMNS, r]
            for column in range(HOP_COLUMNS):
                for r in range(ROWS):
                    nepers = np.log(np.float32(1) + highest[r, column])
                    image[kept + column, r] = int(min(LEVELS_PER_NEPER * nepers + 0.5, 255))
