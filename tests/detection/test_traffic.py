"""A target teaches nothing: ships, land, traffic and glitches, at default settings."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from streamdet import Decisions, Detector, Layout
from streamdet.recordings import Truth
from streamdet.recordings.simulator import Glitch, Sea, Target, Vessel, random_traffic, simulate
from streamdet.recordings.truth import TARGET
from streamdet.scorers.bundle import KINDS
from tests.signals import noise
from tools.figures.study import confirmed, unseen_sea

LAYOUT = Layout(1000.0, 60, ("HH",), 1000.0, 15.0, 9.39e9)
NARROW = replace(LAYOUT, cells=14)
SEA = Sea(burst_s=0.2, narrow_share=0.05).unclipped()


@dataclass
class Run:
    decisions: Decisions
    tracks: list  # the confirmed reports of each
    truth: Truth

    def on(self, path, within=1.5):
        """The tracks that follow one of the truth's paths."""
        cell_at = self.truth.paths[path].cell_at
        off = [np.median([abs(r.index + 1 - cell_at(r.end_pulse)) for r in t]) for t in self.tracks]
        return [track for track, cells in zip(self.tracks, off, strict=True) if cells <= within]

    def pd(self, path, after_s=0):
        labels = Truth((self.truth.paths[path],)).labels(
            self.decisions.end_pulse, 512, self.decisions.score.shape[1]
        )
        late = (self.decisions.end_pulse > 1000 * after_s)[:, None]
        return self.decisions.detected[(labels == TARGET) & late].mean()


def run(echoes, seconds, layout=LAYOUT, sea=SEA, seed=0, glitches=(), **options):
    recording = simulate(sea, echoes, layout, seconds, seed, glitches)
    detector = Detector(layout, **options)
    decisions = Decisions.join([detector.push(block) for block in recording.blocks()])
    return Run(decisions, confirmed(detector.take_tracks()), recording.truth)


def swimmer(cell):
    return Target.in_cell(cell, LAYOUT, scr_db=3, fade_db=4, spill_m=15)


@pytest.mark.parametrize(
    "ship",
    [
        Vessel(300, 100, 40, 3, start_s=6),
        Vessel(300, 180, 10, -4, start_s=6, entry_s=1),
        Vessel(400, 400, 50, 5),
        Vessel(300, 400, 50, -2, "none"),
        Vessel(400, 250, 45, 0, "none", start_s=6),
        Vessel(400, 120, 40, 1, "none", resolution_m=30, start_s=6),
    ],
    ids=lambda ship: f"{ship.length_m} m, {ship.scr_db} dB, {ship.sidelobes}",
)
def test_a_ship_is_one_track_with_its_length_and_its_sidelobes_are_none(ship):
    result = run([ship], 20, replace(LAYOUT, cells=80))
    (track,) = result.tracks
    assert result.on(0) == [track]
    assert track[0].end_pulse < 1000 * max(ship.start_s, 2.3) + 4000
    assert track[-1].end_pulse > 18_900
    assert track[-1].length_m == pytest.approx(ship.length_m, abs=45)
    assert track[-1].velocity_mps(LAYOUT) == pytest.approx(ship.speed_mps, abs=0.5)


@pytest.mark.parametrize(
    ("ship", "preset", "seed", "most_rate"),
    [
        (Vessel(305, 0, 40, 0.1), "moderate", 10, 1e-2),  # sidelobes inside the sea's spectrum
        (Vessel(305, 40, 45, 0, "none"), "swell", 116, 4e-3),  # over any one cell's envelope
    ],
)
def test_a_ship_at_anchor_flashes_in_no_other_cell(ship, preset, seed, most_rate):
    layout = replace(LAYOUT, cells=40, pols=("HH", "VV"))
    detected = run([ship], 20, layout, Sea.preset(preset).unclipped(), seed).decisions.detected
    away = abs(15 * np.arange(40) - ship.middle_m(0)) > ship.length_m / 2 + 45
    assert detected[:, away].mean() < most_rate


@pytest.mark.parametrize("model", ["cfar", "cascade", "graph"])
def test_every_model_tracks_a_ship(model):
    result = run([Vessel(300, 200, 35, 3, start_s=4)], 16, replace(LAYOUT, cells=50), model=model)
    assert len(result.tracks) == len(result.on(0, 2)) == 1
    assert result.tracks[0][-1].unseen_s < 1


@pytest.mark.parametrize("scr_db", [25, 35, 50])
@pytest.mark.parametrize("speed_mps", [0, 0.5])
def test_an_echo_that_saturates_the_adc_stays_in_sight(scr_db, speed_mps):
    echo = Target.in_cell(7, LAYOUT, scr_db=scr_db, fade_db=2, speed_mps=speed_mps)
    result = run([echo], 14, NARROW, Sea.preset("moderate"))
    assert result.decisions.live.all()
    assert result.pd(0) > 0.85
    assert result.on(0)


def test_a_passing_boat_does_not_hide_a_swimmer():
    alone = run([swimmer(21)], 35)
    both = run([swimmer(21), Vessel(375, 0, 40, -4, start_s=12)], 35)
    assert both.pd(0, 12) >= 0.9 * alone.pd(0, 12) > 0.5
    assert [len(both.on(0)), len(both.on(1)), len(both.tracks)] == [1, 1, 2]


