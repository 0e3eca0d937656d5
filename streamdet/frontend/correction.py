"""Causal correction of the receiver's offset and I/Q imbalance."""

from functools import lru_cache

import numpy as np

from streamdet.frontend.periodogram import hann
from streamdet.frontend.references import NO_CELL, References
from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel
from streamdet.lanes import LANES, if_greater, load, splat, store

MEMORY_HOPS = 256
JUMP = 6.0  # a shift that all the cells share, in variances of a hop's mean
AGREEMENT = 0.8  # of the mean square of the cells' steps that the shared step must explain
ALONE_JUMP = 30.0  # the same with too few cells to agree, in the variance within the hop
MOST_OVER_USUAL = 30.0  # a hop counts in the imbalance as if it were no stronger than this
LIKELY_SIDELOBE = 0.25  # of the worst
MAX_SKEW, MAX_GAIN = 0.5, 2.0

# What each channel remembers, and what it shows to the cells around it.
HOPS, MEAN_I, MEAN_Q, SCATTER, II, QQ, IQ, OWN_I, OWN_Q, OWN_WEIGHT, BALANCE_HOPS = range(11)
MEANS = [HOPS, MEAN_I, MEAN_Q, SCATTER, OWN_I, OWN_Q, OWN_WEIGHT]
STEP_I, STEP_Q, SKEW, GAIN, STEP_SQUARE = HOPS, II, QQ, IQ, OWN_I


class Correction:
    """Removes what belongs to the receiver, and keeps what belongs to the sea and to targets.

    The offset, gain and phase errors come from the surrounding cells of open sea, so the power
    contrast between cells stays. What is left of a cell's own mean is removed only while it is
    weaker than the noise or than a sidelobe of land could be, so a steady echo stays too.
    """

    def __init__(self, cells: int, pols: int, references: References) -> None:
        self._references = references
        self._moments = np.zeros((cells, pols, 11))
        self._shown, self._common = np.zeros((2, cells, pols, LANES), np.float32)

    def remember(self) -> np.ndarray:
        """The means, which hold the land and the moorings of one bearing as well as the offset."""
        return self._moments[..., MEANS]

    def recall(self, means: np.ndarray | None) -> None:
        self._moments[..., MEANS] = 0 if means is None else means

    def apply(
        self, hop: np.ndarray, live: np.ndarray, noise_power: np.ndarray, tiles: Tiles
    ) -> None:
        """Correct complex64 [cell, pol, pulse] in place. The others are [cell, pol]."""
        moments, shown, alone = self._moments, self._shown, self._references.alone
        taper = _taper(hop.shape[2])
        tiles.each_strip(
            lambda at: update_moments(hop[at], live[at], alone, taper, moments[at], shown[at])
        )
        common, table = self._common, self._references.surroundings
        tiles.each_strip(lambda at: middle_means(shown, live, table, (at.start, at.stop), common))
        negligible, references = noise_power.copy(), self._references
        if np.count_nonzero(references.occupied):
            reach = references.envelope, references.guard_cells
            add_still_sidelobes(self._shown, common, references.occupied, *reach, negligible)
        tiles.each_strip(
            lambda at: correct(
                hop[at], live[at], negligible[at], moments[at], shown[at], common[at]
            )
        )


@lru_cache(maxsize=64)
def _taper(pulses: int) -> np.ndarray:
    return hann(pulses) / hann(pulses).sum()


