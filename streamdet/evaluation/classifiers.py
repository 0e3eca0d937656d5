"""The methods that classify a row of features: the deep forest and its rivals."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from streamdet.evaluation.cache import FEATURES
from streamdet.evaluation.hull import HullDetector
from streamdet.evaluation.study import RIVALS, WITHOUT, Study
from streamdet.evaluation.variants import VARIANT_OF, VARIANTS, Variant
from streamdet.scorers.cascade.features import NAMES
from streamdet.training.scenes import CLUTTER, TARGET
from streamdet.training.sizes import Sizes, scaled_trees

if TYPE_CHECKING:
    from streamdet.training.cascade import GcForest

Classifier = Callable[[np.ndarray], np.ndarray]  # [row, feature] to scores, positive for a target

OWN_FEATURES = {
    "fractal": ("H",),
    "tri-hull": ("RMA", "RPH", "RIED"),
    "tf-hull": ("RI", "MSC", "NCR"),
    "compression": (*NAMES, "RI"),
    "tree": ("H", "RIET", "RPH"),
}
NEIGHBOURS, HULL_AXES = 9, 3
_deepest: dict[tuple[int, Sizes, int], GcForest] = {}  # the last, for the study of depth


def feature_columns(method: str) -> list[int]:
    kept = [name for name in NAMES if method != WITHOUT + name]
    return [FEATURES.index(name) for name in OWN_FEATURES.get(method, kept)]


def fit_classifier(
    method: str, x: np.ndarray, y: np.ndarray, blocks: np.ndarray, study: Study
) -> Classifier:
    """Fit on x [row, feature] and labels y. Rows of one block of time share a `blocks` number."""
    if method in ("tri-hull", "tf-hull", "compression"):
        axes = _telling_axes(x, y) if method == "compression" else np.eye(HULL_AXES)
        hull = HullDetector(x[y == CLUTTER] @ axes, study.pfa, np.random.default_rng(study.seed))
        return lambda rows: hull.score(rows @ axes)
    if method == "knn":
        return _nearest_neighbours(x, y)
    if method in RIVALS:
        return _from_a_library(method, x, y, study.seed)
    return _deep_forest(VARIANT_OF.get(method, Variant()), (x, y, blocks), study)


def _from_a_library(method: str, x: np.ndarray, y: np.ndarray, seed: int) -> Classifier:
    from sklearn import linear_model, naive_bayes, neural_network, svm, tree
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBClassifier

    if method == "xgboost":
        return partial(
            XGBClassifier(n_jobs=1, random_state=seed).fit(x, y).predict, output_margin=True
        )
    classifier = {
        "fractal": linear_model.LogisticRegression(),  # which on one feature only sets a threshold
        "logistic": linear_model.LogisticRegression(max_iter=1000),
        "svm": svm.LinearSVC(random_state=seed),
        "bayes": naive_bayes.GaussianNB(),
        "mlp": neural_network.MLPClassifier(early_stopping=True, random_state=seed),
        "tree": tree.DecisionTreeClassifier(min_samples_leaf=20, random_state=seed),
    }[method]
    fitted = make_pipeline(StandardScaler(), classifier).fit(x.astype(np.float64), y)
    if hasattr(fitted, "decision_function"):
        return fitted.decision_function

    def log_odds(rows: np.ndarray) -> np.ndarray:
        clutter, target = fitted.predict_proba(rows.astype(np.float64)).T + 1e-300
        return np.log(target / clutter)

    return log_odds


def _deep_forest(variant: Variant, rows: tuple[np.ndarray, ...], study: Study) -> Classifier:
    from streamdet.training.cascade.forest import GcForest, scanner_alone

    (x, y, blocks), changes = rows, dict(variant.changes)
    if "trees" in changes:
        changes["trees"] = scaled_trees(changes["trees"], study.effort)
    sizes = replace(study.working_sizing.forest, **changes)
    if variant.scanner is not None:
        return scanner_alone(variant.scanner, x, y, sizes, study.seed)
    if variant.layers is None:
        return GcForest.fit(x, y, blocks, sizes, study.seed).predict
    most = len(VARIANTS["depth"])
    sizes = replace(sizes, min_layers=most, preset_layers=most, max_layers=most)
    key = hash(x.tobytes() + y.tobytes() + blocks.tobytes()), sizes, study.seed
    forest = _deepest.get(key) or GcForest.fit(x, y, blocks, sizes, study.seed)
    _deepest.clear()
    _deepest[key] = forest
    return replace(forest, layers=forest.layers[: variant.layers]).predict


def _telling_axes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[feature, 3], with the clutter white: the line between the two classes' means, and across
    it the two directions in which the target's variance is furthest from the clutter's.
    """
    clutter, target = (x[y == label].astype(np.float64) for label in (CLUTTER, TARGET))
    variances, axes = np.linalg.eigh(np.cov(clutter.T))
    white = axes / np.sqrt(variances + 1e-9 * variances.max())
    apart = (target.mean(axis=0) - clutter.mean(axis=0)) @ white
    basis = white @ np.linalg.svd(apart[None])[2].T
    ratios, across = np.linalg.eigh(np.cov((target @ basis[:, 1:]).T))
    best = np.argsort(ratios + 1 / (ratios + 1e-9))[1 - HULL_AXES :]
    return np.column_stack([basis[:, 0], basis[:, 1:] @ across[:, best]])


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
