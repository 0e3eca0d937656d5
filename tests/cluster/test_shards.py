from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.cluster.link import Reply
from streamdet.cluster.shards import ShardDetector, merge, plan_shards, sample_detector
from streamdet.detection.decisions import Decisions
from streamdet.detection.detector import Detector
from streamdet.detection.offline import detect_blocks
from streamdet.recordings.simulator import Sea, simulate
from streamdet.tracking.tracker import Tracker
from tests.cluster.rig import LAYOUT, crossing
from tests.service.rig import MODELS


def sharded(blocks, count, **options):
    """Decisions and track reports, with every shard's report sent through the link's format."""
    layout = blocks[0].layout
    shards = plan_shards(layout.cells, sample_detector(layout, options).halo_cells, count)
    assert len(shards) == count
    detectors = {s: ShardDetector(s, s.cut(blocks[0]).layout, options) for s in shards}
    tracker, rows, tracks = Tracker(layout, 0.512), [], []
    for block in blocks:
        replies = {s: Reply(d.push(s.cut(block)), {}, None, (), 0) for s, d in detectors.items()}
        whole, new = merge([(s, Reply.of(r.frames()).report) for s, r in replies.items()], tracker)
        rows.append(whole.decisions)
        tracks += new
    return Decisions.join(rows), tracks + tracker.end_all()


def assert_as_one_process(blocks, count, **options):
    steps = list(detect_blocks(blocks, Detector(blocks[0].layout, **options)))
    expected = Decisions.join([step.decisions for step in steps])
    found, tracks = sharded(blocks, count, **options)
    assert expected.detected.any()
    for name in (field.name for field in fields(Decisions)):
        np.testing.assert_allclose(
            getattr(found, name), getattr(expected, name), 1e-5, 1e-5, err_msg=name
        )
    whole = [track for step in steps for track in step.tracks]
    assert [(t.id, t.state, t.end_pulse) for t in tracks] == [
        (t.id, t.state, t.end_pulse) for t in whole
    ]
    return tracks


@given(st.integers(1, 5000), st.integers(1, 300), st.integers(1, 64))
def test_shards_cover_every_cell_once_with_a_halo(cells, halo, most):
    shards = plan_shards(cells, halo, most)
    assert (shards[0].first, shards[-1].stop) == (0, cells)
    assert len(shards) <= most
    for near, far in pairwise(shards):
        assert near.high - halo == near.stop == far.first == far.low + halo


@pytest.mark.parametrize("model", MODELS)
def test_every_model_decides_400_cells_as_one_process_does(model):
    assert_as_one_process(list(crossing(3.2).blocks(1000)), 2, model=model, pfa=1e-2)


def test_fine_cells_get_a_wider_halo():
    layout = replace(LAYOUT, spacing_m=2.5, prf_hz=500.0)
    layout = replace(layout, cells=4 * sample_detector(layout, {"model": "cfar"}).halo_cells)
    blocks = list(simulate(Sea(), [], layout, 8, 0).blocks(500))
    assert_as_one_process(blocks, 2, model="cfar", pfa=1e-2)


def test_gaps_and_a_glance_of_the_antenna_give_the_same_tracks():
    blocks = [
        replace(block, azimuth_deg=np.full(500, 40.0 if at == 28 else 10.0, np.float32))
        for at, block in enumerate(crossing(27).blocks(500))
        if at != 8
    ]
    tracks = assert_as_one_process(blocks, 2, model="cfar", pfa=1e-2)
    assert len({track.id for track in tracks if track.state == "confirmed"}) >= 2
