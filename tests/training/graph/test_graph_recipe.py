from dataclasses import replace

import numpy as np
import pytest

from streamdet.detection.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.training.graph import fit
from streamdet.training.graph.examples import scene_examples
from streamdet.training.scenes import IPIX_LAYOUT, simulated_scenes

LAYOUTS = (IPIX_LAYOUT, replace(IPIX_LAYOUT, prf_hz=500.0, pols=("HH", "VV")))


def test_examples_stay_within_their_share_of_memory():
    for scene in simulated_scenes(2, seed=1, seconds=12, layouts=LAYOUTS):
        examples = scene_examples(scene, channels=300, seed=0)
        assert 200 < len(examples.channels) == examples.live.sum() < 380
        assert set(examples.labels) == {0, 1}


def test_the_recipe_is_seeded_and_its_bundle_runs():
    scenes = simulated_scenes(2, seed=1, seconds=4, layouts=LAYOUTS)
    first, again = (fit(scenes, observation_s=0.512, seed=3, effort=0.001) for _ in range(2))
    assert first.graphs == again.graphs
    samples = np.concatenate([block.samples for block in scenes[0].blocks()])
    decisions = Detector(IPIX_LAYOUT, first).push(samples)
    assert decisions.live.all()
    assert len(np.unique(decisions.score)) > 300


def test_scenes_without_a_target_are_refused():
    with pytest.raises(StreamdetError, match="no target window"):
        fit(simulated_scenes(1, seed=0, seconds=3, targets=False), observation_s=0.512, seed=0)
