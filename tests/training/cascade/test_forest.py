from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import onnx_session
from streamdet.training.cascade import GcForest, Sizes, export
from streamdet.training.cascade.forest import _grow, pooling
from streamdet.training.sizes import Sizing

SMALL = Sizes(trees=5, max_layers=2)


def ring(rows, features=6, seed=0):
    """One row in twenty is a target, far from the centre: no linear model can tell."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.05
    x = rng.standard_normal((rows, features)) * np.where(y, 3, 1)[:, None]
    return x.astype(np.float32), y, np.arange(rows) * 4 // rows


def scores(graph, x):
    return onnx_session(graph).run(None, {"features": x})[0]


@pytest.fixture(scope="module")
def forest():
    return GcForest.fit(*ring(3000), SMALL)


def test_it_has_the_papers_parts_and_learns(forest):
    assert [width for width, _ in forest.scanners] == [5, 6, 4, 5, 6, 5]
    assert [len(layer) for layer in forest.layers] == [5, 5]
    x, y, _ = ring(3000, seed=1)
    assert roc_auc_score(y, forest.predict(x)) > 0.95


def test_class_vectors_never_come_from_a_rows_own_fold():
    rng = np.random.default_rng(0)
    dwell = np.arange(300).repeat(10)  # each dwell repeats one random row, with a random label
    x, y = rng.standard_normal((300, 6))[dwell], (rng.random(300) < 0.5)[dwell]
    by_dwell, mixed = (
        roc_auc_score(y, GcForest.fit(x, y, folds, replace(SMALL, panes=())).out_of_fold)
        for folds in (dwell, np.arange(3000) % 3)
    )
    assert by_dwell < 0.6
    assert mixed > 0.8


def test_the_same_seed_gives_the_same_graph(forest):
    x, y, folds = ring(3000)
    assert export(GcForest.fit(x, y, folds, SMALL), x) == export(forest, x)


def test_onnx_agrees_on_both_sides_of_the_splits(forest):
    tree = forest.scanners[4][1].estimators_[0].tree_
    booster = forest.layers[0][2].get_booster().get_dump()[0]
    splits = [(f, t) for f, t in zip(tree.feature, tree.threshold, strict=True) if f >= 0]
    splits += [
        (int(test.split("<")[0]), float(test.split("<")[1].split("]")[0]))
        for test in booster.split("[f")[1:]
    ]
    base, rows = ring(100, seed=2)[0] * 2, []
    for feature, split in splits:
        for value in np.nextafter(np.float32(split), np.float32([-np.inf, split, np.inf])):
            if feature < 6:
                rows.append(np.where(np.arange(6) == feature, value, base))
    x = np.vstack(rows)
    error = abs(scores(export(forest, base), x) - forest.predict(x))
    assert np.mean(error > 1e-3) < 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_onnx_agrees_when_many_rows_share_a_class_vector(seed):
    x, y, folds = ring(1500, seed=seed)
    x = np.rint(x + 3 * y[:, None]).astype(np.float32)
    forest = GcForest.fit(x, y, folds, replace(SMALL, trees=3, depth=2, scanning_depth=2), seed)
    assert np.mean(abs(scores(export(forest, x), x) - forest.predict(x)) > 1e-4) < 0.005


def test_export_fails_when_the_scores_disagree(forest, monkeypatch):
    monkeypatch.setattr("streamdet.training.cascade.graph.VOTE_FLOOR", 0.01)
    with pytest.raises(StreamdetError, match="disagrees"):
        export(forest, ring(500)[0])


def test_the_papers_sizes_are_scaled_by_effort_and_export_too():
    sizing = Sizing.of(0.006, paper=True, pool=3)
    assert (sizing.descent.epochs, sizing.descent.batch, sizing.columns) == (60, 32, 64)
    x, y, folds = ring(900)
    forest = GcForest.fit(x, y, folds, sizing.forest)
    assert len(forest.layers) >= 6
    trees = forest.scanners[0][1].estimators_
    assert (len(trees), trees[0].get_n_leaves() > 40) == (3, True)
    assert np.corrcoef(scores(export(forest, x), x), forest.predict(x))[0, 1] > 0.999


def test_scores_have_no_ties_beyond_the_training_data(forest):
    x = ring(300, seed=3)[0] + 100
    assert len(np.unique(scores(export(forest, x), x))) > 295


@pytest.mark.parametrize("features", [1, 3, 9])
def test_any_feature_matrix_will_do(features):
    x, y, folds = ring(600, features)
    forest = GcForest.fit(x, y, folds, Sizes(trees=2, panes=(("extra trees", 3),), max_layers=2))
    assert scores(export(forest, x), x).shape == (600,)


def test_trees_that_find_no_split_export_too():
    _, y, folds = ring(600)
    x = np.ones((600, 2), np.float32)
    assert np.ptp(scores(export(GcForest.fit(x, y, folds, SMALL), x), x)) == 0


@pytest.mark.parametrize(
    ("far", "grown", "kept"),
    [
        ([0.0, 0.002], 2, 2),
        ([0.05, 0.03, 0.011], 3, 3),
        ([0.05] * 8 + [0.005], 9, 9),
        ([0.02, 0.05, 0.03] + [0.04] * 20, 14, 3),
    ],
)
def test_growth_follows_table_4(far, grown, kept):
    candidates = (([rate], np.arange(1000) < round(rate * 1000)) for rate in far)
    layers, seen, _ = _grow(candidates, np.zeros(1000), Sizes())
    assert (len(seen), len(layers)) == (grown, kept)


def test_pooling_averages_neighbours():
    np.testing.assert_array_equal(np.array([2, 4, 9]) @ pooling(3, 2), [3, 9])


def test_targets_in_one_fold_only_are_refused():
    x, y, folds = ring(600)
    with pytest.raises(StreamdetError, match="two or more folds"):
        GcForest.fit(x, y & (folds == 0), folds, SMALL)
