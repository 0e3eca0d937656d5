"""The newest columns of a Cohen's-class time-frequency distribution.

With a time-lag kernel w that is even in the lag, the column at pulse n is

    C[n, k] = sum over |l| < lags, |m| <= taps // 2 of
              w[m, |l|] x[n + m + l] conj(x[n + m - l]) exp(-2 pi i k l / bins)

The kernel chooses the distribution: one tap gives the pseudo Wigner-Ville, an outer product of
two windows its smoothed form, and `choi_williams` the Choi-Williams. Bin k is at
k PRF / (2 bins) Hz in FFT order, so the map spans +-PRF/4 and faster echoes fold into it.

A column depends on the samples alone, so a stream asks each hop for its new columns only, and
nothing accumulates that could drift or outlive a gap.
"""

import numpy as np

from streamdet.frontend.fourier import POINT, Plan, plan_transform, put, transform
from streamdet.jit import kernel
from streamdet.lanes import LANES, Lanes, load, splat, store, transposed


def smoothed_wigner(taps: int, lags: int) -> np.ndarray:
    """The kernel [tap, lag] of Hamming windows in time and lag. One tap smooths nothing."""
    in_time = np.hamming(taps)
    return np.outer(in_time / in_time.sum(), np.hamming(2 * lags - 1)[lags - 1 :])


def choi_williams(taps: int, lags: int, sigma: float) -> np.ndarray:
    """The kernel [tap, lag] exp(-sigma m^2 / (4 l^2)) under Hamming windows in time and lag.

    Each lag's taps sum to the lag window, so a tone keeps its power.
    """
    offset, lag = np.arange(taps)[:, None] - taps // 2, np.maximum(np.arange(lags), 1e-6)
    windows = smoothed_wigner(taps, lags)
    weights = windows * np.exp(-sigma * offset**2 / (4 * lag**2))
    weights[weights < 1e-7 * weights.max(axis=0)] = 0  # lost in float32, so they are passed over
    return weights * windows.sum(axis=0) / weights.sum(axis=0)


