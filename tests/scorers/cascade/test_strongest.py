import numpy as np
import pytest

from streamdet import Layout
from streamdet.frontend.references import References
from streamdet.scorers.cascade.strongest import mean_power, strongest_points
from tests.scorers.cascade import naive_features as naive_six

pytestmark = pytest.mark.kernels

BINS = 64


def run(maps, table, count=2, dead=(), past=None):
    cells = len(maps)
    maps, power = maps.astype(np.float32)[:, None].copy(), np.empty((cells, 1), np.float32)
    mean_power(maps, power)
    power[list(dead)] = 0
    past = past or (np.zeros((cells, 1, 2, BINS)), np.zeros((cells, 1), np.int64))
    points, ridge = np.zeros((cells, 1, count, 8), np.int16), np.zeros((cells, 1), np.float32)
    strongest_points(maps, power, table, past, (0, cells), points, ridge)
    return points[:, 0], ridge[:, 0]


@pytest.mark.parametrize(("count", "scale"), [(1, 1e-20), (2, 1.0), (5, 1e20)])
def test_equals_the_definition_at_any_scale(count, scale):
    maps = scale * np.random.default_rng(count).exponential(size=(14, BINS, 8))
    table = References(Layout(1000.0, 14)).table
    points, ridge = run(maps, table, count, dead=[4])
    for cell in set(range(14)) - {4}:
        z = naive_six.normalised(
            maps, cell, [other for other in table[cell] if other not in (4, -1)]
        )
        np.testing.assert_array_equal(points[cell], naive_six.strongest(z, count))
        assert ridge[cell] == pytest.approx(z.max(axis=0).mean(), rel=1e-3)


def test_a_strong_target_among_the_references_does_not_mask_a_weak_one():
    maps = np.random.default_rng(0).exponential(size=(14, BINS, 8))
    maps[6, 20] += 100
    maps[11:13, 20] += 1e4
    points, _ = run(maps, References(Layout(1000.0, 14)).table)
    assert (points[6, 0] == 20).all()


def test_a_lone_cell_is_normalised_by_its_own_past():
    hops = (
        np.random.default_rng(0).exponential(size=(30, BINS, 8)) * np.arange(1, BINS + 1)[:, None]
    )
    past = np.zeros((1, 1, 2, BINS)), np.zeros((1, 1), np.int64)
    for hop in hops:
        points, _ = run(hop[None], np.empty((1, 0), np.int32), past=past)
    expected = naive_six.strongest(naive_six.normalised_by_past(hops), 2)
    np.testing.assert_array_equal(points[0], expected)
