"""The cheap first stage, which gives every cell the log-odds of a ridge in its spectrogram."""

from typing import Any

import numpy as np
from scipy import fft

from streamdet.errors import StreamdetError
from streamdet.frontend.clutter import quietest_level
from streamdet.frontend.spectrum import WINDOW_HOPS, DopplerSpectrum, doppler_rows
from streamdet.jit import kernel
from streamdet.lanes import (
    LANES,
    Lanes,
    any_greater,
    greater,
    highest,
    lesser,
    load,
    load_whole,
    splat,
    store,
    store_whole,
)
from streamdet.pulses import Layout
from streamdet.scorers.default.images import CEILING, FLOOR, IMAGE_HOPS

WINDOWS = IMAGE_HOPS - WINDOW_HOPS + 1
FLANK_BINS, FAR_BINS = (3, 4, 5, 6), (8, 11)
FEATURES = 8
MOST_LEVEL, MOST_VARIANCE = 8.0, 8.0
PAD = 2 * LANES  # bins repeated past each end, as Doppler is a circle
SLOW_MPS = (0.5, 2.0)
STEPS, MOST_GAIN = 512.0, 60.0  # gains are kept as int16, since reading them is the main cost
NOTHING = np.float32(-1e4)


def speed_priors(layout: Layout) -> np.ndarray:
    """float32 [3, bin]: two bells around a speed of zero, and 1."""
    doppler_hz = fft.fftfreq(WINDOW_HOPS * doppler_rows(layout), 1 / layout.prf_hz)
    speed_mps = doppler_hz * layout.working_wavelength_m / 2
    return np.exp(-0.5 * np.outer([*(1 / np.array(SLOW_MPS)), 0], speed_mps) ** 2).astype("f4")


class Screen:
    """Each window gives each bin a gain, and a ridge is the best sum of them along a path."""

    def __init__(self, weights: dict[str, Any], layout: Layout, image_hops: int) -> None:
        try:
            hidden, gain, prior, fusion = (
                np.array(weights[name], np.float32)
                for name in ("hidden", "gain", "prior", "fusion")
            )
            self._units = hidden.reshape(-1, FEATURES + 1), gain.reshape(len(hidden) + 1)
            self._fusion = prior @ speed_priors(layout), fusion.reshape(3)
        except (KeyError, TypeError, ValueError) as error:
            raise StreamdetError(f"the model's screen is damaged: {error!r}") from None
        windows, bins = image_hops - WINDOW_HOPS + 1, len(self._fusion[0])
        self._gains = np.zeros((layout.cells, len(layout.pols), windows, bins), np.int16)
        # Where each cell's best ridge ends, to within 8.
        self.bins = np.zeros(layout.cells, np.int64)

    def advance(
        self,
        spectrum: DopplerSpectrum,
        hops: tuple[int, int],
        live: np.ndarray,
        cells: slice,
        out: np.ndarray,
    ) -> None:
        """Take the latest spectra of `cells`, and score their live channels in out [cell].

        `hops` is the number of this one, and how many a ridge spans.
        """
        gains = self._gains[cells]
        newest, windows = hops[0] % gains.shape[2], hops[1] - WINDOW_HOPS + 1
        bin_gains(spectrum.excess[cells], spectrum.reference[cells], self._units, newest, gains)
        best_ridges(
            gains, (newest, windows), live[cells], self._fusion, out[cells], self.bins[cells]
        )


