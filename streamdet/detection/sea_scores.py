"""The distribution of the sea's scores in each cell: a level, a deviation and a tail.

A score s has the rarity T(C((s - level) / deviation)). C is the model's calibration, and T is a
broken line whose slope in each band of C is counted from what the sea has scored.
"""

import numpy as np

from streamdet.frontend.references import NO_CELL, References, choose_cells
from streamdet.jit import kernel
from streamdet.scorers.calibration import RARITIES, piecewise_linear

POOLED_CELLS = 32
OWN_SHARE = 0.5  # of a cell's own counts, where a target too weak to tell would be
LEVEL_HOPS, DEVIATION_HOPS = 256.0, 400.0
BORROWED_LEVEL_HOPS = 16
LEVEL_CLIP, DEVIATION_CLIP = 3.0, 6.0  # in deviations: the most that one score can pull
DEVIATION_PRIOR, ALONE_PRIOR = 3.0, 30.0  # decisions that the calibration counts for
LIT_DEVIATIONS = 3.0
ALIKE_NEPERS = 1.8  # a cell whose clutter is this much stronger or weaker counts half

EDGES = np.array([0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0])  # of the bands
BANDS = len(EDGES) - 1
TAIL_PRIOR = 15.0  # decisions, in each band, that the band below counts for
INHERITED, LEAN = 0.8, 0.96  # its slope suggests LEAN slope^INHERITED
LEAST_SLOPE, MOST_SLOPE = 0.3, 10.0
TAIL_DECISIONS, TAIL_HOPS = 600.0, 300.0  # a band remembers this many, and at least so long
ALONE_INERTIA = 3.0

# A cell's counts. ENDED and PASSED each start a row of BANDS.
COUNT, SQUARES, ENDED = range(3)
PASSED = ENDED + BANDS
COUNTS = PASSED + BANDS
LN10 = np.log(10)


class SeaScores:
    """`scores` is the calibration. Whoever owns it says which of the counts were sea."""

    def __init__(self, scores: np.ndarray, references: References, observation_hops: int) -> None:
        cells, step = len(references.table), references.step_cells
        self._references = references
        self._pool = np.empty((cells, POOLED_CELLS), np.int32)
        choose_cells(np.zeros(cells, bool), 0, step, POOLED_CELLS * step, self._pool)
        level, high = np.interp([0.35, 0.8], RARITIES, scores)  # a Gaussian's mean and deviation
        self._first_level = level
        self._prior = high - level, ALONE_PRIOR if references.alone else DEVIATION_PRIOR
        # Overlapping windows repeat each event, so a longer one needs more of them.
        self._inertia = max(1.0, observation_hops / 8) * (ALONE_INERTIA if references.alone else 1)
        self._own_level = np.full((cells, 1, 1), level, np.float32)
        self._usual_level, self._hops = self._own_level.copy(), 0
        self._plateau_cells = 2 * references.guard_cells + 2
        self._fit = (
            (scores - level) / (high - level),
            np.full(cells, level),
            np.full(cells, high - level),
            np.tile(EDGES, (cells, 1)),
        )
        self.pooled_cells = min(cells, POOLED_CELLS)
        self.pool_width = POOLED_CELLS * step + 1
        self.halo_cells = POOLED_CELLS * step // 2 + self._plateau_cells

    def start_like(self, other: SeaScores) -> None:
        """Take another bearing's level, as if from a few hops."""
        self._own_level[:] = self._usual_level[:] = other._usual_level
        self._hops = min(other._hops, BORROWED_LEVEL_HOPS)

    def read(self, score: np.ndarray, set_rarity: float) -> tuple[np.ndarray, np.ndarray]:
        """float32 [cell] each: the score that has the set rarity, and each score's rarity."""
        threshold, rarity = np.empty((2, len(score)), np.float32)
        read_rarity(score, self._fit, set_rarity, threshold, rarity)
        return threshold, rarity

    def shift(self) -> np.ndarray:
        """How far each cell's level lies over the calibration's."""
        return self._fit[1] - self._first_level

    def count(self, score: np.ndarray, live: np.ndarray, counts: np.ndarray) -> None:
        """Add a hop's live scores to counts [cell, COUNTS]."""
        count_scores(score, live, self._fit, counts)

    def follow_level(self, score: np.ndarray, sea_like: np.ndarray) -> None:
        """A cell that is not `sea_like` takes its references' level in place of its score."""
        self._hops += 1
        weight, deviation = 1 / min(self._hops, LEVEL_HOPS), self._fit[2]
        follow_level(score, sea_like, self._usual_level, deviation, weight, self._own_level)

    def fit(
        self, counts: tuple[np.ndarray, np.ndarray], trust: float, live: np.ndarray, sea: np.ndarray
    ) -> None:
        """Fit each cell to the learned counts around it, and `trust` times the pending ones.

        `sea` [cell] is the log of the clutter's power.
        """
        (learned, pending), (_, level, deviation, tail) = counts, self._fit
        references = self._references
        if not references.alone:
            references.median(self._own_level, live[:, None], out=self._usual_level)
            open_range(self._own_level.ravel(), self._plateau_cells, level)
        if trust:  # but not a cell that has been far up from the first, as a target would be
            far = pending[:, SQUARES] > pending[:, COUNT] * (LIT_DEVIATIONS * self._prior[0]) ** 2
            pending = np.where((far & (learned[:, COUNT] == 0))[:, None], 0.0, pending)
        pooled = pool_counts(learned, pending, trust, self._pool, references.guard_cells, sea)
        fit_counts(pooled, self._prior, TAIL_PRIOR * self._inertia, deviation, tail)

    def forget(self, learned: np.ndarray, hops: int) -> None:
        forget_counts(learned, self._fit[3], self.pooled_cells, hops / self._inertia)


