"""Normalises time-frequency columns by the clutter, and picks each column's strongest points."""

import numpy as np

from streamdet.frontend.references import MIN_REFERENCE_CELLS, NO_CELL
from streamdet.jit import kernel
from streamdet.lanes import LANES, if_greater, load, root, splat, store

PAST_HOPS = 256
# Of the mean power: keeps the quotient finite where the references happen to agree.
DEVIATION_FLOOR = 1e-3


@kernel
def mean_power(maps: np.ndarray, power: np.ndarray) -> None:
    """The mean of each map [cell, pol, bin, 8] -> [cell, pol]."""
    for cell in range(maps.shape[0]):
        for pol in range(maps.shape[1]):
            values, total = maps[cell, pol].ravel(), np.float32(0)
            for n in range(len(values)):
                total += values[n]
            power[cell, pol] = total / len(values)


@kernel
def strongest_points(
    maps: np.ndarray,
    power: np.ndarray,
    table: np.ndarray,
    past: tuple[np.ndarray, np.ndarray],
    cells: tuple[int, int],
    points: np.ndarray,
    ridge: np.ndarray,
) -> None:
    """The K bins of each column where z = (map - mean) / deviation is greatest.

    The mean and deviation of each bin and column run over the reference cells in `table`
    [cell, n], less the most powerful quarter, where a target and its spill would be. With fewer
    than three live ones they run over the cell's own past instead: `past` is its moments, float64
    [cell, pol, 2, bin], and its age in hops [cell, pol].

    `maps` is float32 [cell, pol, bin, 8] and `power` [cell, pol] its mean, 0 for a channel that is
    not live. For the range `cells`, fills `points` [cell, pol, K, 8], strongest first, and
    `ridge` [cell, pol], the mean over the columns of the greatest z.
    """
    moments = np.empty((maps.shape[2], 2, LANES), np.float32)
    z, best = np.empty((maps.shape[2], LANES), np.float32), np.empty((2, LANES), np.float32)
    chosen = np.empty(table.shape[1], np.intp)
    for pol in range(maps.shape[1]):
        for cell in range(*cells):
            if not power[cell, pol] > 0:
                continue
            count = _choose(table[cell], power[:, pol], chosen)
            # Moments are kept in units of a typical power, or their squares could overflow.
            if count:
                scale = 1 / power[chosen[count // 2], pol]
                _reference_moments(maps, pol, chosen[:count], scale, moments)
            else:
                past[1][cell, pol] += 1
                gain = 1 / min(past[1][cell, pol], PAST_HOPS)
                scale = _past_moments(maps[cell, pol], past[0][cell, pol], gain, moments)
            _normalise(maps[cell, pol], scale, moments, z)
            for rank in range(points.shape[2]):
                _take_highest(z, best)
                if rank == 0:
                    ridge[cell, pol] = best[0].sum() / LANES
                for column in range(LANES):
                    points[cell, pol, rank, column] = best[1, column]


@kernel
def _choose(references: np.ndarray, power: np.ndarray, chosen: np.ndarray) -> int:
    """Sort the live references into `chosen`, weakest first. Returns how many of them to use."""
    count = 0
    for cell in references:
        if cell != NO_CELL and power[cell] > 0:
            place = count
            while place and power[chosen[place - 1]] > power[cell]:
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place] = cell
            count += 1
    return count - count // 4 if count >= MIN_REFERENCE_CELLS else 0


@kernel
def _reference_moments(
    maps: np.ndarray, pol: int, chosen: np.ndarray, scale: float, moments: np.ndarray
) -> None:
    """moments[bin, (mean, variance), column] over the chosen cells."""
    gain, share = splat(scale), splat(1 / len(chosen))
    unbiased = splat(len(chosen) / (len(chosen) - 1))
    for k in range(0, maps.shape[2], 4):
        s0 = s1 = s2 = s3 = q0 = q1 = q2 = q3 = splat(0)
        for n in range(len(chosen)):
            cell = chosen[n]
            a, b = load(maps, (cell, pol, k, 0)), load(maps, (cell, pol, k + 1, 0))
            c, d = load(maps, (cell, pol, k + 2, 0)), load(maps, (cell, pol, k + 3, 0))
            a, b, c, d = a * gain, b * gain, c * gain, d * gain
            s0, s1, s2, s3 = s0 + a, s1 + b, s2 + c, s3 + d
            q0, q1, q2, q3 = q0 + a * a, q1 + b * b, q2 + c * c, q3 + d * d
        for offset, (total, squares) in enumerate(((s0, q0), (s1, q1), (s2, q2), (s3, q3))):
            mean = total * share
            store(moments, (k + offset, 0, 0), mean)
            store(moments, (k + offset, 1, 0), (squares * share - mean * mean) * unbiased)


@kernel
def _past_moments(own: np.ndarray, past: np.ndarray, gain: float, moments: np.ndarray) -> float:
    """Average the new columns into `past`, and give its moments. Returns their scale."""
    for k in range(len(own)):
        total = squares = 0.0
        for column in range(LANES):
            total += np.float64(own[k, column])
            squares += np.float64(own[k, column]) ** 2
        past[0, k] += gain * (total / LANES - past[0, k])
        past[1, k] += gain * (squares / LANES - past[1, k])
    scale = 1 / past[0].mean()
    for k in range(len(own)):
        store(moments, (k, 0, 0), splat(past[0, k] * scale))
        store(moments, (k, 1, 0), splat((past[1, k] - past[0, k] ** 2) * scale**2))
    return scale


@kernel
def _normalise(own: np.ndarray, scale: float, moments: np.ndarray, z: np.ndarray) -> None:
    gain, zero, floor = splat(scale), splat(0), splat(DEVIATION_FLOOR**2)
    for k in range(len(own)):
        variance = load(moments, (k, 1, 0))
        deviation = root(if_greater(variance, zero, variance, zero) + floor)
        store(z, (k, 0), (load(own, (k, 0)) * gain - load(moments, (k, 0, 0))) / deviation)


@kernel
def _take_highest(z: np.ndarray, best: np.ndarray) -> None:
    """best[(z, bin), column] of each column's highest point, which is then struck out of z."""
    highest, where, here, one = splat(-np.inf), splat(0), splat(0), splat(1)
    for k in range(len(z)):
        value = load(z, (k, 0))
        where = if_greater(value, highest, here, where)
        highest, here = if_greater(value, highest, value, highest), here + one
    store(best, (0, 0), highest)
    store(best, (1, 0), where)
    for column in range(LANES):
        z[int(best[1, column]), column] = -np.inf
