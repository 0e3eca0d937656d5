"""The threshold of every model: it learns only from what has turned out to be sea."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.ndimage import maximum_filter1d

from streamdet.detection.persistence import SEA, TARGET, TRAIL_GUARDS, UNDECIDED, Persistence
from streamdet.detection.sea_scores import COUNTS, SeaScores
from streamdet.frontend.references import References
from streamdet.jit import kernel
from streamdet.pulses import HOP_S
from streamdet.scorers.calibration import RARITIES, Habits, piecewise_linear

FIT_HOPS = 4
YOUNG_HOPS = 100  # at first the sea's highest scores are all pending, so those count too
TARGET_RARITY = 3.0  # under this, even a target's cell shows the sea's level
RISE_DECISIONS, RISE_FACTOR = 10_000, 3.0  # with each so many nearby, the rise may be so much more
MOST_RISE_STEPS = 8
BOUND_RARITY = 2.5  # on the calibration: under it, the rise is not bounded
EVENT_DECISIONS = 12  # that one wave gives
BORROWED_HOPS, OWN_HOPS = 120, 400  # from other bearings; and a bearing's own, to need none
ALIKE_DEG = 30.0  # a bearing so far off meets the wind otherwise, and counts half
REALISED_HOPS = 60 / HOP_S
REALISED_DUE = 5.0  # false alarms, before their rate means anything
PENDING, LEARNED, NEARBY = range(3)  # the sea's highest score
TESTS, CROSSINGS = COUNTS, COUNTS + 1


class Threshold:
    """Each cell's counts are pending until `Persistence` says whether they were sea or a target.

    Nothing that is learned depends on `pfa`, which only picks a height.
    """

    def __init__(
        self, scores: np.ndarray, references: References, observation_hops: int, habits: Habits
    ) -> None:
        self._scores, self._alone = scores, references.alone
        self._persistence = Persistence(references, observation_hops + habits.wave_hops)
        self._sea = SeaScores(scores, references, observation_hops)
        self._pending, self._learned = np.zeros((2, len(references.table), COUNTS + 2))
        self._first_rise = Habits.first_rise if self._alone else habits.first_rise
        self._highest = np.full((3, len(references.table)), -np.inf, np.float32)
        self._hops, self._pfa = 0, 1.0
        self._borrowed: np.ndarray | None = None
        self._stale = False
        self.halo_cells = self._sea.halo_cells + TRAIL_GUARDS * references.guard_cells

    def borrow(self, others: Sequence[tuple[Threshold, float]]) -> None:
        """While this bearing is young, let what others have learned count here too.

        They come nearest first, each with its angle from here in degrees.
        """
        if not self._hops:
            self._sea.start_like(others[0][0]._sea)
        alike = [(other, 1 / (1 + (apart_deg / ALIKE_DEG) ** 2)) for other, apart_deg in others]
        hops = sum(share * min(other._hops, OWN_HOPS) for other, share in alike)
        if (worth := min(hops, BORROWED_HOPS) * (1 - self._hops / OWN_HOPS)) > 0:
            counts = reduce(np.add, (share * other._learned for other, share in alike))
            self._borrowed, self._stale = counts * (worth / hops), True

    def rest(self) -> None:
        """The antenna has left, so nothing that can be worked out again is kept."""
        self._borrowed = None

    def apply(
        self, score: np.ndarray, live: np.ndarray, echo: np.ndarray, sea: np.ndarray, pfa: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The threshold for `pfa` and each score's rarity, both [cell]; then learn from them.

        `echo` marks the cells that plainly hold one now, whatever the model makes of it. `sea`
        is the log of each cell's clutter power, by which unlike seas are kept apart.
        """
        if pfa != self._pfa:
            self._pfa, self._pending[:, TESTS:], self._learned[:, TESTS:] = pfa, 0, 0
        if self._stale:
            self._fit(live, sea)
        set_rarity = -math.log10(pfa)
        threshold, rarity = self._sea.read(score, set_rarity)
        judged = rarity
        if self._alone:
            judged = np.array([piecewise_linear(s, self._scores, RARITIES) for s in score], "f4")
        steps = 0 if self._alone else self._sea.pooled_cells * self._hops / RISE_DECISIONS
        rise = self._first_rise * RISE_FACTOR ** min(steps, MOST_RISE_STEPS)
        least = 0.0 if self._alone else BOUND_RARITY
        bound_rise(
            score, self._sea.shift(), self._scores, (set_rarity, rise, least), threshold, rarity
        )
        if (
            not self._alone
            and (events := self._sea.pooled_cells * self._hops / EVENT_DECISIONS) > 1
        ):
            bound_by_record(
                score, self._highest[NEARBY], (set_rarity, math.log10(events)), threshold, rarity
            )
        self._sea.count(score, live, self._pending)
        verdict = self._persistence.judge(judged, live, echo)
        self._sea.follow_level(
            score, live & ~echo & ((verdict != TARGET) | (rarity < TARGET_RARITY))
        )
        settle(verdict, live, score > threshold, self._pending, self._learned)
        note_record(verdict, score, self._highest)
        self._hops += 1
        if self._hops % FIT_HOPS == 0 or self._hops < FIT_HOPS:
            self._refit(live, sea)
        return threshold, rarity

    def _fit(self, live: np.ndarray, sea: np.ndarray) -> None:
        trust = 0.0 if self._alone else max(0.0, 1 - self._hops / YOUNG_HOPS)
        learned = self._learned if self._borrowed is None else self._learned + self._borrowed
        self._sea.fit((learned, self._pending), trust, live, sea)
        self._stale = False

    def _refit(self, live: np.ndarray, sea: np.ndarray) -> None:
        self._fit(live, sea)
        maximum_filter1d(self._highest[LEARNED], self._sea.pool_width, output=self._highest[NEARBY])
        self._sea.forget(self._learned, FIT_HOPS)
        realised_hops = max(REALISED_HOPS, 4 * REALISED_DUE / (self._pfa * len(live)))
        self._learned[:, TESTS:] *= 1 - FIT_HOPS / realised_hops


