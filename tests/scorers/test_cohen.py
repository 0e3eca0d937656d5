import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.scorers.cohen import CohenColumns, choi_williams, smoothed_wigner
from tests.scorers import naive_cohen
from tests.signals import noise

pytestmark = pytest.mark.kernels

KERNELS = {
    "wigner": smoothed_wigner(1, 128),
    "smoothed": smoothed_wigner(31, 64),
    "choi-williams": choi_williams(125, 128, 1.0),
}


@given(
    half_taps=st.integers(0, 20),
    lags=st.integers(1, 32),
    step=st.integers(1, 12),
    columns=st.integers(1, 20),
    stride=st.integers(1, 3),
)
def test_any_kernel_equals_the_definition(half_taps, lags, step, columns, stride):
    weights = np.random.default_rng(lags).random((2 * half_taps + 1, lags))
    cohen = CohenColumns(weights, 64, step, columns)
    samples = noise(step, 2, 2, (cohen.span + 5) * stride)[..., ::stride]
    expected = naive_cohen.newest_columns(samples, weights, 64, step, columns)
    np.testing.assert_allclose(cohen(samples), expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("start_hz", "rate_hz_per_s"), [(62.5, 0), (-125, 0), (-100, 300)])
def test_the_ridge_follows_tones_and_chirps(name, start_hz, rate_hz_per_s):
    cohen = CohenColumns(KERNELS[name], 256, step=8)
    t = np.arange(cohen.span) / 1000
    echo = np.exp(2j * np.pi * (start_hz * t + rate_hz_per_s * t**2 / 2)).astype("c8")
    ridge_hz = np.fft.fftfreq(256, 2 / 1000)[cohen(echo[None, None])[0, 0].argmax(axis=0)]
    expected_hz = start_hz + rate_hz_per_s * t[cohen.delay + 8 * np.arange(8)]
    np.testing.assert_allclose(ridge_hz, expected_hz, atol=1.0)


def test_choi_williams_keeps_power_and_suppresses_the_cross_term():
    t = np.arange(500) / 1000
    pair = (2 * np.cos(2 * np.pi * 62.5 * t)).astype("c8")[None, None]
    wigner, choi = (CohenColumns(KERNELS[k], 256, 1)(pair)[0, 0] for k in list(KERNELS)[::2])
    assert choi.mean() == pytest.approx(np.mean(abs(pair) ** 2), rel=0.01)
    assert abs(wigner[0]).max() > wigner[32].max()
    assert abs(choi[0]).max() < 0.1 * choi[32].max()


def test_too_few_samples_are_refused():
    cohen = CohenColumns(KERNELS["smoothed"], 128, 8)
    with pytest.raises(ValueError, match="samples"):
        cohen(noise(0, 1, 1, cohen.span - 1))
