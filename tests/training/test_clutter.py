from dataclasses import replace

import numpy as np
import pytest

from streamdet.recordings import Recording
from streamdet.training.clutter import MAX_SHIFT_HZ, balance, clutter_scenes, stretch
from streamdet.training.scenes import CLUTTER, IPIX_LAYOUT, TARGET
from tests.signals import noise
from tests.training.dwells import samples_of


def scenes_of(samples, count, spacing_m=15.0, **options):
    layout = replace(IPIX_LAYOUT, cells=samples.shape[2], spacing_m=spacing_m)
    record = Recording.of(samples, layout)
    return clutter_scenes(lambda: record, count, seed=1, seconds=4, **options)


def test_balance_undoes_a_receiver_and_leaves_a_dead_channel_dead():
    clean = noise(0, 20_000, 1, 3)
    received = (1.2 * clean.real + 0.1 * clean.imag + 137) + 1j * (clean.imag + np.arange(130, 133))
    fixed = balance(np.concatenate([received, np.full_like(received, 137)], 1).astype("c8"))
    assert np.abs(fixed[:, :1] - clean).max() < 0.1
    assert not fixed[:, 1].any()


def test_a_doppler_shift_does_not_turn_the_offset_into_a_target():
    for scene in scenes_of(noise(0, 30_000, 1, 1) + (137 + 137j), 6, targets=False):
        power = np.abs(np.fft.fft(samples_of(scene), axis=0)) ** 2
        assert power.max() < 25 * power.mean()
        assert (scene.labels(np.array([2000]), 512) == CLUTTER).all()


@pytest.mark.parametrize("pulses", [2500, 6400])
def test_a_stretch_scales_the_dopplers_and_leaves_no_band_empty(pulses):
    line = noise(0, 4000, 1, 1) + 3 * np.exp(2j * np.pi * 0.2 * np.arange(4000))[:, None, None]
    power = np.abs(np.fft.fft(stretch(line, pulses)[:, 0, 0], norm="ortho")) ** 2
    assert power.argmax() == 800
    assert np.median(power.reshape(10, -1), axis=1) == pytest.approx(np.median(power), rel=0.3)


def test_the_clutter_line_moves_to_both_sides(monkeypatch):
    monkeypatch.setattr("streamdet.training.clutter.STRETCHED_SHARE", 0)
    line = noise(0, 30_000, 1, 1) + 3 * np.exp(2j * np.pi * 0.2 * np.arange(30_000))[:, None, None]
    peaks_hz = [
        np.fft.fftfreq(4000, 1e-3)[np.abs(np.fft.fft(samples_of(scene)[:, 0, 0])).argmax()]
        for scene in scenes_of(line.astype("c8"), 16, targets=False)
    ]
    assert min(peaks_hz) < 0 < max(peaks_hz)
    assert np.abs(np.abs(peaks_hz) - 200).max() <= MAX_SHIFT_HZ + 1
    assert len(set(np.round(peaks_hz))) > 8


@pytest.mark.parametrize("cells", [1, 14])
def test_scenes_keep_to_their_part_of_the_record(cells):
    samples = noise(0, 20_000, 1, cells)
    samples[16_000:] *= 1000
    for scene in scenes_of(samples, 4, part=(0, 0.8), targets=False):
        assert np.abs(samples_of(scene)).max() < 20
    for scene in scenes_of(samples, 2, part=(0.8, 1), targets=False):
        assert np.abs(samples_of(scene)).mean(axis=0).min() > 500


def test_one_cell_becomes_fourteen_unrelated_ones_with_a_target():
    (scene,) = scenes_of(noise(0, 60_000, 1, 1), 1)
    samples, labels = samples_of(scene)[:, 0], scene.labels(np.array([2256]), 512)[0]
    assert samples.shape == (4000, 14)
    assert (labels == TARGET).any()
    assert np.abs(np.triu(np.corrcoef(samples[:, labels == CLUTTER].T), 1)).max() < 0.1
    assert np.array_equal(samples, samples_of(scene)[:, 0])


def test_a_wide_recording_is_cut_to_the_range_that_references_need():
    (scene,) = scenes_of(noise(0, 5000, 1, 300), 1, spacing_m=2.5)
    assert samples_of(scene).shape[2] == scene.layout.cells == 84
