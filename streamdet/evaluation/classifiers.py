"""The methods that classify a row of features: the deep forest and its rivals."""

from collections.abc import Callable

import numpy as np

from streamdet.evaluation.cache import FEATURES
from streamdet.evaluation.hull import HullDetector
from streamdet.evaluation.study import WITHOUT, Study
from streamdet.scorers.cascade.features import NAMES
from streamdet.training.scenes import CLUTTER, TARGET

Classifier = Callable[[np.ndarray], np.ndarray]  # [row, feature] to scores, positive for a target

HULL_FEATURES = {"tri-hull": ("RMA", "RPH", "RIED"), "tf-hull": ("RI", "MSC", "NCR")}
NEIGHBOURS = 9


def feature_columns(method: str) -> list[int]:
    kept = [name for name in NAMES if method != WITHOUT + name]
    return [FEATURES.index(name) for name in HULL_FEATURES.get(method, kept)]


def fit_classifier(
    method: str, x: np.ndarray, y: np.ndarray, blocks: np.ndarray, study: Study
) -> Classifier:
    """Fit on x [row, feature] and labels y. Rows of one block of time share a `blocks` number."""
    if method in HULL_FEATURES:
        return HullDetector(x[y == CLUTTER], study.pfa, np.random.default_rng(study.seed)).score
    if method == "knn":
        return _nearest_neighbours(x, y)
    if method == "xgboost":
        from xgboost import XGBClassifier

        booster = XGBClassifier(n_jobs=1, random_state=study.seed).fit(x, y)
        return lambda rows: booster.predict(rows, output_margin=True)
    from streamdet.training.cascade import GcForest, Sizes

    sizes = Sizes(trees=max(2, round(Sizes.trees * min(study.effort, 1))))
    return GcForest.fit(x, y, blocks, sizes, study.seed).predict


def _nearest_neighbours(x: np.ndarray, y: np.ndarray) -> Classifier:
    """The majority of 2m - 1 neighbours is the class whose mth member is nearer.

    The log ratio of those two distances has the vote's sign, and none of its ties.
    """
    from scipy.spatial import KDTree

    scale = x.std(axis=0) + 1e-12
    trees = [KDTree(x[y == label] / scale) for label in (CLUTTER, TARGET)]
    rank = min((NEIGHBOURS + 1) // 2, *(tree.n for tree in trees))

    def score(rows: np.ndarray) -> np.ndarray:
        clutter, target = (tree.query(rows / scale, [rank])[0][:, 0] + 1e-9 for tree in trees)
        return np.log(clutter / target)

    return score
