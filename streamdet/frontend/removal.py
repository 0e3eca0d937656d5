"""Takes sidelobes' lines out of a spectrum, as far as its window spreads them.

They go at their own Doppler only. So a weak target beside a ship is still seen, unless it keeps
the ship's speed and is no stronger than the sidelobe.
"""

import numpy as np
from scipy import fft

from streamdet.frontend.echoes import NEPERS_PER_DB
from streamdet.frontend.periodogram import hann
from streamdet.jit import kernel
from streamdet.lanes import LANES, any_greater, load, splat

SLACK = 6 * NEPERS_PER_DB  # this much more is removed than was measured
DEPTH_SLACK = np.float32(0.4)  # and this share of its height, as scatterers beat with each other
ABSENT = np.float32(-1e3)
Lines = tuple[np.ndarray, np.ndarray, np.ndarray]  # `lines`, `present`, and a window's leakage


def leakage(tapers: np.ndarray, window_pulses: int, bins: int) -> np.ndarray:
    """float32 [distance in bins]: the most that a line shows through any of tapers [n, pulse].

    It is a log power over the line's peak in the front end's spectrum, with the slack. It goes
    round the circle twice.
    """
    fine = 8  # and a bin nearer, since a line lies anywhere in its bin and moves
    response = (np.abs(fft.fft(tapers, fine * bins)) ** 2).max(axis=0)
    response = np.maximum(response, np.roll(response[::-1], 1))[: fine * bins // 2 + 1]
    envelope = np.maximum.accumulate(response[::-1])[::-1][::fine]
    envelope = np.append(envelope[0], envelope[:-1]) / hann(window_pulses).sum() ** 2
    apart = np.arange(2 * bins) % bins
    return (np.log(envelope + 1e-30) + SLACK).astype(np.float32)[np.minimum(apart, bins - apart)]


@kernel
def bins_over(x: np.ndarray, height: np.float32) -> np.ndarray:
    """The same as flatnonzero(x > height), but quick where there are few."""
    bins, count = np.empty(len(x), np.intp), 0
    for start in range(0, len(x), LANES):
        if any_greater(load(x, (min(start, len(x) - LANES),)), splat(height)):
            for k in range(start, min(start + LANES, len(x))):
                bins[count] = k
                count += x[k] > height
    return bins[:count]


@kernel
def spread_lines(lines: np.ndarray, spread: np.ndarray, ceiling: np.ndarray) -> None:
    """ceiling[k] = the most of lines[j] + spread[|k - j|], over j = k and the lines' peaks."""
    bins = len(lines)
    for k in range(bins):
        ceiling[k] = lines[k] + spread[0] if lines[k] > ABSENT else ABSENT
    for j in bins_over(lines, ABSENT):
        if lines[j] >= max(lines[j - 1], lines[j + 1 - bins]):
            shape = spread[bins - j :]
            for k in range(bins):
                ceiling[k] = lines[j] + shape[k] if lines[j] + shape[k] > ceiling[k] else ceiling[k]


@kernel
def remove_lines(log_power: np.ndarray, sidelobes: Lines, reference: np.ndarray) -> None:
    """Take the sidelobes out of log_power [cell, pol, spectrum, bin]."""
    lines, present, spread = sidelobes
    ceiling = np.empty(lines.shape[2], np.float32)
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            if present[cell, pol]:
                spread_lines(lines[cell, pol], spread, ceiling)
                for x in log_power[cell, pol]:
                    subtract_ceiling(x, ceiling, reference[cell, pol])


@kernel
def subtract_ceiling(x: np.ndarray, ceiling: np.ndarray, reference: np.ndarray) -> None:
    """Take the ceiling, with its slack, from each band of bins where it passes the clutter.

    e^x becomes e^x - e^ceiling, but no less than the band's edges are against the clutter, or a
    lull would make the band itself a line. The bins of x may be coarser than the others'.
    """
    bins = len(x)
    step = len(ceiling) // bins
    top, clutter = ceiling[::step], reference[: bins * step : step]
    for first in range(bins):
        if top[first] <= clutter[first] or (first and top[first - 1] > clutter[first - 1]):
            continue
        stop = first + 1
        while stop < bins and top[stop] > clutter[stop]:
            stop += 1
        before, after = first - 1, stop - bins
        edges = min(x[before] - clutter[before], x[after] - clutter[after], 0)
        for k in range(first, stop):
            under = top[k] + DEPTH_SLACK * (top[k] - clutter[k]) - x[k]
            rest = x[k] + np.log(1 - np.exp(under)) if under < -0.01 else ABSENT
            x[k] = min(x[k], max(rest, clutter[k] + edges))
