"""An antenna that steps, hops or sweeps, through the Detector."""

import numpy as np
import pytest

from streamdet import Decisions, Detector, Layout
from streamdet.detection.zones import Zone
from streamdet.recordings.simulator import Scan, Sea, Target, Vessel, simulate
from tests.signals import off_deg
from tests.tracking.rig import alarms

LAYOUT = Layout(500.0, 40, ("HH",), 1000.0, 15.0, 9.39e9, 3.0)
SEA = Sea.preset("moderate").unclipped()


def scanned(scan, targets=(), seconds=60, seed=0, block=2048, **options):
    """The decisions, and the reports of each confirmed track."""
    detector = Detector(LAYOUT, **options)
    blocks = simulate(SEA, targets, LAYOUT, seconds, seed, scan=scan).blocks(block)
    decisions = Decisions.join([detector.push(each) for each in blocks])
    return decisions, alarms(detector.take_tracks(end=True))


@pytest.mark.parametrize(
    ("pattern", "dwell_s"), [("steps", 0.256), ("hops", 0.4), ("sweep", 0.512), ("round", 1.0)]
)
def test_each_object_is_one_track_at_its_bearing(pattern, dwell_s):
    places = {8: 354.0, 20: 3.0, 32: 9.0}
    targets = [Target.in_cell(c, LAYOUT, scr_db=12, azimuth_deg=a) for c, a in places.items()]
    _, tracks = scanned(Scan(pattern, 351.0, 8, dwell_s), targets)
    assert sorted(track[-1].cell for track in tracks) == list(places)
    assert all(off_deg(t[-1].azimuth_deg, places[t[-1].cell]) < 1.5 for t in tracks)


@pytest.mark.parametrize(("pattern", "dwell_s"), [("steps", 0.256), ("sweep", 0.512)])
def test_the_rate_holds_upwind_and_downwind(pattern, dwell_s):
    layout = Layout(500.0, 100, ("HH",), 1000.0, 15.0, 9.39e9, 45.0)
    scan, rates = Scan(pattern, 0.0, 5, dwell_s, upwind_db=6), []
    for seed in (1, 2, 3):  # false alarms cluster, so one scene's rate varies by 15 %
        detector = Detector(layout, pfa=1e-2)
        blocks = simulate(SEA, [], layout, 100, seed, scan=scan).blocks()
        decisions = Decisions.join([detector.push(block) for block in blocks])
        beams = (off_deg(decisions.azimuth_deg, at_deg) < 22 for at_deg in range(0, 181, 45))
        rates.append([decisions.detected[beam].mean() for beam in beams])
        assert not any(track.was_confirmed for track in detector.take_tracks(end=True))
    assert all(0.005 < rate < 0.016 for rate in np.mean(rates, axis=0))


@pytest.mark.parametrize("pattern", ["steps", "sweep"])
def test_a_boat_that_crosses_five_beams_is_one_track_with_its_course_and_speed(pattern):
    boat = Vessel(300.0, 0.0, 15.0, 0.0, azimuth_deg=92.0, crossing_mps=5.0)
    _, (track,) = scanned(Scan(pattern, 90.0, 9), [boat], 85)
    assert track[-1].azimuth_deg - track[0].azimuth_deg > 15
    course_deg, speed_mps = track[-1].over_ground(LAYOUT)
    assert off_deg(course_deg, track[-1].azimuth_deg + 90) < 10
    assert speed_mps == pytest.approx(5, abs=1)


@pytest.mark.parametrize("model", ["default", "cascade", "graph", "cfar"])
def test_every_model_decides_within_each_visit_whatever_the_blocks(model):
    scan = Scan("steps", 0.0, 3, 0.6)
    one, other = (scanned(scan, [], 8, block=n, model=model)[0] for n in (37, 4000))
    assert set(one.end_pulse // 300) >= set(range(5, 13))
    assert np.array_equal(one.score, other.score)


def test_a_zone_hides_a_buoy_from_the_beams_beside_it_too():
    buoys = [Vessel(offset_m, 0.0, 35.0, 0.0, azimuth_deg=6.0) for offset_m in (150.0, 450.0)]
    zone = Zone(range_m=(1100, 1200), azimuth_deg=(4.5, 7.5))
    _, tracks = scanned(Scan("steps", 0.0, 6), buoys, 30, zones=[zone])
    assert [track[-1].cell for track in tracks] == [31]


def test_a_faster_antenna_is_refused_with_the_rate_that_would_do():
    detector = Detector(LAYOUT)
    for block in simulate(SEA, [], LAYOUT, 6, scan=Scan("round", 0.0, 120, 0.1)).blocks():
        assert not len(detector.push(block))
    assert detector.state == "antenna moving"
    assert "11.7 degrees a second" in detector.served_scans
