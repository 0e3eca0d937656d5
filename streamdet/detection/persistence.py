"""Tells a target from the sea by the scores alone: a spike of clutter ends, and a target lasts."""

import numpy as np

from streamdet.frontend.references import References
from streamdet.jit import kernel

MOST_RARITY = 4.5  # no hop counts for more, so that no spike is enough
DRIFT = 1.1  # clutter's mean rarity is 0.43
OVER_USUAL = 0.45
TARGET_SUM, USUAL_EPISODE_HOPS = 110.0, 20
MOST_SUM = 1.5  # of TARGET_SUM: how long a cell stays suspect through a fade
USUAL_HOPS = 64
TRAIL_GUARDS = 3  # how far a trail reaches
RESIDENT_MEAN = 2.7  # of rarity: a target that has been in its cell so long leaves no trail
ALONE_USUAL = 0.75  # with no references: as high as a sea is likely to score on the calibration

SEA, UNDECIDED, TARGET = range(3)


class Persistence:
    """Sums each cell's rarity r as s = max(0, s + min(r, MOST_RARITY) - drift).

    The drift is DRIFT, or more where the reference cells are high too, so a change that the cells
    share makes no targets. `episode_hops` is how long a wave can hold the score up.
    """

    def __init__(self, references: References, episode_hops: int) -> None:
        cells = len(references.table)
        self._references = references
        self._limit = TARGET_SUM * max(1.0, episode_hops / USUAL_EPISODE_HOPS)
        self._sums = np.zeros(cells)
        self._marks = np.zeros((2, cells), bool)
        self._mean = np.zeros((cells, 1, 1), np.float32)
        self._usual = np.full_like(self._mean, ALONE_USUAL * references.alone)
        self._hops = np.zeros(cells)

    def judge(self, rarity: np.ndarray, live: np.ndarray, echo: np.ndarray) -> np.ndarray:
        """int8 [cell]: SEA when the sum is back at 0, TARGET from its limit on, or UNDECIDED."""
        references, verdict = self._references, np.empty(len(rarity), np.int8)
        follow_mean(rarity, live, self._hops, self._mean)
        if not references.alone:
            references.median(self._mean, live[:, None], out=self._usual)
        add_rarity(rarity, live, self._usual, self._limit, references.step_cells, self._sums)
        give_verdict(
            self._sums,
            self._limit,
            (rarity, self._mean),
            echo,
            references.guard_cells,
            self._marks,
            verdict,
        )
        return verdict


@kernel
def follow_mean(rarity: np.ndarray, live: np.ndarray, hops: np.ndarray, mean: np.ndarray) -> None:
    """mean[cell, 0, 0] follows min(rarity, MOST_RARITY), with weight 1 / min(hops, USUAL_HOPS)."""
    for cell in range(len(rarity)):
        if live[cell]:
            hops[cell] = min(hops[cell] + 1, USUAL_HOPS)
            mean[cell, 0, 0] += (min(rarity[cell], MOST_RARITY) - mean[cell, 0, 0]) / hops[cell]


@kernel
def add_rarity(
    rarity: np.ndarray,
    live: np.ndarray,
    usual: np.ndarray,
    limit: float,
    step: int,
    sums: np.ndarray,
) -> None:
    """Add a hop to the sums. A cell at MOST_RARITY takes over a neighbour's, to follow a boat."""
    before = sums.copy()
    for cell in range(len(sums)):
        if live[cell]:
            if rarity[cell] >= MOST_RARITY:
                sums[cell] = before[max(cell - step, 0) : cell + step + 1].max()
            gain = min(rarity[cell], MOST_RARITY) - max(DRIFT, usual[cell, 0, 0] + OVER_USUAL)
            sums[cell] = min(max(sums[cell] + gain, 0.0), MOST_SUM * limit)


@kernel
def give_verdict(
    sums: np.ndarray,
    limit: float,
    rarities: tuple[np.ndarray, np.ndarray],
    echo: np.ndarray,
    guard: int,
    marks: np.ndarray,
    verdict: np.ndarray,
) -> None:
    """A target stays one until its sum is 0. So is each `echo`, and the guards of both.

    So is a newcomer's trail of cells that reached MOST_RARITY, as a fast boat stays in none.
    `rarities` are the latest and their running mean.
    """
    target, lit = marks[0], marks[1]
    for cell in range(len(sums)):
        lit[cell] = rarities[0][cell] >= MOST_RARITY or (lit[cell] and sums[cell] > 0)
        target[cell] = sums[cell] >= limit or echo[cell] or (target[cell] and sums[cell] > 0)
        verdict[cell] = UNDECIDED if sums[cell] > 0 else SEA
    for cell in range(len(sums)):
        if target[cell]:
            arriving = rarities[0][cell] >= MOST_RARITY and rarities[1][cell, 0, 0] < RESIDENT_MEAN
            reach = guard * (TRAIL_GUARDS if arriving else 1)
            for other in range(max(cell - reach, 0), min(cell + reach + 1, len(sums))):
                if abs(other - cell) <= guard or lit[other]:
                    verdict[other] = TARGET