@kernel
def update_moments(
    hop: np.ndarray,
    live: np.ndarray,
    alone: bool,
    taper: np.ndarray,
    moments: np.ndarray,
    shown: np.ndarray,
) -> None:
    """Fold a hop into each channel's running means, in float64, with weight 1 / min(hops, 256).

    A hop's mean is tapered, so that no strong line leaks into it. `shown` gets the running mean,
    this hop's step from it, the square of that step now and as a rule, the I/Q correlation (the
    sine of the phase error) and the Q/I gain.
    """
    pulses = hop.shape[2]
    for cell in range(hop.shape[0]):
        for pol in range(hop.shape[1]):
            if not live[cell, pol]:
                continue
            x, m, out = hop[cell, pol], moments[cell, pol], shown[cell, pol]
            if m[HOPS] == 0:
                m[MEAN_I], m[MEAN_Q] = x[0].real, x[0].imag
            mean_i, mean_q = m[MEAN_I], m[MEAN_Q]
            step_i = step_q = si = sq = sii = sqq = siq = 0.0
            for n in range(pulses):
                i, q = x[n].real - mean_i, x[n].imag - mean_q
                si, sq, sii, sqq, siq = si + i, sq + q, sii + i * i, sqq + q * q, siq + i * q
                step_i, step_q = step_i + taper[n] * i, step_q + taper[n] * q
            si, sq = si / pulses, sq / pulses
            m[HOPS] = min(m[HOPS] + 1, MEMORY_HOPS)
            weight = 1 / m[HOPS]
            m[MEAN_I] += weight * step_i
            m[MEAN_Q] += weight * step_q
            out[MEAN_I], out[MEAN_Q] = m[MEAN_I], m[MEAN_Q]
            out[STEP_I], out[STEP_Q] = (1 - weight) * step_i, (1 - weight) * step_q
            out[SCATTER], out[STEP_SQUARE] = m[SCATTER], out[STEP_I] ** 2 + out[STEP_Q] ** 2
            m[SCATTER] += weight * ((1 - weight) * (step_i**2 + step_q**2) - m[SCATTER])
            # Moments about the hop's own mean: neither an offset nor a step in it can enter.
            ii, qq, iq = sii / pulses - si * si, sqq / pulses - sq * sq, siq / pulses - si * sq
            if alone:
                out[SCATTER] = ALONE_JUMP / JUMP * max(ii + qq, m[II] + m[QQ], out[SCATTER])
            m[BALANCE_HOPS] = min(m[BALANCE_HOPS] + 1, MEMORY_HOPS)
            weight, most = 1 / m[BALANCE_HOPS], MOST_OVER_USUAL * (m[II] + m[QQ])
            damping = most / (ii + qq) if 0 < most < ii + qq else 1.0
            m[II] += weight * (damping * ii - m[II])
            m[QQ] += weight * (damping * qq - m[QQ])
            m[IQ] += weight * (damping * iq - m[IQ])
            both = m[II] > 0 and m[QQ] > 0
            out[SKEW] = m[IQ] / np.sqrt(m[II] * m[QQ]) if both else 0.0
            out[GAIN] = np.sqrt(m[QQ] / m[II]) if both else 1.0


