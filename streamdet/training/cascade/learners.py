"""The five kinds of classifier in the deep forest, and their class vectors.

With two classes a class vector is one number. It is kept as log-odds: a tree downstream cannot
tell that from a probability, and a linear model does better with it.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from streamdet.training.sizes import Sizes

Learner = Any

# Added to both of a forest's class shares, so that a unanimous vote has finite log-odds.
VOTE_FLOOR = 2.0**-10


def fit_learner(kind: str, x: np.ndarray, y: np.ndarray, sizes: Sizes, seed: int) -> Learner:
    """One classifier of a kind in `Sizes.members`, fitted on one thread."""
    with warnings.catch_warnings():
        # The linear members get a fixed budget of passes on purpose.
        warnings.simplefilter("ignore", ConvergenceWarning)
        learner = _unfitted(kind, len(x), sizes, seed).fit(x, y)
    if isinstance(learner, RandomForestClassifier | ExtraTreesClassifier):
        # Whole multiples of a power of two add up exactly, in float32 too and in any order.
        step = sizes.trees * 2.0**-22
        for estimator in learner.estimators_:
            estimator.tree_.value[:] = np.rint(estimator.tree_.value / step) * step
    return learner


def _unfitted(kind: str, rows: int, sizes: Sizes, seed: int) -> Learner:
    forest = {
        "n_estimators": sizes.trees,
        "max_leaf_nodes": sizes.leaves,
        "max_depth": sizes.depth,
        "min_samples_leaf": sizes.leaf_rows,
        "criterion": "log_loss",
        "bootstrap": True,
        "max_samples": min(rows, sizes.rows_per_tree or rows),
        "random_state": seed,
    }
    if kind == "random forest":
        return RandomForestClassifier(**forest)
    if kind == "extra trees":
        return ExtraTreesClassifier(**forest)
    if kind == "xgboost":
        # An even prior makes the margin the plain sum of the leaves, with no base score to export.
        return XGBClassifier(
            n_estimators=sizes.trees,
            max_depth=sizes.boosted_depth,
            learning_rate=sizes.boosted_rate or min(0.5, 8 / sizes.trees),
            base_score=0.5,
            n_jobs=1,
            random_state=seed,
        )
    linear = {
        "sgd": SGDClassifier(
            sizes.sgd_loss,
            penalty=sizes.penalty,
            learning_rate="adaptive",
            eta0=0.003,
            max_iter=10,
            random_state=seed,
        ),
        "logistic": LogisticRegression(l1_ratio=1, solver="liblinear", random_state=seed)
        if sizes.penalty == "l1"
        else LogisticRegression(max_iter=200),
    }
    return make_pipeline(StandardScaler(), linear[kind])


def log_odds(learner: Learner, x: np.ndarray) -> np.ndarray:
    """The class vector, float32 [row]."""
    if isinstance(learner, XGBClassifier):
        return learner.predict(x, output_margin=True)
    if isinstance(learner, RandomForestClassifier | ExtraTreesClassifier):
        share = learner.predict_proba(x)[:, 1]
        return np.log((share + VOTE_FLOOR) / (1 - share + VOTE_FLOOR)).astype(np.float32)
    return learner.decision_function(x).astype(np.float32)
