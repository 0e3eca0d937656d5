import csv
import json
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from streamdet import Detector, FeedSender, StreamdetError, open_recording
from streamdet.alarms.keeper import MOST_POINTS
from streamdet.alarms.store import Store
from tests.alarms.rig import desk, passing_boat, spells, stored
from tests.service.rig import ANY_PORT, PATIENT, as_flags, blocks, running, service, wait_until


def finished(folder, count):
    return wait_until(
        lambda: [a for a in stored(folder) if a["ended"]][count - 1 :] and stored(folder)
    )


def test_a_boat_becomes_an_alarm_with_a_picture_and_a_clip_in_which_it_is_found_again(
    cli, state_folder
):
    with running(model="default") as rig:
        rig.send(passing_boat())
        rig.heard.status(pulses_processed=50_000)
    (alarm,) = map(json.loads, cli("alarms", "--json", "--since", "1h").stdout.splitlines())
    assert time.time() - 600 < alarm["began"] <= alarm["ended"] <= time.time()
    assert (alarm["range_m"], alarm["strength_db"] > 30) == (pytest.approx(975, abs=8), True)
    assert len(Image.open(alarm["picture"]).getcolors()) > 50
    clip = open_recording(alarm["clip"])
    first = next(clip.blocks()).first_pulse
    assert (first, clip.pulses) == (alarm["path"][0]["end_pulse"] - 20_000, 40_000)
    detector = Detector(clip.layout)
    detector.push(clip.read())
    (again,) = {t.id: t for t in detector.take_tracks() if t.was_confirmed}.values()
    assert clip.layout.range_m(again.index) == pytest.approx(975, abs=8)
    assert [spell["state"] for spell in spells(state_folder)][-1] == "not running"


def test_a_kill_loses_no_alarm_and_the_time_without_a_daemon_is_a_spell(tmp_path):
    folder = tmp_path / "alarms"
    for count in (1, 2):
        with FeedSender(ANY_PORT) as radar:
            flags = as_flags(PATIENT | {"alarms": folder})
            with service(tmp_path, radar.endpoint, *flags) as daemon:
                radar.wait_for_subscriber()
                for block in blocks(6000):
                    radar.send_block(block)
                daemon.heard.status(pulses_processed=6000)
                wait_until(
                    lambda count=count: sum(bool(a["picture"]) for a in stored(folder)) == count
                )
                daemon.process.kill()
    first, second = stored(folder)
    assert first["id"] != second["id"]
    assert first["began"] <= first["ended"] < second["began"]
    assert open_recording(first["clip"]).pulses > 2000
    (absence,) = (spell for spell in spells(folder) if spell["state"] == "not running")
    assert absence["began"] < absence["ended"] < second["began"]


def test_only_a_track_in_a_guard_zone_is_an_alarm_unless_the_zone_cannot_be_placed(tmp_path):
    quay, mouth = {"name": "quay", "range_m": (950, 990)}, {"name": "mouth", "cells": (10, 12)}
    for name, zones, expected in (
        ("in", [mouth, quay], [("quay",)]),
        ("out", [mouth], []),
        ("unplaced", [{"azimuth_deg": (10, 20)}], [()]),
    ):
        with running(alarms=tmp_path / name, guard_zone=zones) as rig:
            rig.send(blocks(6000))
            detail = rig.heard.status(pulses_processed=6000)["detail"]
        assert [alarm["guard_zones"] for alarm in stored(tmp_path / name)] == expected
        assert ("every track is an alarm" in detail) == (name == "unplaced")
        assert any(track["was_confirmed"] for track in rig.heard.of("track"))


def test_old_clips_go_before_old_records(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "mine.sigmf-data").write_bytes(b"a user's own")
    with desk(tmp_path, most_bytes=10**7) as at:
        for id in range(4):
            at.track(id)
            at.track(id, "ended")
            wait_until(lambda id=id: sum(bool(a["picture"]) for a in stored(tmp_path)) == id + 1)
            time.sleep(1)  # ids sort by the second
    assert [bool(alarm["clip"]) for alarm in stored(tmp_path)] == [False, False, True, True]
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 10**7
    with desk(tmp_path, most_bytes=10**7) as at:
        for id in range(2000):
            at.track(id, guard_zones=["x" * 500])
            at.track(id, "ended")
        finished(tmp_path, 2004)
    with desk(tmp_path, most_bytes=10**6):
        wait_until(lambda: Store(tmp_path).file.stat().st_size < 10**6)
    assert stored(tmp_path)[-1]["track"] == 1999
    assert (tmp_path / "clips" / "mine.sigmf-data").exists()


