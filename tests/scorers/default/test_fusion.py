import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.scorers.default.fusion import fuse


@pytest.mark.kernels
@given(st.integers(0, 999), st.integers(1, 4))
def test_the_fused_score_equals_its_twin(seed, pols):
    rng = np.random.default_rng(seed)
    excess, reference = (rng.normal(size=(30, pols, bins)).astype("f4") for bins in (40, 80))
    peaks, live = rng.uniform(0, 4, (30, pols)).astype("f4"), rng.random((30, pols)) < 0.7
    live[:, 0], noise = True, np.exp(rng.uniform(-4, 1, (30, pols)))
    screened, network = rng.normal(0, 3, (2, 30)).astype("f4")
    ridge, cells = rng.integers(0, 40, 30), np.flatnonzero(rng.random(30) < 0.6)
    looked = np.where(rng.random(30) < 0.5, ridge, rng.integers(0, 40, 30))
    expected, sea = np.array([network, network]), np.minimum(peaks, np.log(noise) + 3.7)
    for cell in cells:
        near = np.ix_(live[cell], np.arange(looked[cell] - 4, looked[cell] + 4) % 40)
        levels = excess[cell] + reference[cell, :, :40] - sea[cell, :, None]
        doubt = np.clip(1 - 2 * levels[near].flat[excess[cell][near].argmax()], 0, 3)
        floor = -np.inf if looked[cell] == ridge[cell] else screened[cell]
        own = 0.85 * network[cell] + 0.15 * screened[cell] - doubt
        expected[:, cell] = np.maximum([own, own + 1], floor)
    plain = fuse(cells, screened, (looked, ridge), (excess, reference, peaks, noise), live, network)
    np.testing.assert_allclose([plain, network], expected, atol=1e-5)
