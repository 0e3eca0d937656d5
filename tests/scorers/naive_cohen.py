"""Cohen's class, straight from the definition."""

import numpy as np


def column(x, pulse, weights, bins):
    """The column [bin] of one channel at one pulse."""
    taps, lags = weights.shape
    x = x.astype(complex)
    lag, centre = np.arange(1 - lags, lags), pulse + np.arange(taps)[:, None] - taps // 2
    assert centre.min() >= lags - 1
    smooth = (weights[:, abs(lag)] * x[centre + lag] * x[centre - lag].conj()).sum(axis=0)
    return (np.exp(-2j * np.pi * np.outer(np.arange(bins), lag) / bins) @ smooth).real


def newest_columns(samples, weights, bins, step, columns):
    """[cell, pol, pulse] -> [cell, pol, bin, column], ending with the newest whole column."""
    newest = samples.shape[-1] - len(weights) // 2 - weights.shape[1]
    pulses = newest - step * np.arange(columns)[::-1]
    return np.apply_along_axis(
        lambda x: np.stack([column(x, n, weights, bins) for n in pulses], axis=1), 2, samples
    )
