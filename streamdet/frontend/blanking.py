"""Takes other radars' bursts out of raw chirps, before compression spreads them over every cell."""

import numpy as np

from streamdet.jit import kernel

COMPLEX_RATIO, REAL_RATIO = 12.0, 20.0  # over the mean power: noise passes either once in 100,000
ECHO_RATIO, MEMORY_PULSES = 16.0, 32
SEGMENTS, EDGE_SAMPLES = 16, 2


@kernel
def blank_dechirped(chirps: np.ndarray, ratio: float, window: np.ndarray, out: np.ndarray) -> None:
    """out [chirp, n] = window[n] conj(x[n] - m) for the samples that are kept, and else 0.

    Beat tones have a steady envelope, so a burst is what lies `ratio` times over the median of
    the segments' variances. m is the window's mean of the kept samples.
    """
    count = len(window)
    power, levels = np.empty(count, np.float32), np.empty(SEGMENTS, np.float32)
    kept = np.empty(count, np.float32)
    for row in range(len(chirps)):
        x, y = chirps[row], out[row]
        offset = _mean(x, window)
        _powers(x, offset if np.isfinite(offset) else np.complex64(0), power)
        for at in range(SEGMENTS):
            levels[at] = power[at * count // SEGMENTS : (at + 1) * count // SEGMENTS].mean()
        levels.sort()
        limit = np.float32(ratio * levels[SEGMENTS // 2])
        if _count_over(power, limit):
            kept[:] = window
            for n in range(count):
                if not power[n] <= limit:
                    kept[max(n - EDGE_SAMPLES, 0) : n + EDGE_SAMPLES + 1] = 0
            for n in range(count):
                y[n] = x[n] if kept[n] else 0
            _weigh(y, _mean(y, kept), kept, y)
        else:
            _weigh(x, offset, window, y)


@kernel
def blank_echoes(pulses: np.ndarray, usual: np.ndarray, seen: int, out: np.ndarray) -> None:
    """out [pulse, n] = x[n], or 0 near a sample ECHO_RATIO times over its own past.

    An echo is itself a burst, but it comes again. usual [2, n] holds each sample's running mean
    power and its last, and the greater serves. `seen` pulses came before these.
    """
    count = pulses.shape[1]
    power, excess = np.empty((2, count), np.float32)
    mean, last = usual[0], usual[1]
    for row in range(len(pulses)):
        x, y, young = pulses[row], out[row], seen + row < MEMORY_PULSES
        share = np.float32(1 / min(seen + row + 1, MEMORY_PULSES))
        _powers(x, np.complex64(0), power)
        for n in range(count):
            limit = np.float32(np.inf if young else ECHO_RATIO * max(mean[n], last[n]))
            excess[n] = power[n] - limit
            last[n] = power[n] if power[n] < np.inf else 0
            mean[n] += share * (min(last[n], limit) - mean[n])
            y[n] = x[n]
        for n in range(count if _count_over(excess, np.float32(0)) else 0):
            if not excess[n] <= 0:
                y[max(n - EDGE_SAMPLES, 0) : n + EDGE_SAMPLES + 1] = 0


def rehearse() -> None:
    """Compile for samples that lie in a message, and for those that were converted."""
    out, usual = np.ones((1, SEGMENTS), np.complex64), np.ones((2, SEGMENTS), np.float32)
    for samples in (out.copy(), np.frombuffer(out.tobytes(), out.dtype)[None]):
        blank_dechirped(samples, COMPLEX_RATIO, usual[0], out)
        blank_echoes(samples, usual, 0, out)


@kernel
def _powers(x: np.ndarray, offset: np.complex64, power: np.ndarray) -> None:
    for n in range(len(power)):
        real, imag = x[n].real - offset.real, x[n].imag - offset.imag
        power[n] = real * real + imag * imag


@kernel
def _weigh(x: np.ndarray, offset: np.complex64, weights: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(weights)):
        real, imag = x[n].real - offset.real, offset.imag - x[n].imag
        out[n] = complex(weights[n] * real, weights[n] * imag)


@kernel
def _count_over(values: np.ndarray, limit: np.float32) -> int:
    """What is not finite counts."""
    count = 0
    for value in values:
        count += not (value <= limit) & (value < np.inf)
    return count


@kernel
def _mean(x: np.ndarray, weights: np.ndarray) -> np.complex64:
    real = imag = total = np.float32(0)
    for n in range(len(weights)):
        real, imag = real + weights[n] * x[n].real, imag + weights[n] * x[n].imag
        total += weights[n]
    return np.complex64(complex(real / total, imag / total) if total else 0)