@pytest.mark.parametrize("length_m", [20, 250, 450, 900])
def test_land_is_no_string_of_alarms_and_hides_no_swimmer_30_m_off(length_m):
    result = run([swimmer(21), Vessel.land(330, length_m)], 20, replace(LAYOUT, cells=70))
    assert len(result.on(0, 0.7)) == 1
    assert len(result.tracks) == 2
    assert result.decisions.detected[:, :16].mean() < 5e-3


def test_echoes_that_come_one_after_another_are_each_found():
    turns = [Vessel(150 - 120 * (k % 2), start_s=5 + 20 * k, end_s=15 + 20 * k) for k in range(4)]
    result = run(turns, 80, NARROW)
    assert len(result.tracks) == 4
    assert min(result.pd(k, turn.start_s + 1) for k, turn in enumerate(turns)) >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_random_traffic_is_found_and_teaches_nothing(seed):
    rng = np.random.default_rng([12, seed])
    sea, traffic = Sea.random(rng).unclipped(), random_traffic(rng, LAYOUT, 40, every_s=10)
    faults = [Glitch.random(rng, rng.uniform(3, 30))]
    empty = run([], 50, sea=sea, seed=seed, pfa=1e-2).decisions
    busy = run(traffic, 50, sea=sea, seed=seed, glitches=faults, pfa=1e-2)
    for path, vessel in enumerate(traffic):
        assert busy.pd(path, vessel.start_s + 2) > 0.8, vessel
    wide = [
        replace(p, spill_near=p.spill_near + 3, spill_far=p.spill_far + 3) for p in busy.truth.paths
    ]
    away = Truth(tuple(wide)).labels(empty.end_pulse, 1024, LAYOUT.cells) == 0
    assert 0.5 < busy.decisions.detected[away].mean() / empty.detected[away].mean() < 2
    assert np.median(busy.decisions.threshold - empty.threshold) < 1  # a decade is nearly 4


@pytest.mark.parametrize(
    "glitch",
    [
        Glitch(0, 5),
        Glitch(6, 50, "zeros"),
        Glitch(6, 700, "zeros"),
        Glitch(6, 2, "stuck", 32767),
        Glitch(6, 3, "stuck", 1e30),
        Glitch(6, 4, "burst", 100),
        Glitch(6, 150, "burst", 1e9),
    ],
    ids=str,
)
def test_a_glitch_counts_as_missing(glitch):
    clean, spoilt = (run([swimmer(7)], 16, NARROW, glitches=each) for each in ([], [glitch]))
    others = np.r_[:4, 9:14]
    assert spoilt.pd(0, 8) > clean.pd(0, 8) - 0.05
    assert (
        spoilt.decisions.detected[:, others].sum() <= clean.decisions.detected[:, others].sum() + 6
    )
    assert len(spoilt.tracks) == 1


@pytest.mark.parametrize(("cells", "share"), [(7, 0.9), (4, 0.75), (2, 0.75), (1, 0.6)])
def test_a_short_swath_still_finds_a_target_that_stays(cells, share):
    usual = run([swimmer(7)], 40, NARROW, pfa=1e-2).pd(0)
    layout = replace(LAYOUT, cells=cells)
    assert run([swimmer(cells // 2 + 1)], 40, layout, pfa=1e-2).pd(0) >= share * usual
    assert run([], 40, layout, pfa=1e-2).decisions.detected.mean() < 3e-2


@pytest.mark.parametrize("model", KINDS)
def test_the_rate_holds_on_plain_noise(model):
    detected = Detector(NARROW, model, 1e-2).push(noise(3, 90_000, 14)).detected
    assert 0.67 < 100 * detected.mean() < 1.5


def test_a_polarization_that_comes_alive_raises_no_alarms():
    layout = replace(NARROW, pols=("HH", "VV"))
    x = simulate(SEA, [], layout, 16).read()
    x[:8000, 1] = 0
    assert Detector(layout, observation=1.024).push(x).detected.mean() < 5e-3


def test_a_stream_whose_scale_changes_beyond_measure_is_learned_again():
    x = simulate(SEA, [swimmer(7)], NARROW, 16).read()
    x[6000:] *= np.float32(1e-25)
    decisions = Detector(NARROW).push(x)
    assert decisions.detected[decisions.end_pulse > 10_000, 6].mean() > 0.5


@pytest.mark.parametrize("gain", [0.1, 10])
def test_a_step_in_the_gain_is_learned_at_once(gain):
    x = simulate(SEA, [swimmer(7)], NARROW, 22).read()
    x[12_000:] *= np.float32(gain)
    decisions = Detector(NARROW, pfa=1e-2).push(x)
    after = decisions.detected[decisions.end_pulse > 14_500]
    assert after[:, 6].mean() > 0.6
    assert after[:, np.r_[:4, 9:14]].mean() < 0.03


def test_a_calm_sea_that_the_network_scores_above_the_screen_gives_no_track():
    """Its brighter cells keep the network on them, and so stay a little rare."""
    layout = replace(LAYOUT, prf_hz=500.0, cells=300)
    assert not run([], 50, layout, unseen_sea(5008)).tracks
