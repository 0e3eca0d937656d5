from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Decisions, Detector
from streamdet.detection.zones import Zone
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.tracking.tracker import Tracker
from tests.tracking.rig import LAYOUT, Scene, alarms


@pytest.mark.parametrize("spacing_m", [2.5, 15, 30, 120])
def test_an_object_and_its_spill_are_one_alarm_reported_once_a_second(spacing_m):
    layout = replace(LAYOUT, cells=60, spacing_m=spacing_m)
    (track,) = Scene(20, layout).echo(30 * spacing_m).alarms()
    assert track[0].end_pulse < 3000
    assert {report.cell for report in track} == {31}
    assert set(np.diff([report.end_pulse for report in track])) == {1024}


def test_an_object_that_was_confirmed_under_a_waves_line_stays_one_alarm():
    scene = Scene(30).echo(90, 0, 3, doppler_hz=-170).echo(90, 5, doppler_hz=10)
    scene.strength_db[:, 4:9] += np.where(scene.time_s < 3, 8, -8)[:, None]
    (track,) = scene.alarms()
    assert track[-1].end_pulse > 28_000
    assert track[-1].doppler_hz == pytest.approx(10, abs=2)


@pytest.mark.parametrize("observation_s", [0.256, 0.512, 1.024, 4.096])
def test_the_strongest_burst_is_no_alarm_but_what_lasts_is(observation_s):
    assert not Scene(220).echo(90, 200, 201.5 + observation_s).alarms(observation_s)
    assert Scene(220).echo(90, 200, 204 + 2 * observation_s).alarms(observation_s)


def test_bursts_that_come_with_every_wave_are_no_alarm():
    scene = Scene(120)
    for start_s in range(3, 120, 10):
        scene.echo(90, start_s, start_s + 1, doppler_hz=60)
    assert not scene.alarms()


def test_what_is_there_when_the_stare_opens_is_confirmed_sooner():
    (first,), (later,) = Scene(15).echo(90).alarms(), Scene(615).echo(90, 600).alarms()
    assert first[0].end_pulse < 2100 < later[0].end_pulse - 600_000 < 4000


def test_a_copy_of_a_tracker_goes_on_as_the_original_does():
    scene, tracker = Scene(20).echo(30).echo(150, 10), Tracker(LAYOUT, 0.512)
    tracker.update(scene.decisions(slice(100)))
    copied, later = deepcopy(tracker), scene.decisions(slice(100, None))
    reports = copied.update(later)
    assert len(alarms(reports)) == 2
    assert reports == tracker.update(later)


def test_spill_with_another_doppler_is_no_second_alarm():
    scene = Scene(20).echo(90)
    scene.doppler_hz[:, 7:] = 150
    assert len(scene.alarms()) == 1


def test_a_track_ends_when_its_object_leaves_the_swath():
    (track,) = Scene(25).echo(100, speed_mps=-10).alarms()
    assert track[-1].state == "ended"
    assert track[-1].end_pulse < 20_000


def test_an_hour_of_uncorrelated_clutter_confirms_nothing():
    assert not Scene(3600).alarms()


def test_a_track_coasts_through_a_fade_and_ends_after_its_object():
    scene = Scene(70).echo(90, 0, 10).echo(90, 17, 25, doppler_hz=40)
    reports = Tracker(LAYOUT, 0.512).update(scene.decisions())
    (track,) = alarms(reports)
    assert reports[0].state == "tentative"
    assert max(report.unseen_s for report in track if report.end_pulse < 18_000) > 3
    assert track[-1].state == "ended"
    assert 35_000 < track[-1].end_pulse < 66_000


@pytest.mark.parametrize(("spacing_m", "speed_mps"), [(2.5, 15), (15, -8), (15, 20), (30, 3)])
def test_a_mover_keeps_its_id_across_cells_and_through_a_fade(spacing_m, speed_mps):
    layout = replace(LAYOUT, cells=int(900 / spacing_m), spacing_m=spacing_m)
    scene = Scene(20, layout)
    for start_s, end_s in ((0, 8), (11, 20)):
        scene.echo(450, start_s, end_s, speed_mps, doppler_hz=200)
    (track,) = scene.alarms()
    true_m = 450 + speed_mps * track[-1].end_pulse / 1000
    assert track[-1].index * spacing_m == pytest.approx(true_m, abs=8)


