import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout
from streamdet.scorers.graph.maps import SPIKINESS, GraphMaps, fold_columns, fold_rows
from tests.scorers.graph import naive_maps
from tests.signals import follow, noise, tone

pytestmark = pytest.mark.kernels


def streamed(layout, samples):
    maps = GraphMaps(layout)
    front = FrontEnd(layout, maps.history_pulses)
    for _ in follow(front, samples.astype(np.complex64)):
        maps.advance(front)
    return maps, front


@given(st.integers(0, 99), st.integers(1, 80))
def test_fold_columns_equals_its_twin_and_shifts_the_image(seed, bins):
    rng = np.random.default_rng(seed)
    values = (rng.standard_normal((2, 1, bins, 6)) * 10 ** rng.uniform(-1, 7)).astype("f4")
    level, place = rng.uniform(0.1, 9, (2, 1, 20)), rng.integers(20, size=bins)
    gain, row = rng.random(bins, "f4"), rng.integers(32, size=bins)
    before = rng.integers(256, size=(2, 1, 32, 32), dtype="u1")
    images = before.copy()
    fold_columns(values, level, place, gain, row, images)
    np.testing.assert_array_equal(images[:, :, :26], before[:, :, 6:])
    expected = naive_maps.fold(values[1, 0], level[1, 0], place, gain, row)
    np.testing.assert_allclose(images[1, 0, 26:], expected, atol=0.501)


def test_the_newest_columns_equal_the_definitions():
    samples = noise(0, 1280, 2, 12) + 3 * tone(-170, 1280)[:, None, None]
    samples[:, 1, 5] += tone(60, 1280) * np.exp(1e-4j * np.arange(1280) ** 2)
    maps, front = streamed(Layout(1000.0, 12, ("HH", "VV")), samples)
    spectrum = front.spectrum
    levels = naive_maps.levels(spectrum.clutter[5, 1], spectrum.spread[5, 1], SPIKINESS)
    values = naive_maps.newest_maps(front.ring.latest(maps.history_pulses)[5, 1])
    for kind, (band_hz, stretch) in enumerate(((1000, 1), (500, 2), (500, 1))):
        doppler_hz = np.fft.fftfreq(len(values[kind])) * band_hz
        place = np.rint(doppler_hz * stretch * 0.256).astype(int)
        expected = naive_maps.fold(values[kind], levels[kind], place, *fold_rows(doppler_hz))
        np.testing.assert_allclose(maps.images()[5, 1, kind, 26:], expected, atol=0.6)


@pytest.mark.parametrize("prf_hz", [500.0, 1000.0, 1697.0, 5000.0])
@pytest.mark.parametrize(("doppler_hz", "row"), [(-43, 10), (43, 21), (-207, 21)])
def test_a_tone_is_a_line_in_its_row_at_any_prf(prf_hz, doppler_hz, row):
    layout = Layout(prf_hz, 10)
    samples = noise(1, layout.pulses(1.5), 1, 10)
    samples[:, 0, 4] += 4 * tone(doppler_hz, len(samples), prf_hz)
    images = streamed(layout, samples)[0].images()[:, 0]
    assert (images[4].argmax(axis=2) == row).mean() > 0.95
    assert images[4, :, :, row].min() > 1.3 * np.quantile(images[0], 0.999)


@pytest.mark.parametrize("prf_hz", [250.0, 500.0, 1000.0, 1697.0, 20_000.0])
def test_an_image_sees_only_the_observation(prf_hz):
    layout = Layout(prf_hz, 1)
    maps = GraphMaps(layout)
    # The oldest two columns were the newest of five hops ago, and `step` apart.
    step = round(layout.hop_pulses / 6)
    reach = 5 * layout.hop_pulses + maps.history_pulses - 4 * step
    assert maps.span_hops * layout.hop_pulses - 1 <= reach <= layout.pulses(0.512)


def test_images_do_not_depend_on_the_scale():
    layout, samples = Layout(1000.0, 10), noise(2, 1024, 1, 10)
    quiet, loud = (streamed(layout, samples * scale)[0].images() for scale in (1e-8, 1e8))
    np.testing.assert_allclose(quiet.astype(int), loud, atol=1)
    assert quiet.any()
