import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from streamdet.frontend.periodogram import Periodograms, hann
from tests.frontend.naive_front import periodogram
from tests.signals import noise

pytestmark = pytest.mark.kernels


@given(st.integers(0, 2**31), st.integers(16, 400), st.integers(1, 11))
def test_any_length_and_count_of_channels_equals_the_plain_sum(seed, pulses, cells):
    x, bins = noise(seed, cells, 1, pulses + 9), fft.next_fast_len(pulses)
    found = Periodograms(hann(pulses)[None], bins, log=False)(x, 9)
    np.testing.assert_allclose(found[:, :, 0], periodogram(x[..., 9:], bins), 1e-4, 1e-5)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_delayed_tapers_are_grouped_merged_and_logged(scale):
    x = noise(0, 5, 2, 90) * np.float32(scale)
    spectra = Periodograms(
        np.tile(hann(64), (3, 1)), 64, delays=(0, 7, 20), groups=(0, 0, 1), merged=2
    )
    each = [periodogram(x[..., at : at + 64], 64) for at in (3, 10, 23)]
    expected = (
        np.stack([np.maximum(*each[:2]), each[2]], axis=2).reshape(5, 2, 2, 32, 2).max(axis=4)
    )
    np.testing.assert_allclose(spectra(x, 3), np.log(expected), atol=1e-4)
