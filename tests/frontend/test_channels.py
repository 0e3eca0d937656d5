import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.frontend.channels import any_pol, ripe_channels


@pytest.mark.kernels
@given(st.integers(0, 999), st.integers(1, 4))
def test_the_cells_that_can_be_scored_equal_their_twin(seed, pols):
    run, learned = np.random.default_rng(seed).integers(0, 9, (2, 20, pols))
    ripe = ripe_channels(run, 5, learned, 3)
    assert np.array_equal(ripe, np.minimum(run - 5, learned - 3) >= 0)
    assert np.array_equal(any_pol(ripe), ripe.any(axis=1))
