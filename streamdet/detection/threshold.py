"""The threshold of every model: it starts from the calibration and follows the sea."""

import numpy as np

from streamdet.detection.calibration import RARITIES, calibration_table, through
from streamdet.detection.censor import Censor
from streamdet.features.jit import kernel
from streamdet.features.references import References, nearest_cells
from streamdet.pulses import HOP_S

__all__ = ["Threshold", "calibration_table"]

POOLED_CELLS = 17
RUNGS = np.array([0.5, 1.0, 2.0, 3.0, 4.0, 5.0])  # rarities
# A rung moves by a factor e in rate for this many crossings more than are due.
MEMORY_EVENTS = np.array([300.0, 120.0, 40.0, 60.0, 80.0, 80.0])
MAX_STRETCH = np.array([0.0, 1.5, 1.2, 0.7, 0.5, 0.4])
INHERITED = 0.5
REALISED_MEMORY_HOPS = 60 / HOP_S


class Threshold:
    """A ladder of running quantiles for each cell, fed by the clutter of the cells around it.

    The lowest rung follows the bulk of the scores within seconds. Each higher rung stands a
    stretched calibration step above the one below, and adjusts its stretch until the right share
    of that rung's crossings cross it too. So rare rates move with the sea at once, and are trimmed
    as events come in. The ladder does not depend on `pfa`, which only picks a height on it.
    """

    def __init__(self, scores: np.ndarray, references: References, observation_hops: int) -> None:
        cells = len(references.table)
        self._scores = scores
        self._rung_scores = np.interp(RUNGS, RARITIES, scores)
        self._censor = Censor(scores, references, observation_hops)
        self._pool = nearest_cells(cells, 0, references.step_cells, POOLED_CELLS)
        self._memory = MEMORY_EVENTS * np.sqrt(max(1.0, observation_hops / 8))
        # A cell that is its own reference cannot tell a target from its sea, so it moves little.
        self._freedom = 0.25 if references.own_past else 1.0
        self._state = np.zeros((cells, len(RUNGS)))
        self._levels = np.tile(self._rung_scores, (cells, 1))
        self._crossings = np.zeros(2)  # of the set threshold by clutter, and chances to
        self.halo_cells = self._censor.halo_cells + POOLED_CELLS * references.step_cells

    @property
    def realised_pfa(self) -> float | None:
        """The rate of the last minute, in the cells that seem to hold no target."""
        return float(self._crossings[0] / self._crossings[1]) if self._crossings[1] else None

    def apply(
        self, score: np.ndarray, live: np.ndarray, pfa: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The threshold for `pfa` and each score's rarity, both [cell]; then learn from them."""
        threshold, rarity = np.empty((2, len(score)), np.float32)
        read_ladder(
            score, self._levels, self._rung_scores, self._scores, -np.log10(pfa), threshold, rarity
        )
        past, crossed, clutter = self._censor.delay(score, score > threshold, live)
        climb(
            past,
            clutter,
            self._pool,
            self._rung_scores,
            self._memory,
            self._freedom,
            self._state,
            self._levels,
        )
        self._crossings *= 1 - 1 / REALISED_MEMORY_HOPS
        self._crossings += np.count_nonzero(crossed & clutter), np.count_nonzero(clutter)
        return threshold, rarity


@kernel
def read_ladder(
    score: np.ndarray,
    levels: np.ndarray,
    rung_scores: np.ndarray,
    scores: np.ndarray,
    set_rarity: float,
    threshold: np.ndarray,
    rarity: np.ndarray,
) -> None:
    """Map the set rarity to a score and each score to a rarity, by levels [cell, rung].

    Between rungs the calibration gives the shape.
    """
    calibrated = through(set_rarity, RARITIES, scores)
    for cell in range(len(score)):
        threshold[cell] = through(calibrated, rung_scores, levels[cell])
        as_calibrated = through(np.float64(score[cell]), levels[cell], rung_scores)
        rarity[cell] = max(through(as_calibrated, scores, RARITIES), 0.0)


@kernel
def climb(
    score: np.ndarray,
    clutter: np.ndarray,
    pool: np.ndarray,
    rung_scores: np.ndarray,
    memory: np.ndarray,
    freedom: float,
    state: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Move each cell's ladder by the scores of the clutter cells in pool[cell].

    With n[k] crossings of rung k, the excess is n[k] - n[k - 1] 10^(RUNGS[k - 1] - RUNGS[k]).
    state[cell] is the lowest rung's shift, then each higher one's log stretch.
    """
    crossings = np.empty(len(RUNGS))
    shares = 10 ** -np.diff(RUNGS)
    decade = (rung_scores[2] - rung_scores[0]) / (RUNGS[2] - RUNGS[0])
    for cell in range(len(pool)):
        level, own = levels[cell], state[cell]
        crossings[:], counted = 0, 0
        for other in pool[cell]:
            if clutter[other]:
                counted += 1
                rung = 0
                while rung < len(RUNGS) and score[other] > level[rung]:
                    crossings[rung] += 1
                    rung += 1
        own[0] += decade * (crossings[0] - counted * 10 ** -RUNGS[0]) / (memory[0] * np.log(10))
        if freedom < 1:
            own[0] = min(own[0], 4 * freedom * decade)
        level[0] = rung_scores[0] + own[0]
        stretch = 0.0
        for rung in range(1, len(RUNGS)):
            excess = crossings[rung] - crossings[rung - 1] * shares[rung - 1]
            # When most cells cross at once the sea has shifted, which says nothing of its tail.
            if not (counted >= 4 and 2 * crossings[rung] > counted):
                own[rung] += excess / (memory[rung] * np.log(10) * (RUNGS[rung] - RUNGS[rung - 1]))
            own[rung] = min(max(own[rung], -MAX_STRETCH[rung]), freedom * MAX_STRETCH[rung])
            stretch = INHERITED * stretch + own[rung]
            step = rung_scores[rung] - rung_scores[rung - 1]
            level[rung] = level[rung - 1] + step * np.exp(stretch)
