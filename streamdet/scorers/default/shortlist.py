"""Which cells the network looks at."""

import math

import numpy as np

from streamdet.frontend.references import References
from streamdet.jit import kernel
from streamdet.pulses import HOP_S

# Each pair is for the screen's gate, then for a high score. Levels are in log-odds.
SHARES = np.array([0.02, 0.01], np.float32)  # of the sea's cells
FIRST_LEVELS, MOST_LEVELS = np.array([[0.2, 1.2], [1.5, 4.0]], np.float32)
LEAST_LEVEL = -8.0
SURE_LEVEL = 16.0  # no sea is screened so high, so a ship spends none of the budget
STEP, YOUNG_STEP, YOUNG_HOPS = 0.05, 0.4, 100
HELD_HOPS, MOST_HOPS = 4, 80
OBJECT_HOPS, FADING = 20.0, 0.08  # high scores that no wave gives, and what a hop forgets of them
MOST_RECORD = OBJECT_HOPS + FADING * 30 / HOP_S  # a fading track is waited for 30 s
BUDGET, BUDGET_REACH = 24, 39  # candidates, among the cells this near: room for a ship


class Shortlist:
    """The cells that pass the screen, and those with a record of high scores.

    A high score holds a cell for HELD_HOPS, and each further one for a hop more. A longer record
    marks an object, which keeps the network through fades as long as its track does. Both levels
    follow the sea: they are the median of the references' own.
    """

    def __init__(self, cells: int) -> None:
        self._own_levels, self._levels = np.tile(FIRST_LEVELS, (2, cells, 1, 1))
        self._credit_hops = np.zeros(cells, np.int64)
        self._record = np.zeros(cells, np.float32)
        self._bins, self._high_bins = np.zeros((2, cells), np.int64)
        self._hops = 0
        self.dropped = np.zeros(cells, bool)  # in the latest hop

    def choose(self, screened: np.ndarray, references: References) -> np.ndarray:
        """The indices of the candidates, from the screen's scores [cell], which may be NaN."""
        if references.alone:  # there is no sea to set a gate by, and little to save
            return np.flatnonzero(screened < SURE_LEVEL)
        return choose_candidates(screened, self._levels[:, 0, 0], self._credit_hops, self.dropped)

    def aim(self, screened: np.ndarray, ridge_bins: np.ndarray) -> np.ndarray:
        """The Doppler bin [cell] to look at: the ridge's, or the last high score's in a fade."""
        fading = (self._credit_hops > 0) & (screened <= self._levels[:, 0, 0])
        self._bins = np.where(fading, self._high_bins, ridge_bins)
        return self._bins

    def learn(self, screened: np.ndarray, score: np.ndarray, references: References) -> None:
        """Take the hop's final scores too."""
        self._hops += 1
        step = STEP + YOUNG_STEP * math.exp(-self._hops / YOUNG_HOPS)
        np.copyto(self._high_bins, self._bins, where=score > self._levels[:, 0, 1])
        levels = self._own_levels, self._levels
        follow_levels((screened, score), SHARES, step, levels, (self._credit_hops, self._record))
        if self._hops % 4 == 0:
            references.median(self._own_levels, np.isfinite(score)[:, None], out=self._levels)


@kernel
def choose_candidates(
    screened: np.ndarray, gate: np.ndarray, credit_hops: np.ndarray, dropped: np.ndarray
) -> np.ndarray:
    """A cell under SURE_LEVEL is wanted if it is over its gate or in credit.

    It is marked as dropped if BUDGET wanted cells within BUDGET_REACH were screened higher, or
    as high and nearer.
    """
    wanted = np.flatnonzero(((screened > gate) | (credit_hops > 0)) & (screened < SURE_LEVEL))
    dropped[:] = False
    kept = np.ones(len(wanted), np.bool_)
    for at, cell in enumerate(wanted):
        stronger = 0
        for other in wanted[max(at - BUDGET_REACH, 0) : at + BUDGET_REACH + 1]:
            ahead = screened[other] > screened[cell] or (
                screened[other] == screened[cell] and other < cell
            )
            stronger += ahead and abs(other - cell) <= BUDGET_REACH
        kept[at] = stronger < BUDGET
        dropped[cell] = not kept[at]
    return wanted[kept]


@kernel
def follow_levels(
    scores: tuple[np.ndarray, np.ndarray],
    shares: np.ndarray,
    step: float,
    levels: tuple[np.ndarray, np.ndarray],
    holds: tuple[np.ndarray, np.ndarray],
) -> None:
    """own += step ((score > own) - share), which settles where that share passes."""
    (own, pooled), (credit_hops, record) = levels, holds
    for cell in range(len(own)):
        left = max(credit_hops[cell] - 1, 0)
        high = scores[1][cell] > pooled[cell, 0, 1]
        credit_hops[cell] = min(max(left + 2, HELD_HOPS), MOST_HOPS) if high else left
        record[cell] = min(record[cell] + 1, MOST_RECORD) if high else max(record[cell] - FADING, 0)
        credit_hops[cell] = max(credit_hops[cell], int(record[cell] > OBJECT_HOPS))
        for at in range(2 * (scores[0][cell] > -np.inf)):
            moved = own[cell, 0, at] + step * ((scores[at][cell] > own[cell, 0, at]) - shares[at])
            own[cell, 0, at] = min(max(moved, LEAST_LEVEL), MOST_LEVELS[at])
