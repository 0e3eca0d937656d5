"""The Hurst exponent of a window's amplitudes, by detrended fluctuation analysis."""

import numpy as np

SHORTEST_PULSES, FEWEST_PIECES = 8, 2


def hurst(amplitude: np.ndarray) -> np.ndarray:
    """[..., pulse] -> [...]: the slope of log F(m) against log m, for m = 8, 16, ... up to half.

    F(m) is the RMS of the amplitudes' running sum about a straight line, in pieces of m pulses.
    """
    walk = np.cumsum(amplitude - amplitude.mean(axis=-1, keepdims=True), axis=-1, dtype=np.float64)
    pulses = walk.shape[-1]
    sizes = SHORTEST_PULSES << np.arange((pulses // FEWEST_PIECES // SHORTEST_PULSES).bit_length())
    powers = []
    for size in sizes:
        pieces = walk[..., pulses % size :].reshape(*walk.shape[:-1], -1, size)
        ramp = np.arange(size) - (size - 1) / 2
        left = pieces.var(axis=-1) - (pieces @ ramp) ** 2 / (ramp @ ramp) / size
        powers.append(left.mean(axis=-1))
    scale = np.log(sizes) - np.log(sizes).mean()
    return np.log(np.maximum(np.stack(powers, axis=-1), 1e-30)) @ scale / (2 * scale @ scale)
