"""Fitted forests as ONNX `TreeEnsemble` attributes.

skl2onnx and onnxmltools write the older operator, which spends several times the bytes on a
node, and the shipped bundle holds thousands of trees.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import numpy_helper
from xgboost import XGBClassifier

from streamdet.training.cascade.learners import Learner


@dataclass(frozen=True)
class _Tree:
    """Arrays over the nodes, root first. A row goes left where its feature <= split."""

    left: np.ndarray  # -1 at a leaf
    right: np.ndarray
    feature: np.ndarray
    split: np.ndarray
    value: np.ndarray


def ensemble_attributes(learner: Learner) -> dict[str, Any]:
    """The operator whose output is a forest's target share, or a booster's margin."""
    trees = _boosted(learner) if isinstance(learner, XGBClassifier) else _bagged(learner)
    lists: dict[str, list[Any]] = {}
    roots, branches, leaves = [], 0, 0
    for tree in map(_branching, trees):
        leaf = tree.left < 0
        number = np.where(leaf, leaves + np.cumsum(leaf), branches + np.cumsum(~leaf)) - 1
        left, right = tree.left[~leaf], tree.right[~leaf]
        for name, values in (
            ("nodes_featureids", tree.feature[~leaf]),
            ("nodes_splits", tree.split[~leaf]),
            ("nodes_truenodeids", number[left]),
            ("nodes_trueleafs", leaf[left].astype(int)),
            ("nodes_falsenodeids", number[right]),
            ("nodes_falseleafs", leaf[right].astype(int)),
            ("leaf_weights", tree.value[leaf]),
        ):
            lists.setdefault(name, []).extend(values.tolist())
        roots.append(branches)
        branches, leaves = branches + len(left), leaves + int(leaf.sum())
    return lists | {
        "nodes_splits": numpy_helper.from_array(np.array(lists["nodes_splits"], np.float32)),
        "leaf_weights": numpy_helper.from_array(np.array(lists["leaf_weights"], np.float32)),
        "nodes_modes": numpy_helper.from_array(np.zeros(branches, np.uint8)),  # all are <=
        "leaf_targetids": [0] * leaves,
        "tree_roots": roots,
        "n_targets": 1,
    }


def _bagged(forest: Learner) -> Iterator[_Tree]:
    for estimator in forest.estimators_:
        tree = estimator.tree_
        # scikit-learn compares float32 inputs with float64 splits. Rounding down keeps each side.
        split = tree.threshold.astype(np.float32)
        split = np.where(split > tree.threshold, _just_below(split), split)
        share = tree.value[:, 0, 1] / len(forest.estimators_)
        yield _Tree(tree.children_left, tree.children_right, tree.feature, split, share)


def _boosted(booster: XGBClassifier) -> Iterator[_Tree]:
    model = json.loads(booster.get_booster().save_raw("json"))
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        left, right, feature = (
            np.array(tree[name]) for name in ("left_children", "right_children", "split_indices")
        )
        # XGBoost goes left on a strict <, and keeps a leaf's value where a split would be.
        split = np.array(tree["split_conditions"], np.float32)
        yield _Tree(left, right, feature, _just_below(split), split)


def _just_below(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


def _branching(tree: _Tree) -> _Tree:
    """A root must be a branch, so a lone leaf becomes a split between two copies of itself."""
    if len(tree.left) > 1:
        return tree
    left, right, zeros = np.array([1, -1, -1]), np.array([2, -1, -1]), np.zeros(3, int)
    return _Tree(left, right, zeros, zeros, tree.value.repeat(3))
