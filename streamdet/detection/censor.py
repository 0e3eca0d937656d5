"""Keeps targets out of the scores from which the threshold learns, with no labels."""

import numpy as np

from streamdet.detection.calibration import RARITIES, through
from streamdet.features.jit import kernel
from streamdet.features.references import References

MAX_RARITY = 3.5
LEVEL, BRIEF, LASTING = range(3)
MEMORY_HOPS = np.array([64.0, 32.0, 320.0])
BRIEF_EXCESS, LASTING_EXCESS = 2.0, 0.4  # in rarity, over the reference cells
DELAY_HOPS, HOLD_HOPS = 40, 32


class Censor:
    """Finds cells whose scores stay high for longer than a sea spike does.

    A cell is suspect while its mean rarity, over 2 s or over 20 s, stands out from that of its
    reference cells. A change that all cells share therefore makes none suspect. Scores are held
    back for 2.5 s, so that the start of a target's stay is left out with the rest of it.
    """

    def __init__(self, scores: np.ndarray, references: References, observation_hops: int) -> None:
        cells = len(references.table)
        slower = max(1.0, (24 + observation_hops) / 32)
        self._scores, self._references = scores, references
        self._weights = 1 / (MEMORY_HOPS * [1, slower, slower])
        self._activity = np.zeros((cells, 1, 3), np.float32)
        self._activity[..., LEVEL] = scores[0]
        self._usual = self._activity.copy()
        depth = round(DELAY_HOPS * slower)
        self._hold_hops = depth + HOLD_HOPS
        self._held = np.zeros(cells, np.int64)
        self._score = np.zeros((depth, cells), np.float32)
        self._crossed, self._live = np.zeros((2, depth, cells), bool)
        self._hops = 0
        self.halo_cells = 2 * references.reach_cells + references.guard_cells

    def delay(
        self, score: np.ndarray, crossed: np.ndarray, live: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take a hop's [cell] arrays. Return an older hop's, and which of its cells are clutter."""
        update_activity(score, live, self._scores, self._weights, self._usual, self._activity)
        self._references.median(self._activity, live[:, None], out=self._usual)
        guard = self._references.guard_cells
        hold_suspects(self._activity, self._usual, guard, self._hold_hops, self._held)
        slot = self._hops % len(self._score)
        self._hops += 1
        past = self._score[slot].copy(), self._crossed[slot].copy()
        clutter = self._live[slot] & (self._held == 0)
        self._score[slot], self._crossed[slot], self._live[slot] = score, crossed, live
        return *past, clutter


@kernel
def update_activity(
    score: np.ndarray,
    live: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    activity: np.ndarray,
) -> None:
    """Update activity [cell, 1, 3]: a running median of the score, and two means of its rarity.

    The rarity is the calibration's, once the score is shifted by the references' running median.
    """
    step = 4 * (scores[3] - scores[0]) * weights[LEVEL]
    for cell in range(len(score)):
        if live[cell]:
            own = activity[cell, 0]
            own[LEVEL] += step * ((score[cell] > own[LEVEL]) - 10 ** -RARITIES[0])
            rarity = min(
                through(score[cell] - usual[cell, 0, LEVEL] + scores[0], scores, RARITIES),
                MAX_RARITY,
            )
            for kind in (BRIEF, LASTING):
                own[kind] += weights[kind] * (max(rarity, 0.0) - own[kind])


@kernel
def hold_suspects(
    activity: np.ndarray, usual: np.ndarray, guard: int, hold_hops: int, held: np.ndarray
) -> None:
    """Count held [cell] down, and set it to `hold_hops` in and beside every suspect cell."""
    for cell in range(len(held)):
        held[cell] = max(held[cell] - 1, 0)
    for cell in range(len(held)):
        brief = activity[cell, 0, BRIEF] - usual[cell, 0, BRIEF]
        lasting = activity[cell, 0, LASTING] - usual[cell, 0, LASTING]
        if brief > BRIEF_EXCESS or lasting > LASTING_EXCESS:
            held[max(cell - guard, 0) : cell + guard + 1] = hold_hops