class CohenColumns:
    """Computes the newest `columns` columns, `step` samples apart, of many channels.

    `weights` is the kernel [tap, lag], with an odd number of taps. `bins` is a power of two, at
    least twice the lags. Columns are computed eight at a time. Threads may share one instance.
    """

    def __init__(self, weights: np.ndarray, bins: int, step: int, columns: int = LANES) -> None:
        taps, lags = weights.shape
        if taps % 2 == 0 or bins & (bins - 1) or bins < max(2 * lags, 2 * LANES):
            raise ValueError(f"cannot make {bins} bins from {taps} taps and {lags} lags")
        self.bins, self.step, self.columns = bins, step, columns
        self.delay = taps // 2 + lags - 1  # samples from the newest column to the newest sample
        self.span = 2 * self.delay + (columns - 1) * step + 1  # samples that one call reads
        padded = np.pad(weights, ((0, 3 * step), (0, -lags % LANES))).astype(np.float32)
        self._weights = padded.reshape(len(padded), -1, LANES).swapaxes(0, 1).copy()
        self._twiddles = np.exp(-2j * np.pi * np.arange(bins // 2) / bins).astype(np.complex64)
        self._plan = plan_transform(bins // 2)
        used = self._weights.max(axis=2) > 0
        self._reach = np.stack(
            [used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)], 1
        )

    def __call__(self, samples: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """complex64 [cell, pol, >= span], any strides -> float32 [cell, pol, bin, column].

        The last column is the newest. `out` must be contiguous.
        """
        shape = (*samples.shape[:2], self.bins, self.columns)
        out = np.empty(shape, np.float32) if out is None else out
        if samples.shape[2] < self.span or out.shape != shape or not out.flags.c_contiguous:
            raise ValueError(f"need {self.span} samples and a contiguous output of {shape}")
        newest = samples[:, :, -self.span :]
        _columns(newest, (self._weights, self._reach), self.step, self._twiddles, self._plan, out)
        return out


@kernel
def _columns(
    samples: np.ndarray,
    smoothing: tuple[np.ndarray, np.ndarray],
    step: int,
    twiddles: np.ndarray,
    plan: Plan,
    out: np.ndarray,
) -> None:
    """`smoothing` is the weights [block of lags, tap, lag], and each block's taps in use."""
    (weights, reach), (cells, pols, span) = smoothing, samples.shape
    blocks, taps = len(weights), weights.shape[1] - 3 * step  # zeros follow, for `_smooth`
    bins, columns = out.shape[2:]
    first = (span - (columns - 1) * step - taps) // 2  # the pulse under the first column's tap 0
    margin = LANES * (step + 1)  # unused lags and columns read zeros here
    forward = np.zeros((2, span + margin), np.float32)
    backward = np.zeros((2, span + 2 * margin), np.float32)
    products = np.zeros((taps + (LANES - 1) * step, 2, LANES), np.float32)
    smooth = np.zeros((2, LANES, bins // 2), np.float32)
    lagged = np.zeros((bins // 2 + 1, 2, LANES), np.float32)
    spectrum = np.empty(bins // 2 * POINT, np.float32)
    for cell in range(cells):
        for pol in range(pols):
            _split(samples[cell, pol], forward, backward[:, margin:])
            for column in range(0, columns, LANES):
                pulse = first + column * step
                for block in range(blocks):
                    lag = block * LANES
                    ahead, behind = pulse + lag, margin + span - 1 - pulse + lag
                    used = reach[block, 0], reach[block, 1]
                    _lag_products(forward, ahead, backward, behind, used, step, products)
                    _smooth(products, weights, block, used, step, smooth)
                _turn(smooth, lagged)
                _fold(lagged, twiddles, spectrum)
                transform(spectrum, plan)
                _copy_columns(spectrum, plan[2], out[cell, pol], column)


@kernel
def _split(samples: np.ndarray, forward: np.ndarray, backward: np.ndarray) -> None:
    """Real and imaginary rows, also reversed, so that x[n + l] and x[n - l] both run along l."""
    last = len(samples) - 1
    for n in range(len(samples)):
        forward[0, n], forward[1, n] = samples[n].real, samples[n].imag
    for n in range(len(samples)):
        backward[0, n], backward[1, n] = forward[0, last - n], forward[1, last - n]


@kernel
def _lag_products(
    forward: np.ndarray,
    ahead: int,
    backward: np.ndarray,
    behind: int,
    taps: tuple[int, int],
    step: int,
    products: np.ndarray,
) -> None:
    """products[n, (re, im), l] = x[n + l] conj(x[n - l]) at the pulses that some tap reads."""
    for n in range(taps[0], taps[1] + (LANES - 1) * step, step if taps[1] - taps[0] == 1 else 1):
        a, b = load(forward, (0, ahead + n)), load(forward, (1, ahead + n))
        c, d = load(backward, (0, behind - n)), load(backward, (1, behind - n))
        store(products, (n, 0, 0), a * c + b * d)
        store(products, (n, 1, 0), b * c - a * d)


@kernel
def _smooth(
    products: np.ndarray,
    weights: np.ndarray,
    block: int,
    taps: tuple[int, int],
    step: int,
    smooth: np.ndarray,
) -> None:
    """smooth[(re, im), column, l] = sum over m of w[m, l] products[column step + m, l]."""
    rows = taps[1] + 3 * step
    for column in range(0, LANES, 4):
        re0 = re1 = re2 = re3 = im0 = im1 = im2 = im3 = splat(0)
        for phase in range(taps[0], min(taps[0] + step, taps[1])):
            # Rows a step apart meet the same weights a column later, so the weights pass down
            # four registers and three loads feed eight multiply-adds.
            w0 = w1 = w2 = splat(0)
            row = phase
            while row < rows:
                w0, w1, w2, w3 = load(weights, (block, row, 0)), w0, w1, w2
                re = load(products, (column * step + row, 0, 0))
                im = load(products, (column * step + row, 1, 0))
                re0, re1, re2, re3 = re0 + w0 * re, re1 + w1 * re, re2 + w2 * re, re3 + w3 * re
                im0, im1, im2, im3 = im0 + w0 * im, im1 + w1 * im, im2 + w2 * im, im3 + w3 * im
                row += step
        for offset, (re, im) in enumerate(((re0, im0), (re1, im1), (re2, im2), (re3, im3))):
            store(smooth, (0, column + offset, block * LANES), re)
            store(smooth, (1, column + offset, block * LANES), im)


@kernel
def _turn(smooth: np.ndarray, lagged: np.ndarray) -> None:
    """From lags in the lanes to columns in the lanes, as the FFT wants them."""
    for part in range(2):
        for lag in range(0, smooth.shape[2], LANES):
            for index, columns in enumerate(transposed(_eight(smooth, part, lag))):
                store(lagged, (lag + index, part, 0), columns)


@kernel
def _eight(x: np.ndarray, part: int, lag: int) -> tuple[Lanes, ...]:
    def row(column: int) -> Lanes:
        return load(x, (part, column, lag))

    return row(0), row(1), row(2), row(3), row(4), row(5), row(6), row(7)


@kernel
def _fold(lagged: np.ndarray, twiddles: np.ndarray, spectrum: np.ndarray) -> None:
    """Pack Hermitian lags so that a half-length FFT gives even bins + i odd bins."""
    half = len(twiddles)
    for lag in range(half):
        a, b = load(lagged, (lag, 0, 0)), load(lagged, (lag, 1, 0))
        c, d = load(lagged, (half - lag, 0, 0)), load(lagged, (half - lag, 1, 0))
        cos, sin = splat(twiddles[lag].real), splat(twiddles[lag].imag)
        real = a + c - cos * (b + d) - sin * (a - c)
        put(spectrum, POINT * lag, real, b - d + cos * (a - c) - sin * (b + d))


@kernel
def _copy_columns(spectrum: np.ndarray, place: np.ndarray, out: np.ndarray, first: int) -> None:
    wanted = out.shape[1] - first
    for k in range(len(out)):
        at = place[k >> 1] + LANES * (k & 1)
        if wanted >= LANES:
            store(out, (k, first), load(spectrum, (at,)))
        else:
            for column in range(wanted):
                out[k, first + column] = spectrum[at + column]
