from dataclasses import replace

import numpy as np
import onnx
import pytest
from scipy.signal import resample_poly

from streamdet.detection.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.recordings import open_recording
from streamdet.scorers.bundle import Bundle, load_bundle
from tests.scorers.cascade.test_scorer import LAYOUT, pd, scene
from tests.signals import noise, tone

ONE_POL = replace(LAYOUT, pols=("HH",))


def scores(layout, samples, **options):
    return Detector(layout, "graph", tracking=False, **options).push(samples).score


def test_the_shipped_encoder_has_the_papers_sizes_and_never_saw_dwell_40():
    bundle = load_bundle("graph")
    assert not any("40" in dwell for dwell in bundle.manifest["training"]["dwells"])
    weights = onnx.load_from_string(bundle.graphs["mfen.onnx"]).graph.initializer
    assert {(64, 1, 3, 3), (128, 64, 3, 3), (256, 384)} <= {tuple(each.dims) for each in weights}


def test_any_subset_of_polarizations_serves_and_dead_ones_do_not_count():
    samples = scene(seconds=6)
    assert pd(scores(LAYOUT, samples), spill=2) > 0.8
    alone = scores(LAYOUT, samples, pol="VV")
    assert pd(alone, spill=2) > 0.8
    samples[:, :3] = 0
    np.testing.assert_allclose(scores(LAYOUT, samples), alone, atol=1e-4)


def test_a_longer_observation_averages_the_windows_in_it():
    samples = scene(ONE_POL, seconds=4)
    short, long = (scores(ONE_POL, samples, observation=seconds) for seconds in (0.512, 1.024))
    np.testing.assert_allclose(long[-1], short[-9:].mean(axis=0), atol=1e-5)


def test_a_score_forgets_an_echo_once_it_has_left_the_observation():
    samples = noise(0, 64 * 260, 1, 14)
    echoed = samples.copy()
    echoed[64 * 244 : 64 * 250, 0, 6] += 3 * tone(62.5, 64 * 6)
    change = abs(scores(ONE_POL, echoed) - scores(ONE_POL, samples))[:, 6]
    assert change[-4] > 0.1  # its window starts with the echo's last hop
    assert change[-3:].max() < 0.02  # the offset estimate has a longer memory


def test_no_speed_is_blind():
    for doppler_hz in (3, 124, 126, 250, -251, 375, 499):
        samples = noise(1, 3200, 1, 14)
        samples[:, 0, 6] += 0.7 * tone(doppler_hz, len(samples))
        assert pd(scores(ONE_POL, samples)) > 0.9, doppler_hz


def test_tiles_and_threads_change_nothing():
    layout = replace(LAYOUT, cells=17)
    samples = noise(2, 2560, 4, 17)
    np.testing.assert_allclose(
        scores(layout, samples, threads=3), scores(layout, samples), atol=1e-5
    )


def test_one_cell_gives_finite_scores_without_ties():
    score = scores(replace(ONE_POL, cells=1), noise(3, 6000, 1, 1))
    assert np.isfinite(score).all()
    assert len(np.unique(score)) == score.size > 0


def test_a_short_observation_and_other_maps_are_refused():
    with pytest.raises(StreamdetError, match=r"0\.512 s or more"):
        Detector(LAYOUT, "graph", observation=0.256)
    with pytest.raises(StreamdetError, match="other maps"):
        Detector(LAYOUT, Bundle.of(kind="graph", features={"rows": 64}, graphs={}))


def test_the_real_target_is_found_at_any_prf(composites):
    samples = open_recording(composites / "target40.cdf").read()[:, :1]
    score = scores(ONE_POL, samples)
    assert pd(score) >= 0.72
    samples, native = samples[:65536], pd(score[: -65536 // 64])
    for up, down in ((1, 2), (5, 1)):
        layout = replace(ONE_POL, prf_hz=1000.0 * up / down)
        resampled = resample_poly(samples, up, down, padtype="mean")
        assert pd(scores(layout, resampled)) >= native - 0.05
