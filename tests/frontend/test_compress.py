import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation

from streamdet import Detector, Layout, StreamdetError
from streamdet.frontend.blanking import blank_dechirped, blank_echoes
from streamdet.frontend.compress import Compressor
from tests.frontend.chirps import boat
from tools.figures.chirps import SAMPLES, fields, noise, raw

seeds = st.integers(0, 2**31)
waveforms = pytest.mark.parametrize("waveform", ["fmcw", "lfm"])


def layout_of(waveform, sign=1, /, **changed):
    return Layout(1000.0, SAMPLES[waveform], **fields(waveform, sign) | changed)


def compressed(waveform, samples):
    """The ranges, and the cells [pulse, cell]."""
    compress = Compressor(layout_of(waveform))
    ranges = [compress.layout.range_m(index) for index in range(compress.layout.cells)]
    return np.array(ranges), compress(samples[:, None])[:, 0]


def with_bursts(seed, pulses):
    x = noise((pulses, 96), seed)
    return np.where(np.random.default_rng(seed).random(x.shape) < 0.01, 30 * x, x) + 2


@pytest.mark.kernels
@given(seeds)
def test_blanking_dechirped_samples_equals_its_twin(seed):
    chirps, window = with_bursts(seed, 6), np.hamming(80).astype("f4")
    blank_dechirped(chirps, 12.0, window, out := np.empty((6, 80), "c8"))
    for x, found in zip(chirps[:, :80], out, strict=True):
        power = abs(x - np.average(x, weights=window)) ** 2
        level = np.sort(power.reshape(16, 5).mean(axis=1))[8]
        kept = window * ~binary_dilation(power > 12 * level, iterations=2)
        np.testing.assert_allclose(
            found, kept * (x - np.average(x, weights=kept)).conj(), atol=1e-3
        )


@pytest.mark.kernels
@given(seeds)
def test_blanking_echoes_equals_its_twin(seed):
    pulses, mean, last = with_bursts(seed, 50), 0, 0
    blank_echoes(pulses, np.zeros((2, 96), "f4"), 0, out := np.empty_like(pulses))
    for seen, x in enumerate(pulses):
        limit, last = 16 * np.maximum(mean, last) if seen >= 32 else np.inf, abs(x) ** 2
        mean = mean + (np.minimum(last, limit) - mean) / min(seen + 1, 32)
        assert np.array_equal(out[seen], x * ~binary_dilation(last > limit, iterations=2))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("form", ["fmcw", "fmcw-real", "lfm"])
def test_a_boat_is_one_track_at_its_range_and_closing(form, sign):
    waveform = form.removesuffix("-real")
    samples = boat(waveform, sign=sign)
    detector = Detector(layout_of(waveform, sign, waveform=form))
    detector.push(samples.real if form == "fmcw-real" else samples)
    (track,) = {t.id: t for t in detector.take_tracks(end=True) if t.was_confirmed}.values()
    assert detector.layout.range_m(track.index) == pytest.approx(607, abs=7)
    assert track.velocity_mps(detector.layout) == pytest.approx(2, abs=0.1)


@waveforms
@pytest.mark.parametrize("range_m", [600.0, 604.0, 607.5])
def test_it_loses_little_to_ideal_compression_and_has_low_sidelobes(waveform, range_m):
    ranges, (echo,) = compressed(waveform, raw(waveform, np.array([[1j]]), [range_m]))
    ideal = np.sinc((np.arange(0, 900, 15) - range_m) / 15).max()
    _, floor = compressed(waveform, noise((2000, SAMPLES[waveform])))
    gain = abs(echo) ** 2 / np.mean(abs(floor) ** 2)
    assert 10 * np.log10(gain.max() / ideal**2) > -1.5
    assert gain[abs(ranges - range_m) > 35].max() < gain.max() * 10 ** (-33 / 10)


@waveforms
def test_another_radars_bursts_and_bad_samples_do_not_raise_the_floor(waveform):
    clean, rng = boat(waveform, 2), np.random.default_rng(0)
    hit = clean.copy()
    for pulse in range(40, len(hit), 3):
        hit[pulse, rng.integers(100) :][:8] += 300 * np.exp(1j * np.arange(8) ** 2)
    hit[50::100, 7] = np.nan
    before, after = (np.mean(abs(compressed(waveform, x)[1][:, :25]) ** 2) for x in (clean, hit))
    assert after < 1.3 * before


@waveforms
def test_blocks_do_not_matter(waveform):
    samples, compress = boat(waveform, 1)[:, None], Compressor(layout_of(waveform))
    parts = [compress(part) for part in np.array_split(samples, 77)]
    np.testing.assert_allclose(
        np.concatenate(parts)[:, 0], compressed(waveform, samples[:, 0])[1], atol=1e-4
    )


@pytest.mark.parametrize(
    ("waveform", "changed", "cause"),
    [
        ("fmcw", {"bandwidth_hz": None}, "needs the chirp's bandwidth"),
        ("fmcw", {"waveform": None}, "not its waveform"),
        ("fmcw", {"bandwidth_hz": 4e9}, "under the least"),
        ("fmcw", {"chirp_time_s": 500.0}, "chirp time in seconds"),
        ("lfm", {"sample_rate_hz": None}, "needs the chirp time and the sample rate"),
        ("lfm", {"sample_rate_hz": 5e6}, "cannot hold a chirp"),
        ("lfm", {"chirp_time_s": 20e-6}, "after its chirp"),
    ],
)
def test_an_impossible_chirp_is_named(waveform, changed, cause):
    with pytest.raises(StreamdetError, match=cause):
        Compressor(layout_of(waveform, **changed))
