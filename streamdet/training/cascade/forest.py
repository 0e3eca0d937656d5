"""gcForest: multi-grained scanning, pooling, and a cascade that grows until its FAR is met."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.model_selection import StratifiedGroupKFold

from streamdet.errors import StreamdetError
from streamdet.training.cascade.learners import Learner, fit_learner, log_odds
from streamdet.training.sizes import Sizes

Splits = list[tuple[np.ndarray, np.ndarray]]

STEPS_PER_UNIT = 64  # of the log-odds that one stage hands to the next


class TooFewExamples(StreamdetError):
    """Some fold would leave no target or no clutter to learn from."""


@dataclass(frozen=True)
class GcForest:
    """A fitted deep forest on any feature matrix.

    Every layer sees the features, the pooled class vectors of the scanners, and the class
    vectors of the layer before. The score is the mean log-odds of the last layer's five
    members. Two of them are linear, so it has no ties where the trees have saturated.
    """

    features: int
    sizes: Sizes
    scanners: list[tuple[int, Learner]]  # pane width, classifier
    layers: list[list[Learner]]
    layer_far: list[float]  # of every layer grown: out of fold, at even odds
    out_of_fold: np.ndarray  # the training rows' scores

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        folds: np.ndarray,
        sizes: Sizes | None = None,
        seed: int = 0,
    ) -> GcForest:
        """Fit on x [row, feature] and y [row] (1 for a target).

        `folds` [row] names each row's dwell or block of time. Rows of one name stay together,
        so that overlapping windows cannot leak into each other's class vectors.
        """
        sizes = sizes or Sizes()
        x, y = np.asarray(x, np.float32), np.asarray(y, np.int8)
        if not np.isfinite(x).all():
            raise StreamdetError("cannot train on features that are not finite")
        splits = _splits(y, np.asarray(folds), sizes.folds)
        seeds = iter(np.random.default_rng(seed).integers(2**31, size=10_000).tolist())
        scanners, columns, shallow = [], [x], replace(sizes, depth=sizes.scanning_depth)
        for kind, width in sizes.panes:
            if width <= x.shape[1]:
                panes = sliding_window_view(x, width, axis=1)
                learner, vectors = _cross_fit(kind, panes, y, splits, shallow, next(seeds))
                scanners.append((width, learner))
                columns.append(_rounded(vectors @ pooling(vectors.shape[1], sizes.pool)))
        grown = _layers(np.hstack(columns), y, splits, sizes, seeds)
        layers, layer_far, scores = _grow(grown, y, sizes)
        return cls(x.shape[1], sizes, scanners, layers, layer_far, scores)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Scores as log-odds, float32 [row], from the native classifiers."""
        columns = [np.asarray(x, np.float32)]
        for width, learner in self.scanners:
            vectors = _scan(learner, sliding_window_view(columns[0], width, axis=1))
            columns.append(_rounded(vectors @ pooling(vectors.shape[1], self.sizes.pool)))
        inputs = scanned = np.hstack(columns)
        for layer in self.layers:
            vectors = np.stack([log_odds(learner, inputs) for learner in layer], axis=1)
            inputs = np.hstack([scanned, _rounded(vectors)])
        return vectors.mean(axis=1)


def scanner_alone(
    pane: tuple[str, int], x: np.ndarray, y: np.ndarray, sizes: Sizes, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """One scanning classifier, of a kind and width. It scores by its mean over the positions."""
    kind, width = pane
    panes, shallow = (
        sliding_window_view(x, width, axis=1),
        replace(sizes, depth=sizes.scanning_depth),
    )
    learner = fit_learner(kind, panes.reshape(-1, width), y.repeat(panes.shape[1]), shallow, seed)
    return lambda rows: _scan(learner, sliding_window_view(rows, width, axis=1)).mean(axis=1)


def pooling(positions: int, pool: int) -> np.ndarray:
    """The matrix [position, pooled] that averages each `pool` neighbouring positions."""
    member = np.arange(positions)[:, None] // pool == np.arange(-(-positions // pool))
    return (member / member.sum(axis=0)).astype(np.float32)


def _rounded(vectors: np.ndarray) -> np.ndarray:
    """XGBoost splits exactly at values that it saw, and many rows can share a forest's value.

    Unrounded, a last bit that differs in another runtime would send them all the other way.
    """
    return np.rint(vectors * STEPS_PER_UNIT) / STEPS_PER_UNIT


def _splits(y: np.ndarray, folds: np.ndarray, most: int) -> Splits:
    names, folds = np.unique(folds, return_inverse=True)
    if min(len(np.unique(folds[y == label])) for label in (0, 1)) >= 2:
        splits = list(StratifiedGroupKFold(min(most, len(names))).split(y, y, folds))
        if all(0 < y[train].mean() < 1 for train, _ in splits):
            return [(train, test) for train, test in splits if len(test)]
    raise TooFewExamples("the cascade needs targets and clutter in two or more folds each")


def _scan(learner: Learner, panes: np.ndarray) -> np.ndarray:
    return log_odds(learner, panes.reshape(-1, panes.shape[2])).reshape(panes.shape[:2])


def _cross_fit(
    kind: str, panes: np.ndarray, y: np.ndarray, splits: Splits, sizes: Sizes, seed: int
) -> tuple[Learner, np.ndarray]:
    """A classifier of all panes [row, position, width], and out-of-fold vectors [row, position]."""
    _, positions, width = panes.shape

    def fit(rows: np.ndarray | slice) -> Learner:
        labels = y[rows].repeat(positions)
        return fit_learner(kind, panes[rows].reshape(-1, width), labels, sizes, seed)

    vectors = np.empty(panes.shape[:2], np.float32)
    for train, test in splits:
        vectors[test] = _scan(fit(train), panes[test])
    return fit(slice(None)), vectors


def _layers(
    scanned: np.ndarray, y: np.ndarray, splits: Splits, sizes: Sizes, seeds: Iterator[int]
) -> Iterator[tuple[list[Learner], np.ndarray]]:
    """Layer after layer, each with its out-of-fold scores."""
    inputs = scanned
    while True:
        fitted = [
            _cross_fit(kind, inputs[:, None], y, splits, sizes, next(seeds))
            for kind in sizes.members
        ]
        vectors = np.hstack([vector for _, vector in fitted])
        yield [learner for learner, _ in fitted], vectors.mean(axis=1)
        inputs = np.hstack([scanned, _rounded(vectors)])


def _grow(
    candidates: Iterator[tuple[list[Learner], np.ndarray]], y: np.ndarray, sizes: Sizes
) -> tuple[list[list[Learner]], list[float], np.ndarray]:
    """The paper's Table 4: add layers until the FAR is within tolerance of the expected one.

    Past the preset depth the limit rises a step at a time, up to the maximum. A cascade that
    never gets there is cut back to its layer of least FAR.
    """
    layers, far, scores, limit = [], [], [], min(sizes.preset_layers, sizes.max_layers)
    for layer, score in candidates:
        layers.append(layer)
        scores.append(score)
        far.append(float(np.mean(score[y == 0] > 0)))
        if len(layers) < sizes.min_layers:
            continue
        if far[-1] - sizes.expected_far <= sizes.far_tolerance:
            break
        if len(layers) >= limit:
            limit += sizes.layer_step
            if limit > sizes.max_layers:
                break
    depth = sizes.min_layers + int(np.argmin(far[sizes.min_layers - 1 :]))
    return layers[:depth], far, scores[depth - 1]
