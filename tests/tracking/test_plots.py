import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Layout
from streamdet.tracking.plots import PlotFinder, merge_spill
from tests.tracking import naive_plots

pytestmark = pytest.mark.kernels


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 15))
def test_the_kernel_matches_its_twin(seed, cells, spill_cells):
    rng = np.random.default_rng(seed)
    rarity, strength_db = rng.uniform(0, 5, (2, cells)).astype("f4")
    doppler_hz = rng.choice([-498, -10, 0, 20, 495], cells).astype("f4")
    inputs = (rarity, doppler_hz, strength_db, spill_cells, 25.0, 1000.0)
    np.testing.assert_allclose(merge_spill(*inputs), naive_plots.merge_spill(*inputs), atol=1e-4)


def test_equal_cells_make_one_plot_between_them():
    (plot,) = PlotFinder(Layout(1000, 4)).find(np.array([0, 5, 5, 0]), np.zeros(4), np.ones(4))
    assert plot.position == 1.5


def test_values_that_are_not_numbers_make_no_plot():
    odd = np.array([np.nan, 5, 5]), np.array([0, np.nan, 0]), np.array([1, 1, np.inf])
    assert PlotFinder(Layout(1000, 3)).find(*odd) == []
