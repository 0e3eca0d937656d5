"""The time-domain statistics behind RMA and RIET."""

import numpy as np

from streamdet.jit import kernel

ENTROPY_BINS = 32


@kernel
def amplitude_statistics(window: np.ndarray, mean: np.ndarray, entropy: np.ndarray) -> None:
    """Contiguous complex64 [cell, pol, pulse] -> mean |x| and its entropy in bits, [cell, pol].

    H = -sum p log2 p, where p is the share of pulses in each of 32 equal intervals between the
    window's least and greatest amplitude. Those move with the window, so no count carries over.
    """
    cells, pols, pulses = window.shape
    amplitude, interval = np.empty(pulses, np.float32), np.empty(pulses, np.uint8)
    counts = np.empty((4, ENTROPY_BINS), np.int32)
    for cell in range(cells):
        for pol in range(pols):
            mean[cell, pol] = _magnitudes(window[cell, pol], amplitude) / pulses
            _intervals(amplitude, interval)
            entropy[cell, pol] = _entropy(interval, counts)


@kernel
def _magnitudes(values: np.ndarray, out: np.ndarray) -> float:
    """out = |values|, both contiguous. Returns their sum."""
    total = np.float32(0)
    for n in range(len(values)):
        out[n] = np.sqrt(values[n].real * values[n].real + values[n].imag * values[n].imag)
        total += out[n]
    return float(total)


@kernel
def extremes(values: np.ndarray) -> tuple[int, int]:
    """Where contiguous, non-negative float32 values are first least and first greatest."""
    # Such floats sort as their bits do, and an integer minimum vectorises.
    bits = values.view(np.int32)
    least = greatest = bits[0]
    for n in range(len(bits)):
        least, greatest = min(least, bits[n]), max(greatest, bits[n])
    low = high = np.int32(len(bits))
    for n in range(len(bits)):
        low = min(low, np.int32(n) if bits[n] == least else np.int32(len(bits)))
        high = min(high, np.int32(n) if bits[n] == greatest else np.int32(len(bits)))
    return int(low), int(high)


@kernel
def _intervals(amplitude: np.ndarray, interval: np.ndarray) -> None:
    low, high = extremes(amplitude)
    least, spread = amplitude[low], amplitude[high] - amplitude[low]
    scale = np.float32(ENTROPY_BINS / spread if spread > 0 else 0)
    for n in range(len(amplitude)):
        # Unsigned, so that even an overflowed amplitude lands inside the histogram.
        number = np.uint32(np.int32((amplitude[n] - least) * scale))
        interval[n] = min(number, np.uint32(ENTROPY_BINS - 1))


@kernel
def _entropy(interval: np.ndarray, counts: np.ndarray) -> float:
    # Neighbouring pulses often share an interval, and would wait for each other in one histogram.
    counts[:] = 0
    for n in range(len(interval)):
        counts[n & 3, interval[n]] += 1
    entropy = 0.0
    for k in range(ENTROPY_BINS):
        share = np.float32(counts[0, k] + counts[1, k] + counts[2, k] + counts[3, k])
        if share > 0:
            share /= np.float32(len(interval))
            entropy -= share * np.log2(share)
    return entropy
