import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Layout
from streamdet.frontend.references import worst_sidelobes
from streamdet.tracking.plots import SIDELOBE, PlotFinder
from tests.tracking import naive_plots

pytestmark = pytest.mark.kernels


def find(*look):
    return PlotFinder(Layout(1000, len(look[0]))).find(tuple(np.float32(x) for x in look))


@given(st.integers(0, 999), st.integers(1, 80))
def test_the_kernel_matches_its_twin(seed, cells):
    rng, layout = np.random.default_rng(seed), Layout(1000, cells)
    rarity, strength_db = np.float32(rng.uniform(0, [[5], [55]], (2, cells)))
    doppler_hz = rng.choice([-498, -10, 0, 0, 4, 20, 497], cells)
    envelope_db = worst_sidelobes(layout) * 10 / np.log(10) - 6
    expected, sidelobes = naive_plots.gather(
        rarity, doppler_hz, strength_db, envelope_db, PlotFinder(layout).same_hz
    )
    plots = find(rarity, doppler_hz, strength_db)
    assert len(plots.rows) == len(expected)
    assert set(np.flatnonzero(plots.owner == SIDELOBE)) == sidelobes
    for index, (peak, body, members) in enumerate(expected):
        plot = plots.plot(index)
        assert set(np.flatnonzero(plots.owner == index)) == members
        assert (plot.strength_db, plot.near, plot.far) == (strength_db[peak], min(body), max(body))
        assert plot.first <= plot.position <= plot.last


def test_equal_cells_make_one_plot_between_them():
    assert find([0, 5, 5, 0], [0] * 4, [20] * 4).rows[:, 0].tolist() == [1.5]


def test_a_swimmer_beside_land_is_a_plot_of_its_own():
    plots = find([4, 0, 9, 9, 9, 0, 0, 0, 9], [12, *[0] * 8], [25, 0, 60, 52, 58, 5, 5, 5, 55])
    assert plots.plot(plots.owner[0]).position == 0
    assert plots.owner[0] not in plots.owner[2:]


def test_values_that_are_not_numbers_make_no_plot():
    assert not len(find([np.nan, 5, 5], [0, np.nan, 0], [1, 1, np.inf]).rows)
