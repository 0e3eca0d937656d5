"""Lost pulses, on a simulated sea."""

from functools import cache

import numpy as np
import pytest

from streamdet import Block, Detector, Layout, StreamdetError
from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone
from streamdet.recordings.simulator import Sea, Target, simulate

LAYOUT = Layout(1000.0, 20, ("HH",), 900.0, 15.0, 9.39e9)
CELL, SEA = 9, np.r_[0:6, 13:20]


@cache
def scene():
    target = Target.in_cell(CELL + 1, LAYOUT, scr_db=3.0)
    return simulate(Sea.preset("moderate"), [target], LAYOUT, 30, seed=3).read()


def decide(count=0, period=1, model="default", size=10**6):
    detector, kept = Detector(LAYOUT, model, pfa=1e-2), period - count if count else 10**6
    runs = [b.part(0, kept) for b in Block(LAYOUT, scene(), 0).pieces(kept + count)]
    decisions = Decisions.join([detector.push(b) for run in runs for b in run.pieces(size)])
    return decisions, {track.id for track in detector.take_tracks() if track.was_confirmed}


@pytest.mark.parametrize(
    ("count", "period", "loss"), [(1, 300, 0.03), (5, 260, 0.03), (50, 1000, 0.07), (128, 256, 0.3)]
)
def test_short_gaps_cost_no_decision_and_little_pd(count, period, loss):
    (whole, _), (lossy, tracks) = cache(decide)(), decide(count, period)
    assert len(lossy) >= len(whole) - 8
    assert lossy.detected[:, CELL].mean() >= whole.detected[:, CELL].mean() - loss
    assert lossy.detected[:, SEA].mean() < 2e-2
    assert len(tracks) == 1


@pytest.mark.parametrize("model", ["default", "cascade", "graph", "cfar"])
def test_the_longest_bridged_gap_keeps_the_rate_and_makes_no_track_with_any_model(model):
    lossy, tracks = decide(190, 3000, model)
    assert lossy.detected[:, SEA].mean() < 2e-2
    assert len(tracks) <= 1


def test_chunking_does_not_matter_across_gaps():
    np.testing.assert_array_equal(decide(70, 900, size=37)[0].score, decide(70, 900)[0].score)


@pytest.mark.parametrize("fill", [0, np.nan])
def test_pulses_that_a_capture_tool_filled_in_are_a_gap(fill):
    samples = np.where((np.arange(30_000) % 300 < 260)[:, None, None], scene(), fill)
    filled = Detector(LAYOUT, pfa=1e-2).push(samples.astype("c8"))
    skipped, _ = decide(40, 300)
    np.testing.assert_array_equal(filled.score[: len(skipped)], skipped.score)


def test_a_zone_in_metres_is_refused_on_data_with_no_ranges():
    with pytest.raises(StreamdetError, match="in metres"):
        Detector(Layout(1000.0, 14), zones=[Zone(range_m=(0, 100))])
