"""Keeps targets out of the scores from which the threshold learns, with no labels."""

import numpy as np

from streamdet.detection.relief import opening, plateau_cells
from streamdet.frontend.references import References
from streamdet.jit import kernel
from streamdet.scorers.calibration import RARITIES, piecewise_linear

LEVEL, SPREAD, ACTIVITY = 0, 1, 2  # what is kept for each cell; ACTIVITY is the first of three
LEVEL_HOPS, SPREAD_HOPS = 64.0, 32.0
MIN_SPREAD, MAX_SPREAD = -0.7, 2.0
MIN_RARITY, MAX_RARITY = 1.0, 3.5
# A boat, a floating target that fades, and one that shows only now and then.
ACTIVITY_HOPS = np.array([32.0, 320.0, 2000.0])
SUSPECT_EXCESS = np.array([1.3, 0.2, 0.09])
DELAY_HOPS, HOLD_HOPS = 40, 32


class Censor:
    """Finds cells whose scores are high for longer, or more often, than sea spikes explain.

    A cell is suspect while its mean rarity over 2 s, 20 s or 2 minutes stands out from that of the
    cells around it. A change that they all share therefore makes none suspect. The verdict is for
    scores 2.5 s old, so that the start of a target's stay is left out with the rest of it.
    """

    def __init__(self, scores: np.ndarray, references: References, observation_hops: int) -> None:
        cells = len(references.table)
        slower = max(1.0, (24 + observation_hops) / 32)
        self._scores, self._references = scores, references
        self._weights = 1 / (ACTIVITY_HOPS * slower)
        self._own = np.zeros((cells, 1, ACTIVITY + len(ACTIVITY_HOPS)), np.float32)
        self._own[..., LEVEL] = scores[0]
        self._usual = self._own.copy()
        self._held = np.zeros(cells, np.int64)
        self._widths = references.guard_cells, plateau_cells(references)
        self.delay_hops = round(DELAY_HOPS * slower)
        self.halo_cells = 3 * references.reach_cells + references.guard_cells

    def suspects(self, score: np.ndarray, live: np.ndarray) -> np.ndarray:
        """Take a hop's scores. Return the cells [cell] to leave out of the hop `delay_hops` ago."""
        update_activity(score, live, self._scores, self._weights, self._usual, self._own)
        self._references.median(self._own, live[:, None], out=self._usual)
        hold_hops = self.delay_hops + HOLD_HOPS
        hold_suspects(self._own, self._usual, live, *self._widths, hold_hops, self._held)
        return self._held > 0


@kernel
def update_activity(
    score: np.ndarray,
    live: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Update kept [cell, 1, 5]: where the scores lie, and three means of their rarity past 1.

    LEVEL is a running quantile near the median, and SPREAD the log of how far above the
    references' the top tenth starts, against the calibration. The references' two put a score on
    the calibration.
    """
    span = scores[3] - scores[0]
    for cell in range(len(score)):
        if live[cell]:
            own, sea = kept[cell, 0], usual[cell, 0]
            top = sea[LEVEL] + span * np.exp(own[SPREAD])
            spread = own[SPREAD] + ((score[cell] > top) - 10 ** -RARITIES[3]) / SPREAD_HOPS
            own[SPREAD] = min(max(spread, MIN_SPREAD), MAX_SPREAD)
            own[LEVEL] += 4 * span / LEVEL_HOPS * ((score[cell] > own[LEVEL]) - 10 ** -RARITIES[0])
            as_calibrated = scores[0] + (score[cell] - sea[LEVEL]) * np.exp(-sea[SPREAD])
            rarity = min(
                max(piecewise_linear(as_calibrated, scores, RARITIES), MIN_RARITY), MAX_RARITY
            )
            for span_index in range(len(weights)):
                at = ACTIVITY + span_index
                own[at] += weights[span_index] * (rarity - MIN_RARITY - own[at])


@kernel
def hold_suspects(
    kept: np.ndarray,
    usual: np.ndarray,
    live: np.ndarray,
    guard: int,
    plateau: int,
    hold_hops: int,
    held: np.ndarray,
) -> None:
    """Count held [cell] down, and set it to `hold_hops` in and beside every suspect cell.

    Over the two longer spans, a raised stretch of `plateau` cells or more is sea, not a target.
    """
    floor = np.zeros(len(held), np.float32)
    for cell in range(len(held)):
        held[cell] = max(held[cell] - 1, 0)
    for span_index in range(len(SUSPECT_EXCESS)):
        activity = kept[:, 0, ACTIVITY + span_index].astype(np.float64)
        if span_index:
            opening(activity, live, plateau, floor)
        for cell in range(len(held)):
            sea = max(usual[cell, 0, ACTIVITY + span_index], floor[cell])
            if activity[cell] - sea > SUSPECT_EXCESS[span_index]:
                held[max(cell - guard, 0) : cell + guard + 1] = hold_hops
