import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings.simulator import Receiver, Sea, Target, add_targets, simulate

LAYOUT = Layout(1000, 14, ("HH",))
IDEAL = Sea(receiver=Receiver.ideal())
SILENT = replace(IDEAL, cnr_db=-100)
GAUSSIAN = replace(
    IDEAL, cnr_db=50, swell_db=0, texture_db=0, orbital_mps=0, eddy_mps=0, whitecap_share=0,
    burst_share=0,
)  # fmt: skip


def draw(sea, targets=(), layout=LAYOUT, seconds=30, seed=0):
    return simulate(sea, targets, layout, seconds, seed).read()


def power_db(samples):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2, axis=0, dtype=float))


def centroid_and_width(samples, prf_hz):
    hz, density = welch(samples, prf_hz, nperseg=1024, return_onesided=False, detrend=False, axis=0)
    weights = density.reshape(len(hz), -1).mean(axis=1)
    centroid = np.average(hz, weights=weights)
    return centroid, np.sqrt(np.average((hz - centroid) ** 2, weights=weights))


def test_a_seed_fixes_the_scene_and_a_longer_one_starts_the_same():
    short = draw(Sea(), [Target()], seconds=9)
    assert np.array_equal(draw(Sea(), [Target()], seconds=20)[:9000], short)
    assert not np.array_equal(draw(Sea(), [Target()], seconds=9, seed=1), short)


def test_the_noise_is_white_gaussian_and_of_power_one():
    samples = draw(SILENT, seconds=70)
    power = np.abs(samples) ** 2
    assert power.mean() == pytest.approx(1, abs=0.01)
    assert (power > -np.log(1e-3)).mean() == pytest.approx(1e-3, rel=0.2)
    assert abs(np.mean(samples[1:] * samples[:-1].conj())) < 0.01
    assert np.abs(samples.mean(axis=0)).max() < 0.015


@pytest.mark.parametrize(("prf_hz", "carrier_hz"), [(500, 9.39e9), (1000, 9.39e9), (4000, 3e9)])
def test_speeds_become_doppler_at_any_prf_and_carrier(prf_hz, carrier_hz):
    layout = Layout(prf_hz, 8, carrier_hz=carrier_hz)
    samples = draw(replace(GAUSSIAN, drift_mps=-1.5, width_mps=0.5, skew=0.4), layout=layout)
    centroid, width = map(layout.velocity_mps, centroid_and_width(samples, prf_hz))
    assert centroid == pytest.approx(-1.5, abs=0.04)
    assert width == pytest.approx(0.5, rel=0.12)
    assert power_db(samples).mean() == pytest.approx(50, abs=0.3)


def test_each_polarization_has_its_power_and_hh_is_spikiest():
    samples = draw(IDEAL, layout=Layout(500, 14, POLARIZATIONS), seconds=200)
    expected = 10 * np.log10(1 + 10 ** (np.array([18, 10, 10, 20]) / 10))
    np.testing.assert_allclose(power_db(samples).mean(axis=1), expected, atol=0.6)
    spikiness = (np.abs(samples) ** 4).mean(axis=(0, 2)) / 10 ** (expected / 5)
    assert spikiness[0] > spikiness[3] > 4


def test_neighbours_are_correlated_within_the_resolution():
    correlation = np.abs(np.corrcoef(draw(GAUSSIAN)[:, 0].T))
    assert correlation[5, 6] > 0.5
    assert correlation[5, 11] < 0.1


def test_an_edge_in_the_clutter():
    profile = power_db(draw(replace(GAUSSIAN, edge_db=10)))[0]
    assert profile[7:].mean() - profile[:7].mean() == pytest.approx(10, abs=0.5)


def test_the_receiver_has_offsets_imbalance_and_rails():
    samples = draw(Sea(cnr_db=-100, receiver=Receiver(noise_counts=5, cell_offset_counts=1)))[:, 0]
    means = samples.mean(axis=0, dtype=complex)
    assert means.mean() == pytest.approx(137.3 + 136.4j, abs=1)
    assert 0.5 < means.real.std() < 1.6
    skew = np.corrcoef(samples[:, 0].real, samples[:, 0].imag)[0, 1]
    assert np.degrees(np.arcsin(skew)) == pytest.approx(-5, abs=1)
    assert np.array_equal(np.unique(draw(Sea(cnr_db=40), seconds=5).real), np.arange(255))


def test_a_target_has_its_power_and_lights_only_labelled_cells():
    recording = simulate(IDEAL, [Target.in_cell(7, LAYOUT, scr_db=3, fade_s=0.5)], LAYOUT, 120)
    echo = recording.read() - draw(IDEAL, seconds=120)
    assert power_db(echo[:, 0, 6]) == pytest.approx(21, abs=1)
    labels = recording.truth.labels([512], 512, 14)[0]
    assert np.array_equal(np.abs(echo).max(axis=0)[0] > 1e-3, labels != 0)
    assert labels[6] == 1


def test_an_approaching_target_has_positive_doppler_and_crosses_cells():
    target = Target.in_cell(12, LAYOUT, scr_db=40, speed_mps=5).steadied()
    recording = simulate(SILENT, [target], LAYOUT, 30)
    samples = recording.read()
    assert LAYOUT.working_wavelength_m / 2 * centroid_and_width(samples, 1000)[0] == pytest.approx(
        5, abs=0.03
    )
    for end in (3200, 15_200, 27_200):
        primary = recording.truth.labels([end], 400, 14).argmax()
        assert power_db(samples[end - 400 : end]).argmax() == primary == 11 - end // 3000


def test_the_same_target_is_drawn_at_another_prf():
    slow, fast = (
        draw(SILENT, [Target(scr_db=60)], Layout(prf, 14), 10)[:, 0, 6] for prf in (1000, 3000)
    )
    assert np.abs(slow - fast[::3]).mean() < 0.05 * np.abs(slow).mean()


def test_targets_added_to_a_recording_get_its_imbalance_and_spare_dead_channels():
    layout = Layout(1000, 3, ("HH", "VV"))
    clutter = draw(Sea(cnr_db=-100, receiver=Receiver(noise_counts=4)), layout=layout, seconds=20)
    clutter[:, 1] = 137 + 137j
    tone = Target(offset_m=15, scr_db=10, speed_mps=0.2, spill_m=0).steadied()
    samples, truth = add_targets(clutter, layout, [tone], np.random.default_rng(0))
    echo = (samples - clutter)[:, 0, 1]
    assert np.array_equal(samples[:, 1], clutter[:, 1])
    assert echo.var() / clutter[:, 0, 1].var() == pytest.approx(10, rel=0.05)
    assert np.corrcoef(echo.real, echo.imag)[0, 1] == pytest.approx(
        np.sin(np.radians(-5)), abs=0.02
    )
    assert truth.labels([512], 512, 3)[0, 1] == 1


@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(250, 5000), st.floats(1, 60))
def test_any_random_scene_is_finite_and_alive(seed, cells, prf_hz, spacing_m):
    rng, layout = np.random.default_rng(seed), Layout(prf_hz, cells, ("HV",), spacing_m=spacing_m)
    samples = draw(Sea.random(rng), [Target.random(rng, layout, seconds=1)], layout, 1, seed)
    assert samples.shape == (round(prf_hz), 1, cells)
    assert np.isfinite(samples).all()
    assert (samples.std(axis=0) > 0).all()


def test_memory_does_not_grow_with_length():
    def peak_bytes(seconds):
        tracemalloc.start()
        for _ in simulate(Sea(), [Target()], Layout(250, 14), seconds).blocks():
            pass
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(200) * 1.2 > peak_bytes(2000)
