"""A scan through the commands and the daemon."""

import json

import numpy as np
import pytest
from matplotlib.image import imread

from streamdet import Block, open_recording
from tests.service.rig import LAYOUT, essence, offline, running, sea

RADAR = ("--cells", 160, "--pol", "HH", "--prf", 500, "--first-range", 500, "--seconds", 30)


@pytest.fixture(scope="module")
def sector(cli, tmp_path_factory):
    file = tmp_path_factory.mktemp("scan") / "sector.sigmf-meta"
    scan = ("--scan", "steps", "--azimuth", 354, "--beams", 5, "--dwell", 0.4)
    cli("simulate", file, *RADAR, *scan, "--target", "none", "--ship", "30:0:20:1@356:4")
    return file


def test_detect_gives_a_course_and_a_plan_and_a_cluster_gives_the_same(cli, sector, tmp_path):
    alone, sharded = (
        [json.loads(line) for line in cli("detect", sector, "--json", *more).stdout.splitlines()]
        for more in (("--plot", tmp_path / "plan.png"), ("--cluster", "local"))
    )
    (last,) = {t["id"]: t for t in essence(alone, "track") if t["was_confirmed"]}.values()
    assert last["speed_mps"] == pytest.approx(4.1, abs=1)
    assert last["course_deg"] == pytest.approx(107, abs=15)
    assert essence(sharded, "track") == essence(alone, "track")
    assert imread(tmp_path / "plan.png").shape[1] == 17 * 150


def test_the_daemon_is_healthy_and_decides_as_detect_does(sector):
    stream = list(open_recording(sector).blocks(50))
    with running() as rig:
        rig.send(stream)
        status = rig.heard.status(pulses_processed=15_000)
    assert (status["state"], status["healthy"]) == ("detecting", True)
    assert rig.heard.of("detection") == offline(stream) != []


def test_an_antenna_that_slews_between_short_dwells_is_healthy():
    at = np.arange(30_000) / 800
    azimuth_deg = 20 * (at // 1 + np.clip((at % 1 - 0.4) / 0.6, 0, 1)) % 360
    with running() as rig:
        rig.send(Block(LAYOUT, sea(30_000), 0, None, azimuth_deg).pieces(64))
        status = rig.heard.status(pulses_processed=30_000)
    assert status["healthy"]
    assert "at most 3.91 degrees a second" in status["detail"]


def test_detect_says_how_fast_an_antenna_may_turn(cli, tmp_path):
    file = tmp_path / "fast.sigmf-meta"
    cli("simulate", file, "--seconds", 6, "--scan", "round", "--beams", 120, "--dwell", 0.05)
    assert "at most 11.7 degrees a second" in cli("detect", file).stderr