@kernel
def middle_means(
    values: np.ndarray, live: np.ndarray, table: np.ndarray, cells: tuple[int, int], out: np.ndarray
) -> None:
    """out[c, p] = the mean of the middle half of the live values[table[c], p], in each lane.

    Sidelobes alternate in sign from cell to cell. They cancel in this, and would not in a median.
    """
    rows = np.empty((table.shape[1], LANES), np.float32)
    for cell in range(*cells):
        for pol in range(values.shape[1]):
            count = 0
            for other in table[cell]:
                if other != NO_CELL and live[other, pol]:
                    store(rows, (count, 0), load(values, (other, pol, 0)))
                    count += 1
            if count == 0:
                store(out, (cell, pol, 0), load(values, (cell, pol, 0)))
                continue
            for _ in range((count + 1) // 4):  # each pass drops the least and the greatest
                count -= 2
                a, b = load(rows, (count, 0)), load(rows, (count + 1, 0))
                low, high = if_greater(a, b, b, a), if_greater(a, b, a, b)
                for index in range(count):
                    x = load(rows, (index, 0))
                    low, x = if_greater(low, x, x, low), if_greater(low, x, low, x)
                    high, x = if_greater(x, high, x, high), if_greater(x, high, high, x)
                    store(rows, (index, 0), x)
            first, total = load(rows, (0, 0)), splat(0)
            for index in range(1, count):
                total += load(rows, (index, 0)) - first  # a large offset costs no precision
            store(out, (cell, pol, 0), first + total / splat(count))


@kernel
def add_still_sidelobes(
    shown: np.ndarray,
    common: np.ndarray,
    echo: np.ndarray,
    envelope: np.ndarray,
    guard: int,
    power: np.ndarray,
) -> None:
    """Raise power [cell, pol] to the likely sidelobe of each echo's mean, beyond its guards."""
    for cell in np.flatnonzero(echo):
        for pol in range(power.shape[1]):
            own, sea = shown[cell, pol], common[cell, pol]
            still = (own[MEAN_I] - sea[MEAN_I]) ** 2 + (own[MEAN_Q] - sea[MEAN_Q]) ** 2
            for distance in range(guard, len(envelope)):
                sidelobe = LIKELY_SIDELOBE * still * np.exp(envelope[distance])
                for other in (cell - distance, cell + distance):
                    if 0 <= other < len(power):
                        power[other, pol] = max(power[other, pol], sidelobe)


@kernel
def correct(
    hop: np.ndarray,
    live: np.ndarray,
    noise_power: np.ndarray,
    moments: np.ndarray,
    shown: np.ndarray,
    common: np.ndarray,
) -> None:
    """Subtract the offset; then q' = q / gain and i' = (i - skew q') / sqrt(1 - skew^2).

    The cell's own residual r is removed whole up to |r|^2 = noise, and not at all from twice
    that. When the surrounding means all jump, the receiver has changed and the means restart.
    """
    for cell in range(hop.shape[0]):
        for pol in range(hop.shape[1]):
            if not live[cell, pol]:
                continue
            x, m, c = hop[cell, pol], moments[cell, pol], common[cell, pol]
            zero_i, zero_q = np.float64(c[MEAN_I]), np.float64(c[MEAN_Q])
            hop_i, hop_q = (
                m[MEAN_I] + shown[cell, pol, STEP_I],
                m[MEAN_Q] + shown[cell, pol, STEP_Q],
            )
            step = c[STEP_I] ** 2 + c[STEP_Q] ** 2
            if m[HOPS] > 8 and step > max(JUMP * c[SCATTER], AGREEMENT * c[STEP_SQUARE]):
                zero_i, zero_q = zero_i + c[STEP_I], zero_q + c[STEP_Q]
                m[MEAN_I], m[MEAN_Q] = hop_i, hop_q
                m[HOPS], m[BALANCE_HOPS], m[OWN_WEIGHT] = 1, 1, 0
            noise = noise_power[cell, pol]
            _update_own_level(hop_i, hop_q, zero_i, zero_q, noise, m)
            rest_i, rest_q = m[OWN_I] - zero_i, m[OWN_Q] - zero_q
            share = min(max(2 - (rest_i**2 + rest_q**2) / noise, 0.0), 1.0)
            offset_i = np.float32(zero_i + share * rest_i)
            offset_q = np.float32(zero_q + share * rest_q)
            skew = np.float32(min(max(c[SKEW], -MAX_SKEW), MAX_SKEW))
            scale_q = np.float32(1 / min(max(c[GAIN], 1 / MAX_GAIN), MAX_GAIN))
            scale_i = np.float32(1 / np.sqrt(1 - skew * skew))
            for n in range(len(x)):
                q = (x[n].imag - offset_q) * scale_q
                x[n] = complex((x[n].real - offset_i - skew * q) * scale_i, q)


@kernel
def _update_own_level(
    i: float, q: float, zero_i: float, zero_q: float, noise_power: float, m: np.ndarray
) -> None:
    """Fold the hop's mean into the cell's own zero level, with weight 1 / (1 + d^2 / noise)^2.

    d is its distance from the common level. A spike, or an echo that has gone, then leaves no
    trace, where a plain mean would go on subtracting it and so draw a line at 0 Hz.
    """
    if noise_power == np.inf:  # the first few hops, before there is a spectrum
        m[OWN_I], m[OWN_Q] = m[MEAN_I], m[MEAN_Q]
        return
    weight = 1 / (1 + ((i - zero_i) ** 2 + (q - zero_q) ** 2) / noise_power) ** 2 + 1e-30
    kept = m[OWN_WEIGHT] * (1 - 1 / MEMORY_HOPS)
    m[OWN_I] += weight / (kept + weight) * (i - m[OWN_I])
    m[OWN_Q] += weight / (kept + weight) * (q - m[OWN_Q])
    m[OWN_WEIGHT] = kept + weight
