from dataclasses import replace

import numpy as np
import onnx
import pytest
from scipy.signal import resample_poly

from streamdet.detection.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.scorers.bundle import Bundle, load_bundle

LAYOUT = Layout(1000.0, 14, POLARIZATIONS, spacing_m=15.0, carrier_hz=9.39e9)


def pd(score, spill=0):
    """Of cell 7, at the threshold that 1e-2 of the other cells' scores pass."""
    clutter = np.delete(score, range(6 - spill, 7 + spill), axis=1)
    return np.mean(score[:, 6] > np.quantile(clutter, 0.99))


def scene(layout=LAYOUT, seconds=9, **target):
    target = Target.in_cell(7, layout, **{"scr_db": 5.0, "fade_db": 0.0, **target})
    return simulate(Sea(), [target], layout, seconds, seed=4).read()


def test_the_shipped_forests_are_full_size_and_never_saw_dwell_40():
    bundle = load_bundle("cascade")
    assert sorted(bundle.features["observation_s"].values()) == [0.512, 1.024, 2.048, 4.096]
    assert "ipix-40" not in bundle.manifest["training"]["dwells"]
    for graph in bundle.graphs.values():
        fields = [
            field for node in onnx.load_from_string(graph).graph.node for field in node.attribute
        ]
        trees = [len(field.ints) for field in fields if field.name == "tree_roots"]
        assert len(trees) >= 5 + 2 * 3
        assert min(trees) >= 50


@pytest.mark.parametrize("observation_s", [0.256, 0.512, 1.024, 2.048, 4.096])
def test_it_finds_a_simulated_target_in_every_window(observation_s):
    score = Detector(LAYOUT, "cascade", observation=observation_s).push(scene()).score
    assert pd(score, spill=2) > 0.8


def test_one_polarization_is_enough_and_dead_ones_do_not_count():
    samples = scene(pol_gain_db=(-60, -60, -60, 0))
    assert pd(Detector(LAYOUT, "cascade").push(samples).score, spill=2) > 0.8
    alone = Detector(LAYOUT, "cascade", pol="VV").push(samples).score
    samples[:, :3] = 0
    np.testing.assert_allclose(Detector(LAYOUT, "cascade").push(samples).score, alone, atol=1e-4)


@pytest.mark.parametrize("cells", [1, 2, 7])
def test_few_cells_give_finite_scores_without_ties(cells):
    layout = replace(LAYOUT, cells=cells, pols=("HH",))
    score = Detector(layout, "cascade").push(simulate(Sea(), [], layout, 6, 0).read()).score
    assert np.isfinite(score).all()
    assert len(np.unique(score)) > 0.98 * score.size


def test_damaged_feature_settings_are_named():
    bundle = Bundle.of(kind="cascade", features={"map": {"colour": 1}}, graphs={})
    with pytest.raises(StreamdetError, match="colour"):
        Detector(LAYOUT, bundle)


def test_the_real_target_is_found_at_any_prf(composites):
    samples = open_recording(composites / "target40.cdf").read()[:, :1]
    samples = samples - samples.mean(axis=0, dtype=complex).astype(np.complex64)

    def pd_at(prf_hz):
        resampled = resample_poly(samples, prf_hz // 100, 10).astype(np.complex64)
        layout = replace(LAYOUT, prf_hz=prf_hz, pols=("HH",))
        return pd(Detector(layout, "cascade").push(resampled).score)

    native = pd_at(1000)
    assert native >= 0.70
    assert pd_at(500) > native - 0.05
    assert pd_at(2500) > native - 0.05