def test_alarms_wait_in_memory_while_the_store_is_locked_or_full(tmp_path, monkeypatch):
    with desk(tmp_path) as at:
        wait_until((tmp_path / "reserve").exists)
        with monkeypatch.context() as patch:
            connect = sqlite3.connect

            def cramped(*args, **options):
                db = connect(*args, **options)
                db.execute("PRAGMA max_page_count = 1")
                return db

            patch.setattr(sqlite3, "connect", cramped)
            for id in range(50):
                at.track(id, guard_zones=["x" * 500])
                at.track(id, "ended")
            assert "disk is full" in wait_until(at.keeper.remarks)[0]
            wait_until(lambda: not (tmp_path / "reserve").exists())
        assert len(finished(tmp_path, 50)) == 50
        with closing(sqlite3.connect(Store(tmp_path).file)) as other:
            other.execute("BEGIN EXCLUSIVE")
            at.track(50)
            at.track(50, "ended")
        assert len(finished(tmp_path, 51)) == 51
        wait_until(lambda: not at.keeper.remarks())


def test_two_daemons_share_a_store_and_leave_each_others_alarms_open(tmp_path):
    with desk(tmp_path) as one:
        one.track(1)
        wait_until(lambda: stored(tmp_path))
        with desk(tmp_path) as other:
            other.track(1, cell=9)
            other.track(1, "ended", cell=9)
            assert [bool(alarm["ended"]) for alarm in finished(tmp_path, 1)] == [False, True]


def test_a_long_alarm_keeps_a_bounded_path_from_end_to_end(tmp_path):
    with desk(tmp_path) as at:
        for second in range(5000):
            at.track(1, end_pulse=1000 * second)
        (alarm,) = at.keeper.open_alarms
    pulses = [point.end_pulse for point in alarm.path]
    assert MOST_POINTS // 2 <= len(pulses) <= MOST_POINTS
    assert (pulses[0], pulses[-1]) == (0, 4_999_000)
    assert np.diff(pulses).max() < 80_000


def test_a_folder_that_cannot_be_used_is_an_error_unless_it_is_the_default(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(StreamdetError, match="cannot keep alarms in"), desk(tmp_path / "file"):
        pass
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "file"))
    with running() as rig:
        rig.send(blocks(6000))
        status = rig.heard.status(pulses_processed=6000)
    assert status["healthy"]
    assert "Alarms are not being stored" in status["detail"]


def test_the_command_lists_filters_and_exports(cli, tmp_path):
    folder = tmp_path / "store"
    with desk(folder) as at:
        at.status("no feed")
        at.status("detecting")
        at.track(1, guard_zones=["=quay"])
        at.track(2)
        wait_until(lambda: sum(bool(alarm["picture"]) for alarm in stored(folder)) == 2)
    text = cli("alarms", folder).stdout
    assert (text.count("ALARM"), "blind  no feed" in text) == (2, True)
    (row,) = csv.DictReader(cli("alarms", folder, "--zone", "=Quay", "--csv").stdout.splitlines())
    assert (row["track"], row["guard_zones"]) == ("1", "'=quay")
    assert not cli("alarms", folder, "--until", "yesterday", "--json").stdout
    assert (len(stored(folder, review="new")), stored(folder, review="real")) == (2, [])
    cli("alarms", folder, "--export", tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 8
    assert "an age like" in cli("alarms", folder, "--since", "soon", check=False).stderr
    assert "holds no alarm store" in cli("alarms", tmp_path, check=False).stderr
    with closing(sqlite3.connect(Store(folder).file)) as db:
        db.execute("PRAGMA user_version = 2")
    assert "needs a later release" in cli("alarms", folder, check=False).stderr
