import numpy as np
from scipy.spatial import ConvexHull

from streamdet.evaluation.hull import HullDetector, _costliest_vertices


def test_the_set_share_of_clutter_ends_outside_and_outliers_go_first():
    rng = np.random.default_rng(0)
    clutter = rng.normal(size=(2000, 3)) * [1, 100, 0.01]
    clutter[:5] *= 30
    score = HullDetector(clutter, 0.02, rng).score(clutter)
    assert 30 <= np.count_nonzero(score > 1e-4) <= 40
    assert score[:5].min() > 0.5


def test_vertices_are_ranked_as_by_removing_each_from_all_the_points():
    points = np.random.default_rng(1).normal(size=(200, 3))
    vertices = ConvexHull(points).vertices
    left = [ConvexHull(np.delete(points, vertex, axis=0)).volume for vertex in vertices]
    assert np.array_equal(_costliest_vertices(points), vertices[np.argsort(left)])


def test_tied_and_constant_features_are_no_trouble():
    rng = np.random.default_rng(2)
    clutter = np.c_[rng.integers(3, size=(500, 2)), np.ones(500)]
    inside, outside = HullDetector(clutter, 0.01, rng).score(np.array([[1, 1, 1], [9, 1, 1]]))
    assert inside < 0 < outside
