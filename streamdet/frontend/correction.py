"""Causal correction of the receiver's offset and I/Q imbalance."""

import numpy as np

from streamdet.frontend.references import References, reference_median
from streamdet.jit import kernel

MEMORY_HOPS = 256
JUMP = 6.0  # a shift that all the cells share, in variances of a hop's mean
MAX_SKEW, MAX_GAIN = 0.5, 2.0

# What each channel remembers, and what it shows to the cells around it.
HOPS, MEAN_I, MEAN_Q, SCATTER, II, QQ, IQ, OWN_I, OWN_Q, OWN_WEIGHT = range(10)
STEP_I, STEP_Q, SKEW, GAIN = HOPS, II, QQ, IQ


class Correction:
    """Removes what belongs to the receiver, and keeps what belongs to the sea and to targets.

    The offset, gain and phase errors are medians over the surrounding cells, so the power contrast
    between cells stays. What is left of a cell's own mean is removed only while it is weaker than
    the noise, so a steady echo stays too.
    """

    def __init__(self, cells: int, pols: int, references: References) -> None:
        self._surroundings = references.surroundings
        self._moments = np.zeros((cells, pols, 10))
        self._shown = np.zeros((cells, pols, 8), np.float32)

    def apply(self, hop: np.ndarray, live: np.ndarray, noise_power: np.ndarray) -> None:
        """Correct complex64 [cell, pol, pulse] in place. The others are [cell, pol]."""
        update_moments(hop, live, self._moments, self._shown)
        common = np.empty_like(self._shown)
        reference_median(self._shown, live, self._surroundings, 0, len(live), common)
        correct(hop, live, noise_power, self._moments, self._shown, common)


@kernel
def update_moments(
    hop: np.ndarray, live: np.ndarray, moments: np.ndarray, shown: np.ndarray
) -> None:
    """Fold a hop into each channel's running means, in float64, with weight 1 / min(hops, 256).

    `shown` gets the mean, this hop's step from it, the usual square of that step, the I/Q
    correlation (the sine of the phase error) and the Q/I gain.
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
            si = sq = sii = sqq = siq = 0.0
            for n in range(pulses):
                i, q = x[n].real - mean_i, x[n].imag - mean_q
                si, sq, sii, sqq, siq = si + i, sq + q, sii + i * i, sqq + q * q, siq + i * q
            si, sq = si / pulses, sq / pulses
            m[HOPS] = min(m[HOPS] + 1, MEMORY_HOPS)
            weight = 1 / m[HOPS]
            m[MEAN_I] += weight * si
            m[MEAN_Q] += weight * sq
            out[MEAN_I], out[MEAN_Q] = m[MEAN_I], m[MEAN_Q]
            out[STEP_I], out[STEP_Q] = (1 - weight) * si, (1 - weight) * sq
            out[SCATTER] = m[SCATTER]
            m[SCATTER] += weight * ((1 - weight) * (si * si + sq * sq) - m[SCATTER])
            # Moments about the hop's own mean: neither an offset nor a step in it can enter.
            m[II] += weight * (sii / pulses - si * si - m[II])
            m[QQ] += weight * (sqq / pulses - sq * sq - m[QQ])
            m[IQ] += weight * (siq / pulses - si * sq - m[IQ])
            both = m[II] > 0 and m[QQ] > 0
            out[SKEW] = m[IQ] / np.sqrt(m[II] * m[QQ]) if both else 0.0
            out[GAIN] = np.sqrt(m[QQ] / m[II]) if both else 1.0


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
            if m[HOPS] > 8 and c[STEP_I] ** 2 + c[STEP_Q] ** 2 > JUMP * c[SCATTER]:
                zero_i, zero_q = zero_i + c[STEP_I], zero_q + c[STEP_Q]
                m[MEAN_I] += shown[cell, pol, STEP_I]
                m[MEAN_Q] += shown[cell, pol, STEP_Q]
                m[HOPS], m[OWN_WEIGHT] = 1, 0
            noise = noise_power[cell, pol]
            _update_own_level(x, zero_i, zero_q, noise, m)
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
    x: np.ndarray, zero_i: float, zero_q: float, noise_power: float, m: np.ndarray
) -> None:
    """Fold the hop's mean into the cell's own zero level, with weight 1 / (1 + d^2 / noise)^2.

    d is its distance from the common level. A spike, or an echo that has gone, then leaves no
    trace, where a plain mean would go on subtracting it and so draw a line at 0 Hz.
    """
    if noise_power == np.inf:  # the first few hops, before there is a spectrum
        m[OWN_I], m[OWN_Q] = m[MEAN_I], m[MEAN_Q]
        return
    i = q = 0.0
    for n in range(len(x)):
        i, q = i + x[n].real, q + x[n].imag
    i, q = i / len(x), q / len(x)
    weight = 1 / (1 + ((i - zero_i) ** 2 + (q - zero_q) ** 2) / noise_power) ** 2 + 1e-30
    kept = m[OWN_WEIGHT] * (1 - 1 / MEMORY_HOPS)
    m[OWN_I] += weight / (kept + weight) * (i - m[OWN_I])
    m[OWN_Q] += weight / (kept + weight) * (q - m[OWN_Q])
    m[OWN_WEIGHT] = kept + weight