def test_a_boat_passes_a_buoy_and_both_keep_their_ids():
    buoy, boat = sorted(
        Scene(30).echo(90).echo(0, speed_mps=6, doppler_hz=-375).alarms(),
        key=lambda track: track[0].index,
        reverse=True,
    )
    assert {report.cell for report in buoy} == {7}
    assert boat[-1].cell >= 12
    assert boat[-1].doppler_hz == pytest.approx(-375, abs=10)


def test_doppler_folds_at_half_the_prf():
    scene = Scene(10)
    for step in range(50):
        scene.echo(90, step / 5, (step + 1) / 5, doppler_hz=497 * (-1) ** step)
    (track,) = scene.alarms()
    assert all(abs(report.doppler_hz) > 490 for report in track)


def test_a_zone_silences_a_buoy_and_its_spill_but_nothing_else():
    scene = Scene(10).echo(45).echo(150)
    assert len(scene.alarms(zones=[Zone((2040, 2050), azimuth_deg=(100, 110))])) == 2
    (track,) = scene.alarms(zones=[Zone((2040, 2050), azimuth_deg=(80, 100))])
    assert track[-1].cell == 11


def test_a_track_stays_at_its_bearing_when_the_antenna_turns_and_ends_if_it_never_comes_back():
    scene = Scene(50).echo(90)
    scene.azimuth_deg[scene.time_s > 6] = 95
    before, after = scene.alarms()
    assert (before[-1].state, before[-1].azimuth_deg, after[0].azimuth_deg) == ("ended", 90, 95)


@pytest.mark.parametrize(("gap_s", "tracks"), [(3, 1), (30, 2)])
def test_only_a_long_gap_ends_a_track(gap_s, tracks):
    scene = Scene(45).echo(90)
    assert len(scene.alarms(rows=(scene.time_s < 5) | (scene.time_s > 5 + gap_s))) == tracks


@pytest.mark.parametrize("closing_mps", [0, 3, -7, 15, -16, 24, -30])
def test_the_speed_is_unfolded_and_null_until_then(closing_mps):
    layout = replace(LAYOUT, cells=80)
    scene = Scene(15, layout).echo(600, speed_mps=-closing_mps)
    reports = Tracker(layout, 0.512).update(scene.decisions())
    speeds = [report.velocity_mps(layout) for report in reports if report.id == 1]
    assert speeds[0] is None
    assert None not in speeds[4:]
    assert [s for s in speeds if s is not None and abs(s - closing_mps) > 1] == []


def test_a_floating_object_gets_its_doppler_back_from_a_wave():
    scene = Scene(30).echo(90, 0, 10).echo(90, 16)
    for step in range(6):
        scene.echo(90, 10 + step, 11 + step, doppler_hz=23 * (step + 1))
    (track,) = scene.alarms()
    assert max(report.doppler_hz for report in track) > 100
    assert abs(track[-1].velocity_mps(LAYOUT)) < 0.2


def test_two_boats_that_cross_keep_their_ids():
    layout = replace(LAYOUT, cells=40)
    tracks = Scene(40, layout).echo(200, speed_mps=5).echo(380, speed_mps=-4).alarms()
    ends_m = sorted((15 * track[0].index, 15 * track[-1].index) for track in tracks)
    np.testing.assert_allclose(ends_m, [(210, 397), (372, 222)], atol=12)


def test_a_weak_object_keeps_its_id_through_long_fades():
    scene = Scene(150)
    for start_s in (*range(0, 20, 3), 35, 38, 55, 58, 75, 78, 95, 98, 115, 118, 135):
        scene.echo(90, start_s, start_s + 1.5, rarity=2.6)
    (track,) = scene.alarms()
    assert track[0].end_pulse < 20_000
    assert track[-1].state == "confirmed"


