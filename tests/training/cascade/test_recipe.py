import numpy as np
import pytest

from streamdet.detection.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.training.cascade import fit
from streamdet.training.scenes import IPIX_LAYOUT, dwell_scene, simulated_scenes


def dwell(seed, seconds):
    target = Target.in_cell(7, IPIX_LAYOUT, scr_db=8.0, fade_db=0.0)
    return simulate(Sea(), [target], IPIX_LAYOUT, seconds, seed)


def test_one_short_dwell_trains_the_windows_that_fit_in_its_blocks_of_time():
    scene = dwell_scene(lambda: dwell(0, 7.5), dwell(0, 7.5).truth)
    bundle = fit([scene], observation_s=0.512, seed=0, effort=0.05)
    windows = sorted(bundle.features["observation_s"].values())
    assert windows[:2] == [0.512, 1.024]
    assert 4.096 not in windows
    for observation_s in (0.512, 4.096):
        scores = Detector(IPIX_LAYOUT, bundle, observation=observation_s).push(dwell(1, 9).read())
        assert np.median(scores.score, axis=0).argmax() in (5, 6, 7)


def test_clutter_alone_is_refused():
    scenes = simulated_scenes(2, seed=0, seconds=3, targets=False)
    with pytest.raises(StreamdetError, match="needs targets"):
        fit(scenes, observation_s=0.512, seed=0, effort=0.05)
