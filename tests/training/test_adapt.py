from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from streamdet import Detector, Layout, StreamdetError
from streamdet.cli import main
from streamdet.recordings import Recording
from streamdet.recordings.simulator import Sea, Target, Vessel, simulate
from streamdet.scorers.bundle import load_bundle, save_bundle
from streamdet.training import adapt as adaptation
from streamdet.training.adapt import Adaptation, adapt
from streamdet.training.untracked import pieces_of

LAYOUT = Layout(500.0, 14, ("HH",), 1000.0, 15.0, 9.39e9)
SEA = Sea(burst_s=0.2, narrow_share=0.05).unclipped()


def test_a_buoy_and_a_passing_boat_are_left_out():
    layout = replace(LAYOUT, cells=30)
    echoes = [Target.in_cell(5, layout, scr_db=5), Vessel(330, scr_db=15, start_s=24, end_s=30)]
    (piece,) = pieces_of(simulate(SEA, echoes, layout, 64), load_bundle("default"), 10**9, 10**8)
    assert piece.tracks == 2
    assert not piece.sea[:, 2:7].any()
    assert not piece.sea[5:8, 20:25].any()
    assert piece.sea[3:, 9:12].all()
    assert piece.sea[0, 22]
    assert max(part.layout.cells for part in piece.stretches(0, 16, 12)) <= 25


def test_a_large_recording_gives_pieces_from_all_its_time_and_range():
    layout = replace(LAYOUT, cells=200, prf_hz=250.0)
    places = np.arange(50_000)[:, None, None] + 1j * np.arange(200)
    found = pieces_of(Recording.of(places, layout), load_bundle("cfar"), 10**9, 3_300_000)
    corners = np.array([piece.samples[0, 0, 0] for piece in found])
    assert {piece.samples.shape for piece in found} == {(22_500, 1, 48)}
    assert corners.real.tolist() == [0, 13_750, 27_500]
    assert np.ptp(corners.imag) > 80


def test_the_command_mends_a_model_that_does_badly_and_names_what_it_saw(tmp_path):
    shipped = load_bundle("default")
    screen = shipped.features["screen"] | {"prior": [-2.0, -2.0, -1.0]}  # shuns slow targets
    parts = {name: shipped.manifest[name] for name in ("kind", "calibration", "training")}
    features = shipped.features | {"screen": screen}
    save_bundle(tmp_path / "poor", **parts, features=features, graphs=shipped.graphs)
    np.save(tmp_path / "sea.npy", simulate(SEA, [], LAYOUT, 40).read())
    words = f"adapt {tmp_path}/sea.npy --prf 500 --out {tmp_path}/own --model {tmp_path}/poor"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamdet.training.default.tuning.SCREEN_RATE", 0.1)
        patch.setattr("streamdet.training.default.tuning.SCREEN_STEPS", 1500)
        done = CliRunner().invoke(main, [*words.split(), "--effort", "0.04"])
    assert done.exit_code == 0, done.output
    assert "Your sea, kept back" in done.output
    own = Detector(LAYOUT, tmp_path / "own").bundle
    assert own.features["screen"]["prior"][0] > -1
    assert set(own.manifest["training"]["dwells"]) > set(shipped.manifest["training"]["dwells"])


def test_a_bundle_that_is_no_better_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "tune", lambda start, *_, **__: start)
    sea = simulate(SEA, [], LAYOUT, 28)
    result = adapt([sea], load_bundle("default"), tmp_path / "own", effort=0.01)
    assert np.array_equal(*result.misses)
    assert not result.better
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("here", "elsewhere", "better"),
    [
        ((0.2, 0.3), 0.31, True),
        ((0.2, 0.41), 0.3, False),
        ((0.35, 0.39), 0.3, False),
        ((0.1, 0.1), 0.35, False),
    ],
)
def test_better_means_fewer_misses_here_and_little_lost_elsewhere(here, elsewhere, better):
    misses = np.array([(0.3, 0.4), here]), np.array([(0.3, 0.3), (elsewhere, elsewhere)])
    assert Adaptation(0, 1, 1, *misses).better == better


@pytest.mark.parametrize(
    ("model", "seconds", "targets", "cause"),
    [
        ("cfar", 40, [], "cannot be tuned"),
        ("default", 15, [], "too little sea"),
        ("default", 40, [Target(offset_m=15, scr_db=15)], r"1 track\(s\) left out"),
    ],
)
def test_what_cannot_serve_is_named(tmp_path, model, seconds, targets, cause):
    recording = simulate(SEA, targets, replace(LAYOUT, cells=3), seconds)
    with pytest.raises(StreamdetError, match=cause):
        adapt([recording], load_bundle(model), tmp_path / "own")
