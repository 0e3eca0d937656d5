import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.scorers.cascade.amplitude import amplitude_statistics
from tests.scorers.cascade import naive_features as naive_six

pytestmark = pytest.mark.kernels


def statistics(x):
    out = np.empty((1, 1, 4), np.float32)
    amplitude_statistics(x.astype(np.complex64)[None, None], out[..., 0], out[..., 1])
    return out[0, 0, :2]


@given(pulses=st.integers(100, 4096), exponent=st.integers(-9, 9))
def test_equals_the_definition(pulses, exponent):
    rng = np.random.default_rng(pulses)
    x = rng.standard_normal(2 * pulses).view(complex) * rng.gamma(0.5, 10.0**exponent, pulses)
    np.testing.assert_allclose(statistics(x), naive_six.amplitude_statistics(x), rtol=1e-3)


@pytest.mark.parametrize("level", [0, 3 + 4j])
def test_a_flat_window_has_no_entropy(level):
    np.testing.assert_allclose(statistics(np.full(512, level)), [abs(level), 0], atol=1e-5)


def test_two_equally_likely_levels_are_one_bit():
    np.testing.assert_allclose(statistics(np.tile([1, 3j], 256)), [2, 1], rtol=1e-5)
