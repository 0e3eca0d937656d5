"""The slow, obvious versions of the kernels that find echoes and sidelobes. Levels are nepers."""

import numpy as np

DB = np.log(10) / 10


def over_flanks(x):
    sides = [np.minimum(np.roll(x, 6 * side, -1), np.roll(x, 10 * side, -1)) for side in (-1, 1)]
    return x - np.maximum(*sides)


def without_lines(clutter, near_echo):
    over, beside = over_flanks(clutter), (np.roll(clutter, 3) + np.roll(clutter, -3)) / 2
    peak = clutter >= np.maximum(np.roll(clutter, 1), np.roll(clutter, -1))
    crest = near_echo & peak & (clutter > beside + 4 * DB)
    return np.select([over > 10 * DB, crest], [clutter - over, beside], clutter)


def run_cells(profile, cell, floor, gap, most):
    ends = []
    for side in (profile[:cell][::-1], profile[cell + 1 :]):
        end = 0
        for distance in np.flatnonzero(side[:most] >= floor) + 1:
            end = distance if distance - end <= gap + 1 else end
        ends.append(end)
    return min(sum(ends) + 1, most)


def echoes(means, hops, longest):
    """means [cell, bin] of one polarization."""
    height = (10 + 30 / np.sqrt(hops)) * DB
    found = np.zeros(len(means), bool)
    for cell, k in np.argwhere(over_flanks(means) > height):
        run = run_cells(means[:, k], cell, means[cell, k] - height, 0, longest)
        found[cell] |= run < min(longest, len(means))
    return found


def sidelobes(spectra, sea, occupied, references):
    """The lines [cell, bin] of one hop, for a `sea` [bin] with no lines of its own."""
    lines, cells = np.full(spectra.shape, -1e3), np.arange(len(spectra))
    narrow = (over_flanks(spectra) > 20 * DB) & (occupied[:, None] | (spectra > sea + 40 * DB))
    for cell, own in enumerate(spectra):
        sides = np.sort(references.nearest[cell])
        shared = np.minimum(spectra[sides[:5]].mean(axis=0), spectra[sides[5:]].mean(axis=0))
        excess, distance = shared - sea, abs(cells - cell)
        reach = (distance >= references.guard_cells) & (distance <= references.echo_cells)
        for k in np.flatnonzero((excess > 5 * DB) & (own <= shared + 12 * DB)):
            profile, level = spectra[:, k], max(own[k], shared[k])
            steps = abs(np.diff(profile[sides]))[(sides[:-1] > cell) | (sides[1:] < cell)]
            beside = profile[sides[abs(sides - cell).argmin()]]
            smooth = excess[k] > 12 * DB and steps.sum() < 12 * DB and own[k] < beside + 5 * DB
            sources = reach & narrow[:, k]
            guard = references.guard_cells
            three = np.sort(sorted(cells[distance % guard == 0], key=distance.__getitem__)[:3])
            even = abs(np.diff(profile[three], 2)[0]) < 3 * DB
            heights = profile + 6 * DB * even * (distance >= 2 * guard)
            most = (heights[sources] + references.envelope[distance[sources]]).max(initial=-np.inf)
            explained = most >= own[k]
            floor = max(level - 12 * DB, (level + sea[k]) / 2)
            longest = references.echo_cells
            wide = run_cells(profile, cell, floor, guard, longest) == longest
            land = min(k, len(own) - k) <= 3 and excess[k] > 20 * DB
            if smooth or (over_flanks(excess)[k] > 5 * DB and (explained or (wide and not land))):
                lines[cell, k] = own[k] if explained and most < level and not smooth else level
        top = np.argmax(own - sea)
        if own[top] > sea[top] + 20 * DB and lines[cell, top] < -999:
            lines[cell, np.arange(top - 6, top + 7) % len(own)] = -1e3
    return lines


def ceiling(lines, spread):
    """Of one channel's lines [bin]."""
    bins = np.arange(len(lines))
    peaks = (lines > -1e3) & (lines >= np.maximum(np.roll(lines, 1), np.roll(lines, -1)))
    apart = abs(bins[peaks, None] - bins)
    spread_out = lines[peaks, None] + spread[np.minimum(apart, len(lines) - apart)]
    return np.vstack([spread_out, lines + spread[0]]).max(axis=0)


def subtracted(x, top, clutter):
    """For one band of bins, away from the ends."""
    band, out = np.flatnonzero(top > clutter), x.copy()
    edges = min(*(x - clutter)[[band[0] - 1, band[-1] + 1]], 0)
    rest = np.log(np.maximum(np.exp(x) - np.exp(top + 0.4 * (top - clutter)), 1e-300, dtype=float))
    out[band] = np.minimum(x, np.maximum(rest, clutter + edges))[band]
    return out


def updated_moments(x, top, sea, hops, alone, mean, variance):
    weight, young = 1 / (hops if hops <= 128 else 64), hops < 64
    if alone and not young:
        x = np.where((x > mean + 15 * DB) & (over_flanks(x) > 15 * DB), mean, x)
    sidelobe = top > np.maximum(x - 1, sea)
    step = np.where(sidelobe & young, np.minimum(x, sea), x) - mean
    share = np.where(sidelobe & (not young), weight / 16, weight)
    return np.r_[mean + share * step, (1 - share) * (variance + share * step**2)]
