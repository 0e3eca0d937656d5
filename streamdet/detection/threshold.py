"""The threshold of every model: it starts from the calibration and follows the sea."""

from collections import deque

import numpy as np

from streamdet.detection.censor import Censor
from streamdet.detection.relief import Relief
from streamdet.frontend.references import References, nearest_cells
from streamdet.jit import kernel
from streamdet.pulses import HOP_S
from streamdet.scorers.calibration import RARITIES, piecewise_linear

POOLED_CELLS = 17
RUNGS = np.array([0.5, 1.0, 2.0, 3.0, 4.0, 5.0])  # rarities
RUNG_RATES, SLOW_RUNG = 10**-RUNGS, 2
# A rung moves by a factor e in rate for this many crossings more than are due.
MEMORY_EVENTS = np.array([300.0, 120.0, 40.0, 60.0, 80.0, 80.0])
MAX_STRETCH = np.array([0.0, 2.0, 1.5, 0.7, 0.5, 0.4])
SLACK_DECADES = 0.5
INHERITED = 0.5  # the share of a rung's stretch that the next one starts from
# At first the calibration is only a guess, so the lower rungs move faster for some 15 s.
HASTE, HASTE_DECAY = np.array([2.0, 3.0, 2.0, 1.0, 0.0, 0.0]), 1 - HOP_S / 15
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
        self._relief = Relief(scores, references)
        self._censor = Censor(scores, references, observation_hops)
        self._pool = nearest_cells(cells, 0, references.step_cells, POOLED_CELLS)
        self._memory = MEMORY_EVENTS * np.sqrt(max(1.0, observation_hops / 8))
        # A cell that is its own reference cannot tell a target from its sea, so it moves little.
        self._freedom = 0.25 if references.own_past else 1.0
        self._state = np.zeros((cells, len(RUNGS)))
        self._levels = np.tile(self._rung_scores, (cells, 1))
        self._crossings = np.zeros(2)  # of the set threshold by clutter, and chances to
        pooled_cells = POOLED_CELLS * references.step_cells
        self.halo_cells = self._relief.halo_cells + self._censor.halo_cells + pooled_cells
        self._haste = HASTE
        self._slack = SLACK_DECADES * (scores[7] - scores[3])
        self._past: deque[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = deque()

    @property
    def realised_pfa(self) -> float | None:
        """The rate of the last minute, in the cells that seem to hold no target."""
        return float(self._crossings[0] / self._crossings[1]) if self._crossings[1] else None

    def apply(
        self, score: np.ndarray, live: np.ndarray, pfa: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The threshold for `pfa` and each score's rarity, both [cell]; then learn from them."""
        relief = self._relief.follow(score, live)
        score = score - relief
        threshold, rarity = np.empty((2, len(score)), np.float32)
        read_ladder(
            score, self._levels, self._rung_scores, self._scores, -np.log10(pfa), threshold, rarity
        )
        self._past.append((score, score > threshold, live, self._levels.copy()))
        suspect = self._censor.suspects(score, live)
        if len(self._past) > self._censor.delay_hops:
            self._learn(*self._past.popleft(), suspect)
        return threshold + relief, rarity

    def _learn(
        self,
        score: np.ndarray,
        crossed: np.ndarray,
        live: np.ndarray,
        levels: np.ndarray,
        suspect: np.ndarray,
    ) -> None:
        clutter = live & ~suspect
        # The quick rungs are judged where they stand now, or the delay would make them swing. The
        # slow ones are judged where they stood, so that it is the realised rate that they hold,
        # unless they have since risen so far that the old crossings would make them overshoot.
        np.maximum(levels, self._levels - self._slack, out=levels)
        levels[:, :SLOW_RUNG] = self._levels[:, :SLOW_RUNG]
        memory = self._memory / (1 + self._haste)
        climb(score, clutter, self._pool, levels, memory, self._state)
        place_rungs(self._state, self._rung_scores, self._freedom, self._levels)
        self._haste = self._haste * HASTE_DECAY
        self._crossings *= 1 - 1 / REALISED_MEMORY_HOPS
        self._crossings += np.count_nonzero(crossed & clutter), np.count_nonzero(clutter)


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
    calibrated = piecewise_linear(set_rarity, RARITIES, scores)
    for cell in range(len(score)):
        threshold[cell] = piecewise_linear(calibrated, rung_scores, levels[cell])
        as_calibrated = piecewise_linear(np.float64(score[cell]), levels[cell], rung_scores)
        rarity[cell] = max(piecewise_linear(as_calibrated, scores, RARITIES), 0.0)


@kernel
def climb(
    score: np.ndarray,
    clutter: np.ndarray,
    pool: np.ndarray,
    levels: np.ndarray,
    memory: np.ndarray,
    state: np.ndarray,
) -> None:
    """Add to state[cell, rung] its excess of crossings by the clutter in pool[cell], in decades.

    Up to 1e-2, the crossings due are the rung's rate times the cells counted. Above, they are a
    tenth of those of the rung below, so a passing shift of the sea leaves the slow rungs alone.
    """
    crossings = np.empty(len(RUNGS))
    for cell in range(len(pool)):
        crossings[:], counted = 0, 0
        for other in pool[cell]:
            if clutter[other]:
                counted += 1
                for rung in range(len(RUNGS)):
                    crossings[rung] += score[other] > levels[cell, rung]
        for rung in range(len(RUNGS)):
            due = counted * RUNG_RATES[rung] if rung <= SLOW_RUNG else crossings[rung - 1] / 10
            # When most cells cross at once the sea has shifted, which says nothing of its tail.
            if rung <= SLOW_RUNG or counted < 4 or 2 * crossings[SLOW_RUNG] <= counted:
                state[cell, rung] += (crossings[rung] - due) / (memory[rung] * np.log(10))


@kernel
def place_rungs(
    state: np.ndarray, rung_scores: np.ndarray, freedom: float, levels: np.ndarray
) -> None:
    """Bound state [cell, rung] and turn it into levels.

    The lowest rung is shifted by state[0] decades. Each step above it is the calibration's, times
    exp(state / decades in the step + INHERITED times the exponent below).
    """
    decade = (rung_scores[2] - rung_scores[0]) / (RUNGS[2] - RUNGS[0])
    for cell in range(len(state)):
        own, level, stretch = state[cell], levels[cell], 0.0
        if freedom < 1:
            own[0] = min(own[0], 4 * freedom)
        level[0] = rung_scores[0] + decade * own[0]
        for rung in range(1, len(RUNGS)):
            decades = RUNGS[rung] - RUNGS[rung - 1]
            most = MAX_STRETCH[rung] * decades
            own[rung] = min(max(own[rung], -most), freedom * most)
            stretch = INHERITED * stretch + own[rung] / decades
            step = rung_scores[rung] - rung_scores[rung - 1]
            level[rung] = level[rung - 1] + step * np.exp(stretch)
