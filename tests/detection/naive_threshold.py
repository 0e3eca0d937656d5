"""The threshold, cell by cell from the equations in docs/false-alarms.md, for 15 m cells."""

import numpy as np
from scipy.interpolate import interp1d

RARITIES = np.arange(1, 25) / 4
EDGES = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 7])


def line(x, xs, ys):
    return interp1d(xs, ys, fill_value="extrapolate")(x)


def reference_median(values, table):
    return np.array([np.sort(values[row[row >= 0]])[np.sum(row >= 0) // 2] for row in table])


def opened(level):
    least = [level[first : first + 6].min() for first in range(len(level) - 5)]
    return np.array([max(least[max(cell - 5, 0) : cell + 1]) for cell in range(len(level))])


def counts_of(z, calibrated, deviation):
    """[cell, 20]: 1, the clipped square, the band that each ends in, and the way through each."""
    ended = np.eye(10)[np.maximum(np.searchsorted(EDGES, calibrated, "right") - 1, 0)][:, :9]
    passed = np.clip(calibrated[:, None] - EDGES[:-1], 0, np.diff(EDGES))
    passed[:, 0] *= calibrated >= 0.5
    return np.c_[np.ones(len(z)), (deviation * np.minimum(abs(z), 6)) ** 2, ended, passed]


def tail_of(counts):
    ended, passed = counts[2:11], counts[11:]
    above, slope = passed[0] / 0.5, 1
    tail = [0, -np.log10((above + 15 * 10**-0.5) / (above + ended[0] + 15))]
    for band in range(1, 9):
        slope = (ended[band] + 15) / (np.log(10) * passed[band] + 15 / (0.96 * slope**0.8))
        slope = np.clip(slope, 0.3, 10)
        tail.append(tail[-1] + slope * (EDGES[band + 1] - EDGES[band]))
    return np.array(tail)


def thresholds(history, echoes, sea, scores, table, pfa):
    """For a swath of at most 17 cells, so that each pools them all."""
    cells = history.shape[1]
    middle, high = np.interp([0.35, 0.8], RARITIES, scores)
    standard, apart = (scores - middle) / (high - middle), abs(np.arange(cells) - np.c_[:cells])
    level, own, usual = np.full((3, cells), middle)
    deviation, tails = np.full(cells, high - middle), np.tile(EDGES, (cells, 1))
    pending, learned = np.zeros((2, cells, 20))
    (sums, mean), target, out = np.zeros((2, cells)), np.zeros(cells, bool), []
    alike = 1 / (1 + ((sea - sea[:, None]) / 1.8) ** 4)
    record, kept, unsettled = -np.inf, -np.inf, np.full(cells, -np.inf)
    lit = np.zeros(cells, bool)
    for hop, (score, echo) in enumerate(zip(history, echoes, strict=True), 1):
        set_rarities = [line(-np.log10(pfa), tail, EDGES) for tail in tails]
        rise, shift = 0.5 * 3 ** (cells * (hop - 1) / 10_000), level - middle
        bound = line(max(rise - np.log10(pfa), 2.5), RARITIES, scores) + shift
        out.append(np.minimum(level + deviation * line(set_rarities, RARITIES, standard), bound))
        z = (score - level) / deviation
        calibrated = line(z, standard, RARITIES)
        rarity = np.maximum([line(c, EDGES, t) for c, t in zip(calibrated, tails, strict=True)], 0)
        plain = line(score - shift, scores, RARITIES)
        rarity = np.maximum(rarity, (plain > 2.5) * (plain - rise))
        if (events := cells * (hop - 1) / 12) > 1 and record > -np.inf:
            out[-1] = np.minimum(out[-1], record if events * pfa > 1 else np.inf)
            rarity = np.maximum(rarity, (score > record) * np.log10(events))
        unsettled = np.maximum(unsettled, score)
        pending += counts_of(z, calibrated, deviation)

        mean += (np.minimum(rarity, 4.5) - mean) / min(hop, 64)
        sums = np.where(rarity >= 4.5, (sums * (apart <= 1)).max(axis=1), sums)
        drift = np.maximum(1.1, reference_median(mean, table) + 0.45)
        sums = np.clip(sums + np.minimum(rarity, 4.5) - drift, 0, 165)
        target = (sums >= 110) | echo | (target & (sums > 0))
        lit = (rarity >= 4.5) | (lit & (sums > 0))
        reach = np.where(lit[:, None] & (rarity >= 4.5) & (mean < 2.7), 6, 2)
        dropped = (target & (apart <= reach)).any(axis=1)
        seen = np.where(echo | (dropped & (rarity >= 3)), usual, score)
        own = own + np.clip(seen - own, -3 * deviation, 3 * deviation) / min(hop, 256)
        learned += pending * (~dropped & (sums == 0))[:, None]
        kept = unsettled[~dropped & (sums == 0)].max(initial=kept)
        pending[dropped | (sums == 0)], unsettled[dropped | (sums == 0)] = 0, -np.inf

        if hop % 4 == 0 or hop < 4:
            record = kept
            usual, level = reference_median(own, table), opened(own)
            far = (learned[:, 0] == 0) & (pending[:, 1] > 9 * (high - middle) ** 2 * pending[:, 0])
            trust = max(1 - hop / 100, 0) * ((apart > 2) & ~far)
            pooled = (alike - (apart == 0) / 2) @ learned + (alike * trust) @ pending
            deviation = np.sqrt((pooled[:, 1] + 3 * (high - middle) ** 2) / (pooled[:, 0] + 3))
            tails = np.array([tail_of(counts) for counts in pooled])
            rates = np.minimum(cells * 10 ** -tails[:, :-1] / 600, 1 / 300)
            learned *= 1 - 4 * np.c_[np.full((cells, 2), 1 / 400), rates, rates]
    return np.array(out)
