"""The slow, obvious versions of the front end's kernels."""

import numpy as np

from streamdet import Block


def noise(seed, *shape):
    """Complex Gaussian samples of power 1."""
    parts = np.random.default_rng(seed).normal(0, np.sqrt(0.5), (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def tone(doppler_hz, pulses, prf_hz=1000.0):
    return np.exp(2j * np.pi * doppler_hz / prf_hz * np.arange(pulses)).astype(np.complex64)


def reference_median(values, valid, table):
    out = values.copy()
    for cell, pol in np.ndindex(valid.shape):
        rows = [values[other, pol] for other in table[cell] if valid[other, pol]]
        if len(rows) >= 3:
            out[cell, pol] = np.sort(rows, axis=0)[len(rows) // 2]
    return out


def fill(x, missing):
    good, out = np.flatnonzero(~missing), x.copy()
    for n in np.flatnonzero(missing):
        out[n] = np.mean([*x[good[good < n][-1:]], *x[good[good > n][:1]]])
    return out


def repair(x):
    """One channel's hop, and whether it is live."""
    missing = ~np.isfinite(x)
    if missing.sum() > len(x) // 4 or len(set(x[~missing])) == 1:
        return np.zeros_like(x), False
    x = fill(x, missing)
    power = np.pad(abs(x - x.mean()) ** 2, 1, "reflect")
    level = np.minimum(power[:-2], power[1:-1]).mean()
    lone = power[1:-1] > 6 * np.maximum(power[:-2], power[2:])
    return fill(x, lone & (power[1:-1] > 30 * level)), True


def running_weights(count, memory):
    """Each of `count` values' weight in a mean that gives the newest 1 / min(n, memory)."""
    newest = 1 / np.minimum(np.arange(1, count + 1), memory)
    return newest * np.append(np.cumprod(1 - newest[:0:-1])[::-1], 1)


def corrected_last_hop(hops, noise_power, table):
    """hops [hop, cell, pol, pulse], from a receiver that does not jump."""
    hops = hops.astype(np.complex128)
    centred = hops - hops.mean(axis=3, keepdims=True)

    def running(values):
        return np.tensordot(running_weights(len(hops), 256), values.mean(axis=3), 1)

    def common(values):
        return reference_median(values[..., None], np.ones(values.shape, bool), table)

    ii, qq = running(centred.real**2), running(centred.imag**2)
    skew = common(running(centred.real * centred.imag) / np.sqrt(ii * qq))
    means, mean, total, weights = hops.mean(axis=3, keepdims=True), 0, 0, 0
    for count, latest in enumerate(means, 1):
        mean = mean + (latest[..., 0] - mean) / min(count, 256)
        zero = common(mean.real) + 1j * common(mean.imag)
        weight = 1 / (1 + abs(latest - zero) ** 2 / noise_power) ** 2
        total, weights = total * 255 / 256 + weight * latest, weights * 255 / 256 + weight
    rest = total / weights - zero
    x = hops[-1] - zero - np.clip(2 - abs(rest) ** 2 / noise_power, 0, 1) * rest
    q = x.imag / common(np.sqrt(qq / ii))
    return (x.real - skew * q) / np.sqrt(1 - skew**2) + 1j * q


def periodogram(x, bins, chirp_hz_per_s=0.0, prf_hz=1000.0, exponent=2):
    n = np.arange(x.shape[-1])
    taper = np.sin(np.pi * (n + 0.5) / len(n)) ** exponent
    phase = 2 * np.pi * np.outer(n, np.arange(bins)) / bins
    phase += np.pi * chirp_hz_per_s * ((n - n.mean()) / prf_hz)[:, None] ** 2
    return abs((x * taper) @ np.exp(-1j * phase)) ** 2 / np.sum(taper**2)


def follow(front, samples):
    """Turns after each hop of these samples, which continue the front end's stream."""
    return front.follow([Block(front.layout, samples, front.end_pulse)])