Fit = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def read_rarity(
    score: np.ndarray, fit: Fit, set_rarity: float, threshold: np.ndarray, rarity: np.ndarray
) -> None:
    """`fit` is C's scores in deviations, level and deviation [cell], and T [cell, edge]."""
    standard, level, deviation, tail = fit
    for cell in range(len(score)):
        z = (score[cell] - level[cell]) / deviation[cell]
        calibrated = piecewise_linear(z, standard, RARITIES)
        rarity[cell] = max(piecewise_linear(calibrated, EDGES, tail[cell]), 0.0)
        z = piecewise_linear(piecewise_linear(set_rarity, tail[cell], EDGES), RARITIES, standard)
        threshold[cell] = level[cell] + deviation[cell] * z


@kernel
def count_scores(score: np.ndarray, live: np.ndarray, fit: Fit, counts: np.ndarray) -> None:
    """Count each score's clipped square, the band that it ends in, and how far it got in each."""
    standard, level, deviation, _ = fit
    for cell in range(len(score)):
        if not live[cell]:
            continue
        z = (score[cell] - level[cell]) / deviation[cell]
        counts[cell, COUNT] += 1
        counts[cell, SQUARES] += (deviation[cell] * min(abs(z), DEVIATION_CLIP)) ** 2
        calibrated = piecewise_linear(z, standard, RARITIES)
        for band in range(BANDS):
            if calibrated < EDGES[band + 1]:
                counts[cell, ENDED + band] += 1
                counts[cell, PASSED + band] += calibrated - EDGES[band] if band else 0.0
                break
            counts[cell, PASSED + band] += EDGES[band + 1] - EDGES[band]


@kernel
def follow_level(
    score: np.ndarray,
    sea_like: np.ndarray,
    usual: np.ndarray,
    deviation: np.ndarray,
    weight: float,
    level: np.ndarray,
) -> None:
    """A running mean [cell, 1, 1] of the score, or else of `usual`, with each step clipped."""
    for cell in range(len(score)):
        step = (score[cell] if sea_like[cell] else usual[cell, 0, 0]) - level[cell, 0, 0]
        most = LEVEL_CLIP * deviation[cell]
        level[cell, 0, 0] += weight * min(max(step, -most), most)


@kernel
def open_range(level: np.ndarray, width: int, out: np.ndarray) -> None:
    """out[c] = the greatest, over the runs of `width` cells that hold c, of their least level.

    Steps and slopes along range stay where they are, and a narrower peak goes.
    """
    width = min(width, len(level))
    out[:] = -np.inf
    for first in range(len(level) - width + 1):
        least = level[first]
        for cell in range(first, first + width):
            least = min(least, level[cell])
        for cell in range(first, first + width):
            out[cell] = max(out[cell], least)


@kernel
def pool_counts(
    learned: np.ndarray,
    pending: np.ndarray,
    trust: float,
    pool: np.ndarray,
    guard: int,
    sea: np.ndarray,
) -> np.ndarray:
    """Sum `learned` over pool[c], c's by OWN_SHARE, and `trust` of `pending` beyond its guards.

    A cell whose `sea` differs by d counts 1 / (1 + (d / ALIKE_NEPERS)^4).
    """
    total = np.zeros((len(pool), COUNTS))
    for cell in range(len(pool)):
        for other in pool[cell]:
            if other != NO_CELL:
                alike = 1 / (1 + ((sea[other] - sea[cell]) / ALIKE_NEPERS) ** 4)
                share = OWN_SHARE if other == cell else alike
                for at in range(COUNTS):
                    total[cell, at] += share * learned[other, at]
                if trust and abs(other - cell) > guard:
                    for at in range(COUNTS):
                        total[cell, at] += trust * alike * pending[other, at]
    return total


@kernel
def fit_counts(
    counts: np.ndarray,
    prior: tuple[float, float],
    weight: float,
    deviation: np.ndarray,
    tail: np.ndarray,
) -> None:
    """The deviation, from `prior` (its value and weight), and T at EDGES.

    The lowest band is a share of all scores. Above it, the slope is that of an exponential tail:
    (ended + weight) / (ln(10) passed + weight / what the band below suggests), within bounds.
    """
    for cell, own in enumerate(counts):
        squares = (own[SQUARES] + prior[1] * prior[0] ** 2) / (own[COUNT] + prior[1])
        deviation[cell] = max(np.sqrt(squares), 1e-3 * prior[0])
        above, ended = own[PASSED] / EDGES[1], own[ENDED]
        tail[cell, 1] = np.log10((above + ended + weight) / (above + weight * 10 ** -EDGES[1]))
        slope = 1.0
        for band in range(1, BANDS):
            passed = LN10 * own[PASSED + band] + weight / (LEAN * slope**INHERITED)
            slope = min(max((own[ENDED + band] + weight) / passed, LEAST_SLOPE), MOST_SLOPE)
            tail[cell, band + 1] = tail[cell, band] + slope * (EDGES[band + 1] - EDGES[band])


@kernel
def forget_counts(counts: np.ndarray, tail: np.ndarray, pooled_cells: int, hops: float) -> None:
    """Age the counts by so many hops. The rarer a band, the longer it remembers."""
    for cell, own in enumerate(counts):
        own[COUNT] *= 1 - hops / DEVIATION_HOPS
        own[SQUARES] *= 1 - hops / DEVIATION_HOPS
        for band in range(BANDS):
            rate = min(
                pooled_cells * np.exp(-LN10 * tail[cell, band]) / TAIL_DECISIONS, 1 / TAIL_HOPS
            )
            own[ENDED + band] *= 1 - hops * rate
            own[PASSED + band] *= 1 - hops * rate
