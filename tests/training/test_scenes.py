import pickle
from dataclasses import replace

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.pulses import Block
from streamdet.recordings import Recording, Truth
from streamdet.recordings.dwells import DWELLS
from streamdet.recordings.truth import TargetPath
from streamdet.training.scenes import (
    IPIX_LAYOUT,
    TARGET,
    dwell_scene,
    identity,
    same_dwell,
    simulated_scenes,
)
from tests.training.dwells import labelled, recording, samples_of


def test_simulated_scenes_are_seeded_distinct_and_hold_no_samples():
    first, second = simulated_scenes(2, seed=3, seconds=2)
    samples = samples_of(first)
    assert len(pickle.dumps(first)) < 2000
    assert np.array_equal(samples, samples_of(pickle.loads(pickle.dumps(first))))
    assert not np.array_equal(samples, samples_of(second))
    assert (first.labels(np.array([1256]), 512) == TARGET).any()


def test_an_excerpt_renumbers_its_pulses_and_keeps_its_labels():
    whole = recording(seconds=40)
    late = Truth((TargetPath(3, first_pulse=20_000),))
    part = dwell_scene(lambda: whole, late).excerpt(10_000, 39_000).excerpt(5_000, 20_000)
    blocks = list(part.blocks())
    assert (blocks[0].first_pulse, blocks[-1].end_pulse) == (0, 15_000)
    assert np.array_equal(samples_of(part), whole.read()[15_000:30_000])
    assert part.labels(np.array([4_000, 6_000]), 512)[:, 2].tolist() == [0, 1]


def test_a_recorded_stream_keeps_its_gaps_and_all_its_pulses():
    samples = recording(seconds=1).read()
    blocks = [Block(IPIX_LAYOUT, samples, at) for at in (70_000, 75_000)]
    stream = Recording("stream", IPIX_LAYOUT, 2000, lambda: iter(blocks))
    scene = dwell_scene(lambda: stream, Truth())
    assert [(b.first_pulse, b.end_pulse) for b in scene.blocks()] == [(0, 1000), (5000, 6000)]


def test_polarizations_can_be_picked():
    scene = labelled(seconds=6, pols=("HH", "HV", "VV")).scene()
    assert np.array_equal(samples_of(scene.with_pols(["VV"])), samples_of(scene)[:, 2:])
    with pytest.raises(StreamdetError, match="not VH"):
        scene.with_pols(["VH"])


def test_identity_follows_the_samples_and_not_the_name():
    one, other = recording(1, seconds=2), recording(2, seconds=2)
    assert same_dwell(identity(one), identity(replace(one, name="moved@home")))
    assert not same_dwell(identity(one), identity(replace(other, name=one.name)))
    assert identity(replace(one, dwell=DWELLS[54])) == "ipix-54"