@kernel
def bin_gains(
    excess: np.ndarray,
    reference: np.ndarray,
    units: tuple[np.ndarray, np.ndarray],
    window: int,
    gains: np.ndarray,
) -> None:
    """gains[cell, pol, window, k] = gain . (max(hidden . (f, 1), 0), 1), for the features f of k.

    With x the clipped excess [cell, pol, bin], f is: x[k]; the sums of x one bin off, and two; the
    lesser and the greater of its two flanks' sums; the sum at FAR_BINS; the clutter's level over
    its quietest eighth; and its variance.
    """
    (hidden, gain), bins = units, excess.shape[2]
    x = np.empty(bins + 2 * PAD, np.float32)
    for cell in range(excess.shape[0]):
        for pol in range(excess.shape[1]):
            for start in range(0, bins, LANES):
                k = min(start, bins - LANES)
                value = greater(load(excess, (cell, pol, k)), splat(FLOOR))
                store(x, (PAD + k,), lesser(value, splat(CEILING)))
            _wrap(x, bins)
            noise = splat(quietest_level(reference[cell, pol, :bins]))
            for start in range(0, bins, LANES):
                k = min(start, bins - LANES)
                below, above = _flank(x, PAD + k, -1), _flank(x, PAD + k, 1)
                features = (
                    load(x, (PAD + k,)),
                    _pair(x, PAD + k, 1),
                    _pair(x, PAD + k, 2),
                    lesser(below, above),
                    greater(below, above),
                    _pair(x, PAD + k, FAR_BINS[0]) + _pair(x, PAD + k, FAR_BINS[1]),
                    lesser(load(reference, (cell, pol, k)) - noise, splat(MOST_LEVEL)),
                    lesser(load(reference, (cell, pol, bins + k)), splat(MOST_VARIANCE)),
                )
                total = splat(gain[len(hidden)])
                for unit in range(len(hidden)):
                    level = splat(hidden[unit, FEATURES])
                    for at in range(FEATURES):
                        level += splat(hidden[unit, at]) * features[at]
                    total += splat(gain[unit]) * greater(level, splat(0))
                total = greater(lesser(total, splat(MOST_GAIN)), splat(-MOST_GAIN))
                store_whole(gains, (cell, pol, window, k), total * splat(STEPS))


@kernel
def best_ridges(
    gains: np.ndarray,
    used: tuple[int, int],
    live: np.ndarray,
    fusion: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
    where: np.ndarray,
) -> None:
    """out[cell] = the most over k of R + share (the others' max(r + shift, 0)), - cost ln(pols).

    `used` is the newest window, and their count. r[k] is prior[k] plus the best sum of a channel's
    gains along a path that moves at most one bin a window and ends at k. R is the greatest r among
    the live polarizations. where[cell] is the middle of the eight bins that hold the best k.
    """
    (prior, (share, shift, cost)), bins = fusion, gains.shape[3]
    paths = np.zeros((2, bins + 2 * PAD), np.float32)
    best = np.empty((gains.shape[1], bins), np.float32)
    for cell in range(len(gains)):
        count = 0
        for pol in range(gains.shape[1]):
            if live[cell, pol]:
                _follow_paths(gains, (cell, pol), used, prior, paths, best, count)
                count += 1
        most = splat(NOTHING)
        for start in range(0, bins if count else 0, LANES):
            k, top, rest = min(start, bins - LANES), splat(NOTHING), splat(0)
            for row in range(count):
                ridge = load(best, (row, k))
                rest += greater(lesser(ridge, top) + splat(shift), splat(0))
                top = greater(ridge, top)
            fused = top + splat(share) * rest
            if any_greater(fused, most):
                most, where[cell] = splat(highest(fused)), k + LANES // 2
        out[cell] = highest(most) - cost * np.log(count) if count else np.nan


@kernel
def _follow_paths(
    gains: np.ndarray,
    channel: tuple[int, int],
    used: tuple[int, int],
    prior: np.ndarray,
    paths: np.ndarray,
    ridges: np.ndarray,
    row: int,
) -> None:
    (cell, pol), (newest, windows), (kept, bins) = channel, used, gains.shape[2:]
    for age in range(windows):
        window, old, new = (newest + 1 + age - windows + kept) % kept, age % 2, 1 - age % 2
        for start in range(0, bins, LANES):
            k = min(start, bins - LANES)
            path = load_whole(gains, (cell, pol, window, k))
            if age:
                sides = greater(load(paths, (old, PAD + k - 1)), load(paths, (old, PAD + k + 1)))
                path += greater(sides, load(paths, (old, PAD + k)))
            if age < windows - 1:
                store(paths, (new, PAD + k), path)
            else:
                store(ridges, (row, k), path * splat(1 / STEPS) + load(prior, (k,)))
        paths[new, PAD - 1], paths[new, PAD + bins] = paths[new, PAD + bins - 1], paths[new, PAD]


@kernel
def _wrap(x: np.ndarray, bins: int) -> None:
    for at in range(0, PAD, LANES):
        store(x, (at,), load(x, (bins + at,)))
        store(x, (PAD + bins + at,), load(x, (PAD + at,)))


@kernel
def _pair(x: np.ndarray, k: int, apart: int) -> Lanes:
    return load(x, (k - apart,)) + load(x, (k + apart,))


@kernel
def _flank(x: np.ndarray, k: int, side: int) -> Lanes:
    total = splat(0)
    for apart in FLANK_BINS:
        total += load(x, (k + side * apart,))
    return total
