"""The slow, obvious versions of the front end's kernels."""

import numpy as np


def reference_median(values, valid, table):
    out = values.copy()
    for cell, pol in np.ndindex(valid.shape):
        rows = [values[other, pol] for other in table[cell] if other >= 0 and valid[other, pol]]
        if rows:
            out[cell, pol] = np.sort(rows, axis=0)[len(rows) // 2 * (len(rows) > 2)]
    return out


def chosen_cells(occupied, cell, nearest, step, reach, count):
    def at(distances, allowed):
        places = dict.fromkeys(cell + side * d for d in distances for side in (-1, 1))
        return [other for other in places if 0 <= other < len(occupied) and allowed[other]]

    for allowed in (~occupied, np.ones(len(occupied), bool)):
        found = at(range(nearest, reach + 1, step), allowed)[:count]
        found += at(range(nearest - 1, 0, -1), allowed)[: max(3 - len(found), 0)]
        if found:
            break
    return found


def middle_mean(values, table):
    """values [cell, ...], over rows of the table that are all live."""
    rows = [np.sort(values[row[row >= 0]], axis=0) for row in table]
    return np.array(
        [row[(len(row) + 1) // 4 : len(row) - (len(row) + 1) // 4].mean(0) for row in rows]
    )


def runs(flags):
    edges = np.flatnonzero(np.diff(np.r_[0, flags, 0]))
    return list(zip(edges[::2], edges[1::2], strict=True))


def fill(x, missing):
    good, out = np.flatnonzero(~missing), x.copy()
    for n in np.flatnonzero(missing):
        out[n] = np.mean([*x[good[good < n][-1:]], *x[good[good > n][:1]]])
    return out


def repair(x, centre, last_power):
    """One channel's hop, and whether it is live."""
    missing, zeros = ~np.isfinite(x), runs(x == 0)
    chance = (len(zeros) - 1 + 1e-4) / (np.count_nonzero(x) + 1)
    for start, stop in zeros:
        missing[start:stop] = (stop - start) * np.log(chance) < -12
    missing |= abs(x - centre) ** 2 > 300 * last_power
    if missing.sum() > len(x) // 4 or len(set(x[~missing])) == 1:
        return np.zeros_like(x), False
    x, longest = fill(x, missing), len(x) // 8
    power, burst = np.pad(abs(x - x.mean()) ** 2, 1), np.zeros(len(x), bool)
    level = np.minimum(power[1 : -1 - longest], power[1 + longest : -1]).mean()
    for start, stop in runs(power[1:-1] > 30 * level):
        sharp = power[start + 1 : stop + 1].max() > 6 * max(power[start], power[stop + 1])
        burst[start:stop] = sharp and stop - start <= longest
    return fill(x, burst), True


def running_weights(count, memory):
    """Each of `count` values' weight in a mean that gives the newest 1 / min(n, memory)."""
    newest = 1 / np.minimum(np.arange(1, count + 1), memory)
    return newest * np.append(np.cumprod(1 - newest[:0:-1])[::-1], 1)


def corrected_last_hop(hops, noise_power, table):
    """hops [hop, cell, pol, pulse], from a receiver that does not jump, with no spikes."""
    hops = hops.astype(np.complex128)
    centred = hops - hops.mean(axis=3, keepdims=True)

    def running(values):
        return np.tensordot(running_weights(len(hops), 256), values.mean(axis=3), 1)

    def common(values):
        return middle_mean(values[..., None], table)

    ii, qq = running(centred.real**2), running(centred.imag**2)
    skew = common(running(centred.real * centred.imag) / np.sqrt(ii * qq))
    taper = np.sin(np.pi * (np.arange(hops.shape[3]) + 0.5) / hops.shape[3]) ** 2
    means, mean, total, weights = (hops @ taper / taper.sum())[..., None], 0, 0, 0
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
