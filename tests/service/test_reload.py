import shutil

import pytest

from streamdet import Detector
from streamdet.scorers.bundle import SHIPPED
from streamdet.service import daemon
from tests.service.rig import MODELS, TARGET_CELL, blocks, offline, running

BASE = "stale-after = 600\nmax-lag = 600\n"
CFAR = 'model = "cfar"\n'


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(daemon, "STATUS_EVERY_S", 0.1)
    shutil.copytree(SHIPPED / "cfar", tmp_path / "copy")
    path = tmp_path / "settings.toml"
    path.write_text(BASE + CFAR + "pfa = 1e-2")
    return path


def reloaded_midway(config, text, size=64):
    stream = blocks(16_000, size=size)
    half = len(stream) // 2
    with running(config=config) as rig:
        rig.send(stream[:half])
        before = rig.heard.status(pulses_processed=stream[half].first_pulse)
        config.write_text(BASE + text)
        rig.requests.reload.set()
        rig.heard.until(
            lambda m: (
                m["type"] == "status"
                and m["counters"]["reloads"] + m["counters"]["reloads_refused"]
            )
        )
        rig.send(stream[half:])
        after = rig.heard.status(pulses_processed=16_000)
    assert after["counters"]["decisions"] - before["counters"]["decisions"] == 125
    return rig.heard, after


def test_the_rate_changes_at_once(config):
    _, status = reloaded_midway(config, CFAR + "pfa = 1e-4")
    assert (status["pfa"], status["counters"]["reloads"]) == (1e-4, 1)


@pytest.mark.parametrize("model", ["./copy", *(name for name in MODELS if name == "default")])
def test_a_new_model_takes_over_with_no_hop_missed_and_the_track_keeps_its_id(config, model):
    heard, status = reloaded_midway(config, f'model = "{model}"', size=50)
    assert status["model"].endswith(model.removeprefix("."))
    assert {d["end_pulse"] % 64 for d in heard.of("detection")} == {0}
    on_target = [track for track in heard.of("track") if track["cell"] == TARGET_CELL]
    assert {track["id"] for track in on_target} == {1}
    assert on_target[-1]["end_pulse"] > 14_000


def test_a_new_observation_ends_the_old_track_and_numbers_the_next(config):
    heard, status = reloaded_midway(config, CFAR + "observation = 1.024")
    last = {track["id"]: track["state"] for track in heard.of("track")}
    assert (status["observation_s"], last) == (1.024, {1: "ended", 2: "confirmed"})


def test_a_new_zone_silences_its_cells(config):
    heard, _ = reloaded_midway(config, CFAR + "[[zone]]\nrange-m = [950, 1000]")
    late = [track for track in heard.of("track") if track["end_pulse"] > 9500]
    assert len(late) >= 3
    assert all(track["unseen_s"] > 1 for track in late)


@pytest.mark.parametrize(
    "text", ["pfa = ", "pfa = 0.5", 'model = "./none"', CFAR + 'pol = "VV"', CFAR + "azimuth = 3"]
)
def test_a_bad_file_is_refused_and_changes_nothing(config, text):
    heard, status = reloaded_midway(config, text)
    assert (status["pfa"], status["counters"]["reloads_refused"]) == (1e-2, 1)
    assert heard.of("detection") == offline(blocks(16_000))


def test_a_reload_just_after_a_gap_loses_no_decision(config):
    stream = blocks(6400) + blocks(6400, first_pulse=7400)
    with running(config=config) as rig:
        rig.send(stream[:101])
        rig.heard.status(pulses_processed=6464)
        config.write_text(BASE + 'model = "./copy"')
        rig.requests.reload.set()
        rig.heard.status(reloads=1)
        rig.send(stream[101:])
        status = rig.heard.status(pulses_processed=12_800)
    detector = Detector(stream[0].layout, "cfar")
    assert status["counters"]["decisions"] == sum(len(detector.push(block)) for block in stream)
    assert status["model"].endswith("copy")
