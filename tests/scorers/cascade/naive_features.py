"""The six features from their definitions, in float64, each window afresh."""

import numpy as np
from scipy import sparse, stats


def amplitude_statistics(x):
    amplitude = abs(x.astype(complex))
    return amplitude.mean(), stats.entropy(np.histogram(amplitude, 32)[0], base=2)


def doppler_statistics(x, rate_hz):
    spectrum = abs(np.fft.fft(x.astype(complex)))
    offset_hz = abs(np.fft.fftfreq(len(x), 1 / rate_hz))
    around = np.roll(spectrum, -spectrum.argmax())[(offset_hz >= 5) & (offset_hz <= 50)]
    return spectrum.max() / around.mean(), stats.entropy(spectrum, base=2)


def normalised(maps, cell, references):
    """One cell of the maps [cell, bin, column], against the weaker 3/4 of its references."""
    weakest = sorted(references, key=lambda other: maps[other].mean())
    chosen = maps[weakest[: len(weakest) - len(weakest) // 4]]
    floor = 1e-3 * chosen[len(chosen) // 2].mean()
    return (maps[cell] - chosen.mean(axis=0)) / np.hypot(chosen.std(axis=0, ddof=1), floor)


def normalised_by_past(hops):
    """The last of one channel's maps [hop, bin, column], against all of them."""
    mean, deviation = hops.mean(axis=(0, 2))[:, None], hops.std(axis=(0, 2))[:, None]
    return (hops[-1] - mean) / np.hypot(deviation, 1e-3 * mean.mean())


def strongest(z, count):
    """[bin, column] -> the bins [count, column], strongest first."""
    return np.argsort(-z, axis=0)[:count]


def regions(points, bins):
    """The number of 8-connected regions among the bins [K, column], and the largest's size."""
    where, column = points.ravel().astype(int), np.indices(points.shape)[1].ravel()
    apart = abs(where[:, None] - where)
    touching = (np.minimum(apart, bins - apart) <= 1) & (abs(column[:, None] - column) <= 1)
    count, labels = sparse.csgraph.connected_components(touching)
    return count, np.bincount(labels).max()
