"""Fills the pulses that a feed lost, from each channel's own spectrum.

Zeros would have hard edges, which spread the clutter over every Doppler and hide weak lines.
"""

import numpy as np

from streamdet.jit import kernel

ORDER = 8
DAMPING = 1e-9  # keeps the equations of a pure tone solvable


def unsettled(present: np.ndarray, fresh: int) -> np.ndarray:
    """The absent pulses of present [pulse] on which the last `fresh` ones have a bearing."""
    absent = np.flatnonzero(~present[ORDER:]) + ORDER
    apart = np.diff(np.minimum(absent, len(present) - fresh), append=len(present) - fresh) > ORDER
    return absent[np.flatnonzero(apart).max(initial=-1) + 1 :]


@kernel
def bridge(store: np.ndarray, start: int, present: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """complex64 [cell, pol, lost]: the likeliest values there of x = store[cell, pol, start:].

    They minimise the sum over n >= ORDER of |sum_j a[j] x[n - j]|^2, where a is Burg's
    prediction-error filter for the pulses that are `present`.
    """
    pulses = len(present)
    whole = np.zeros((ORDER + 1, pulses), np.float32)  # [m, n]: x[n] to x[n + m] are all present
    whole[0] = present
    for m in range(1, ORDER + 1):
        whole[m, :-1] = whole[m - 1, :-1] * whole[m - 1, 1:]
    out = np.empty((*store.shape[:2], len(lost)), np.complex64)
    errors, x = np.empty((4, pulses), np.float32), np.empty(pulses, np.complex128)
    a, band = np.empty(ORDER + 1, np.complex128), np.empty((len(lost), ORDER + 2), np.complex128)
    for cell in range(store.shape[0]):
        for pol in range(store.shape[1]):
            own = store[cell, pol, start : start + pulses]
            burg(own, whole, errors, a)
            for n in range(lost[0] - ORDER, pulses):
                x[n] = own[n]
            _equations(a, lost, x, band)
            _solve(band)
            for at in range(len(lost)):
                out[cell, pol, at] = band[at, -1]
    return out


@kernel
def burg(x: np.ndarray, whole: np.ndarray, errors: np.ndarray, a: np.ndarray) -> None:
    """At each order, k = -2 sum f conj(b) / sum (|f|^2 + |b|^2), over the `whole` stretches."""
    for n in range(len(x)):
        errors[0, n] = errors[2, n] = x[n].real
        errors[1, n] = errors[3, n] = x[n].imag
    a[:], a[0] = 0, 1
    for m in range(1, ORDER + 1):
        fi, fq, bi, bq, used = errors[0, m:], errors[1, m:], errors[2], errors[3], whole[m]
        real = imag = power = np.float32(0)
        for n in range(len(fi)):
            real += used[n] * (fi[n] * bi[n] + fq[n] * bq[n])
            imag += used[n] * (fq[n] * bi[n] - fi[n] * bq[n])
            power += used[n] * (fi[n] * fi[n] + fq[n] * fq[n] + bi[n] * bi[n] + bq[n] * bq[n])
        if not power > 0:
            return
        ki, kq = np.float32(-2) * real / power, np.float32(-2) * imag / power
        for n in range(len(fi)):
            i, q = fi[n], fq[n]
            fi[n], fq[n] = i + ki * bi[n] - kq * bq[n], q + ki * bq[n] + kq * bi[n]
            bi[n], bq[n] = bi[n] + ki * i + kq * q, bq[n] + ki * q - kq * i
        k = complex(ki, kq)
        for j in range(m // 2 + 1):
            a[j], a[m - j] = a[j] + k * a[m - j].conjugate(), a[m - j] + k * a[j].conjugate()


@kernel
def _equations(a: np.ndarray, lost: np.ndarray, x: np.ndarray, band: np.ndarray) -> None:
    """band[i, d] = the normal equations' element (i, i - d), and band[i, -1] their right side."""
    for n in lost:
        x[n] = 0
    stop = len(x)
    for first in lost[::-1]:  # there, x becomes the errors that the other pulses leave
        for n in range(min(first + ORDER + 1, stop) - 1, first - 1, -1):
            for j in range(1, ORDER + 1):
                x[n] += a[j] * x[n - j]
        stop = first
    for i, n in enumerate(lost):
        band[i] = 0
        terms = min(ORDER + 1, len(x) - n)
        for d in range(min(i, ORDER) + 1):
            apart = n - lost[i - d]
            for j in range(min(terms, ORDER + 1 - apart)):
                band[i, d] += a[j].conjugate() * a[j + apart]
        for j in range(terms):
            band[i, -1] -= a[j].conjugate() * x[n + j]
        band[i, 0] += DAMPING


@kernel
def _solve(band: np.ndarray) -> None:
    """By Cholesky's factors, in place. The answer replaces the right side."""
    for i in range(len(band)):
        reach = min(i, ORDER)
        for d in range(reach, -1, -1):
            rest = band[i, d]
            for e in range(d + 1, reach + 1):
                rest -= band[i, e] * band[i - d, e - d].conjugate()
            if d:
                band[i, d] = rest * band[i - d, 0].real
                band[i, -1] -= band[i, d] * band[i - d, -1]
            else:
                band[i, 0] = 1 / np.sqrt(max(rest.real, DAMPING))  # kept as its reciprocal
                band[i, -1] *= band[i, 0].real
    for i in range(len(band) - 1, -1, -1):
        for d in range(1, min(len(band) - 1 - i, ORDER) + 1):
            band[i, -1] -= band[i + d, d].conjugate() * band[i + d, -1]
        band[i, -1] *= band[i, 0].real
