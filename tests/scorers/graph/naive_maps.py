"""The graph model's images, one pixel at a time from the definitions."""

import numpy as np

from tests.scorers import naive_cohen


def fold(values, level, place, gain, row):
    """values [bin, column] and level [index] -> pixels [column, row], before rounding."""
    ratio = values * (gain / level[place])[:, None]
    highest = [ratio[row == r].max(axis=0, initial=0) for r in range(32)]
    return np.minimum(20 * np.log1p(highest).T, 255)


def levels(clutter, spread, spikiness):
    """Of the STFT, the WVD and the SPWVD, for one channel [bin]."""
    excess = np.clip(spread - np.pi**2 / 6, 0, 8)
    power = np.exp(clutter.astype(float) + spikiness * excess + np.euler_gamma)
    k = np.arange(len(power))
    crossed = [np.sqrt(np.mean(power * power[(twice - k) % len(k)])) for twice in k]
    return power, np.array(crossed), (power + power[(k + len(k) // 2) % len(k)]) / 2


def newest_maps(x):
    """One channel at 1 kHz -> the STFT, WVD and SPWVD [bin, 6 columns], 11 pulses apart."""
    centres = len(x) - 91 - 11 * np.arange(6)[::-1]
    taper = np.sin(np.pi * (np.arange(181) + 0.5) / 181) ** 2
    stft = [abs(np.fft.fft(x[n - 90 : n + 91] * taper, 256)) ** 2 / sum(taper**2) for n in centres]
    maps = [np.transpose(stft)]
    for taps, lags, bins in ((1, 91, 256), (55, 64, 128)):
        weights = np.outer(np.hamming(taps), np.hamming(2 * lags - 1)[lags - 1 :])
        weights /= np.sqrt(2 * np.sum(weights**2))
        maps.append(np.transpose([naive_cohen.column(x, n, weights, bins) for n in centres]))
    return maps
