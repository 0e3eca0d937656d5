import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.scorers.cascade.doppler import doppler_statistics
from tests.scorers.cascade import naive_features as naive_six

pytestmark = pytest.mark.kernels


def statistics(x, rate_hz):
    out = np.empty((1, 1, 4), np.float32)
    doppler_statistics(x.astype(np.complex64)[None, None], rate_hz, out[..., 0], out[..., 1])
    return out[0, 0, :2]


@given(
    pulses=st.sampled_from([256, 315, 512, 1024, 2048, 4096]),
    rate_hz=st.sampled_from([501.0, 1001.0, 1237.0]),
    cycles_per_pulse=st.floats(-0.5, 0.5),
)
def test_equals_the_definition_wherever_the_peak_is(pulses, rate_hz, cycles_per_pulse):
    x = np.random.default_rng(pulses).standard_normal(2 * pulses).view(complex)
    x += np.exp(2j * np.pi * cycles_per_pulse * np.arange(pulses))
    expected = naive_six.doppler_statistics(x, rate_hz)
    np.testing.assert_allclose(statistics(x, rate_hz), expected, rtol=1e-4)


def test_an_impulse_has_no_peak_and_full_entropy():
    np.testing.assert_allclose(statistics(np.eye(512)[7], 1000), [1, 9], rtol=1e-4)