@kernel
def bound_rise(
    score: np.ndarray,
    shift: np.ndarray,
    scores: np.ndarray,
    rarities: tuple[float, float, float],
    threshold: np.ndarray,
    rarity: np.ndarray,
) -> None:
    """From `least` up, a rarity is at most `rise` under what the calibration `scores` gives.

    That is moved by each cell's `shift`. One wave can be most of what a young threshold has seen,
    and would lift it over every target.
    """
    set_rarity, rise, least = rarities
    bound = piecewise_linear(max(set_rarity + rise, least), RARITIES, scores)
    lowest = piecewise_linear(max(rise, least), RARITIES, scores)
    for cell in range(len(score)):
        threshold[cell] = min(threshold[cell], bound + shift[cell])
        if score[cell] - shift[cell] > lowest:
            plain = piecewise_linear(score[cell] - shift[cell], scores, RARITIES)
            rarity[cell] = max(rarity[cell], plain - rise)


@kernel
def bound_by_record(
    score: np.ndarray,
    record: np.ndarray,
    rarities: tuple[float, float],
    threshold: np.ndarray,
    rarity: np.ndarray,
) -> None:
    """A score over the sea's record is as rare as the sea has had events, whatever the fit says."""
    set_rarity, seen_rarity = rarities
    for cell in range(len(score)):
        if record[cell] > -np.inf:
            if seen_rarity > set_rarity:
                threshold[cell] = min(threshold[cell], record[cell])
            if score[cell] > record[cell]:
                rarity[cell] = max(rarity[cell], seen_rarity)


@kernel
def note_record(verdict: np.ndarray, score: np.ndarray, highest: np.ndarray) -> None:
    for cell in range(len(verdict)):
        highest[PENDING, cell] = max(highest[PENDING, cell], score[cell])
        if verdict[cell] == SEA:
            highest[LEARNED, cell] = max(highest[LEARNED, cell], highest[PENDING, cell])
        if verdict[cell] != UNDECIDED:
            highest[PENDING, cell] = -np.inf


@kernel
def settle(
    verdict: np.ndarray,
    live: np.ndarray,
    crossed: np.ndarray,
    pending: np.ndarray,
    learned: np.ndarray,
) -> None:
    """Count this hop's test. A cell's pending counts are then learned, dropped or left."""
    for cell in range(len(verdict)):
        pending[cell, TESTS] += live[cell]
        pending[cell, CROSSINGS] += live[cell] and crossed[cell]
        if verdict[cell] != UNDECIDED:
            for at in range(pending.shape[1]):
                learned[cell, at] += pending[cell, at] * (verdict[cell] == SEA)
                pending[cell, at] = 0


def realised_pfa(thresholds: Sequence[Threshold], pfa: float) -> float | None:
    """The recent rate at this setting where no target was, once enough were due."""
    counts = [each._learned[:, TESTS:].sum(axis=0) * (pfa == each._pfa) for each in thresholds]
    tests, crossings = np.sum(counts, axis=0)
    return float(crossings / tests) if tests * pfa >= REALISED_DUE else None