def test_a_patch_that_is_a_little_rare_all_the_time_is_no_alarm_unless_it_glints():
    scene = Scene(400).echo(90, 100, rarity=1.5)
    assert not scene.alarms()
    for start_s in range(300, 400, 2):
        scene.rarity[(start_s <= scene.time_s) & (scene.time_s < start_s + 0.5), 5:8] = 3
    assert len(scene.alarms()) == 1


def test_looks_that_come_seconds_apart_add_up():
    scene = Scene(60).echo(90, 20, rarity=2.5)
    (track,) = scene.alarms(rows=slice(None, None, 78))
    assert 30_000 < track[0].end_pulse < 46_000
    assert set(np.diff([report.end_pulse for report in track])[:3]) <= {1064}


def test_reports_and_the_end_come_on_time_with_no_decisions():
    tracker = Tracker(LAYOUT, 0.512)
    reports = tracker.update(Scene(5).echo(90).decisions())
    for end_pulse in range(5000, 30_000, 300):
        fresh = tracker.wait_until(end_pulse)
        assert all(end_pulse - 300 <= report.end_pulse <= end_pulse for report in fresh)
        reports += fresh
    (track,) = alarms(reports)
    assert np.diff([report.end_pulse for report in track]).max() <= 1064
    assert track[-1].state == "ended"
    assert track[-1].end_pulse == pytest.approx(15_500, abs=300)


def test_a_bearing_that_goes_missing_is_not_remembered():
    scene = Scene(15).echo(90)
    scene.azimuth_deg[(scene.time_s > 5) & (scene.time_s < 10)] = np.nan
    (track,) = scene.alarms()
    assert [report.azimuth_deg for report in track] == [
        None if 5000 < report.end_pulse < 10_000 else 90 for report in track
    ]


def test_a_dead_cell_holds_no_track():
    decisions = Scene(10).echo(90).decisions()
    decisions.live[:] = False
    assert Tracker(LAYOUT, 0.512).update(decisions) == []


@given(st.integers(0, 99), st.integers(0, 150))
def test_chunking_does_not_matter_and_every_track_ends_once(seed, cut):
    scene = Scene(10, seed=seed).echo(60, seed % 5).echo(150, 1, 2.8)
    whole, split = Tracker(LAYOUT, 0.512), Tracker(LAYOUT, 0.512)
    reports = whole.update(scene.decisions())
    parts = slice(cut), slice(cut, None)
    assert reports == [track for rows in parts for track in split.update(scene.decisions(rows))]
    reports += whole.end_all()
    ended = [track.id for track in reports if track.state == "ended"]
    assert sorted(ended) == list(range(1, max(track.id for track in reports) + 1))


def test_the_detector_tracks_the_same_at_any_pfa():
    target = Target.in_cell(7, LAYOUT, scr_db=20).steadied()
    samples = simulate(Sea.preset("calm"), [target], LAYOUT, 10).read()
    reports = []
    for pfa in (1e-2, 1e-4):
        detector = Detector(LAYOUT, "cfar", pfa)
        detector.push(samples, 90.0)
        reports.append(detector.take_tracks(end=True))
    assert reports[0] == reports[1]
    (track,) = alarms(reports[0])
    assert (track[-1].state, track[-1].cell) == ("ended", 7)


def composite_alarms(path):
    recording = open_recording(path)
    detector = Detector(recording.layout)
    decisions = Decisions.join([detector.push(block.samples) for block in recording.blocks()])
    return alarms(detector.take_tracks()), decisions.end_pulse[0]


def test_the_real_target_is_one_track_from_the_first_three_seconds_to_the_end(composites):
    (track,), first_pulse = composite_alarms(composites / "target40.cdf")
    assert track[0].end_pulse - first_pulse <= 3000
    assert {(report.state, report.cell) for report in track} == {("confirmed", 7)}


@pytest.mark.parametrize("name", ["17", "18", "40", "_hi", "_grimsby_rough", "_grimsby_calm"])
def test_measured_clutter_confirms_nothing(composites, name):
    assert composite_alarms(composites / f"clutter{name}.cdf")[0] == []
