"""The threshold, with its relief and censor, cell by cell and in the plainest terms."""

import numpy as np
from scipy.interpolate import make_interp_spline

RARITIES = np.arange(1, 25) / 4
RUNGS = np.array([0.5, 1, 2, 3, 4, 5])


def line(x, xs, ys):
    return make_interp_spline(xs, ys, k=1)(x)


def opening(level, width):
    runs = [range(first, first + width) for first in range(len(level) - width + 1)]
    cells = range(len(level))
    return np.array([max(level[run].min() for run in runs if cell in run) for cell in cells])


def relief(history, scores):
    level, out = np.zeros(history.shape[1]), []
    for score in history:
        step = 4 * (scores[3] - scores[0]) / 200 * ((score - level > scores[0]) - 10**-0.25)
        level = level + step * (score - level < scores[9])
        out.append(opening(level, 6))
    return np.array(out)


def suspects(history, scores, table):
    def median(values):
        return np.sort(values[table], axis=1)[:, table.shape[1] // 2]

    cells, span, found = history.shape[1], scores[3] - scores[0], []
    level, spread, activity = np.full(cells, scores[0]), np.zeros(cells), np.zeros((cells, 3))
    for score in history:
        as_calibrated = scores[0] + (score - median(level)) * np.exp(-median(spread))
        rarity = line(as_calibrated, scores, RARITIES).clip(1, 3.5)
        activity += (rarity[:, None] - 1 - activity) / [32, 320, 2000]
        spread = (spread + ((score > median(level) + span * np.exp(spread)) - 0.1) / 32).clip(
            -0.7, 2
        )
        level = level + span / 16 * ((score > level) - 10**-0.25)
        sea = median(activity)
        for at in (1, 2):
            sea[:, at] = np.maximum(sea[:, at], opening(activity[:, at], 6))
        found.append(np.convolve((activity - sea > [1.3, 0.2, 0.09]).any(axis=1), [1] * 5, "same"))
    return np.array([np.any(found[max(n - 71, 0) : n + 1], axis=0) for n in range(len(found))])


def thresholds(history, scores, table, pfa):
    """[hop, cell] for a swath so short that every cell pools all the others."""
    lift = relief(history, scores)
    history, rung_scores = history - lift, np.interp(RUNGS, RARITIES, scores)
    left_out, decades = suspects(history, scores, table), np.diff(RUNGS)
    state, ladders, haste = np.zeros(6), [rung_scores], np.array([2.0, 3, 2, 1, 0, 0])
    for now in range(len(history) - 1):
        if now >= 40:
            counted = history[now - 40][~left_out[now]]
            stood = np.maximum(ladders[now - 40], ladders[now] - (scores[7] - scores[3]) / 2)
            crossings = (counted[:, None] > [*ladders[now][:2], *stood[2:]]).sum(axis=0)
            due = [*(len(counted) * 10 ** -RUNGS[:3]), *(crossings[2:-1] / 10)]
            step = (crossings - due) * (1 + haste) / [300, 120, 40, 60, 80, 80] / np.log(10)
            step[3:] *= len(counted) < 4 or 2 * crossings[2] <= len(counted)
            most = np.append(np.inf, [2, 1.5, 0.7, 0.5, 0.4] * decades)
            state, haste = (state + step).clip(-most, most), haste * (1 - 0.064 / 15)
        stretch = np.convolve(state[1:] / decades, 0.5 ** np.arange(5))[:5]
        lowest = rung_scores[0] + state[0] * (rung_scores[2] - rung_scores[0]) / 1.5
        ladders.append(lowest + np.append(0, np.cumsum(np.diff(rung_scores) * np.exp(stretch))))
    calibrated = line(-np.log10(pfa), RARITIES, scores)
    return np.array([line(calibrated, rung_scores, ladder) for ladder in ladders])[:, None] + lift
