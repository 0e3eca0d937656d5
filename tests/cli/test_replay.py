import json
import subprocess

import numpy as np
import pytest

from tests.service.rig import (
    PATIENCE_S,
    as_flags,
    essence,
    free_endpoint,
    running,
    sea,
    service,
    started,
)

KEEPS_UP = as_flags({"stale_after": 600, "max_lag": 600})


def detected(cli, *args):
    return [json.loads(line) for line in cli("detect", *args, "--json").stdout.splitlines()]


def through_the_daemon(folder, files, options, pulses, speed):
    """What `subscribe` prints for `replay` through `run`."""
    feed, heard = free_endpoint(), []
    with (
        service(folder, feed, *KEEPS_UP, *options) as daemon,
        started("subscribe", "--publish", daemon.publish, "--json", stdout=subprocess.PIPE) as out,
    ):
        out.stdout.readline()
        with started("replay", *files, "--feed", feed, "--speed", speed) as replay:
            for line in out.stdout:
                heard.append(json.loads(line))
                counters = heard[-1].get("counters", {})
                if counters.get("pulses_processed") == pulses:
                    break
                assert heard[-1].get("uptime_s", 0) < 2 * PATIENCE_S, counters
            assert replay.wait(PATIENCE_S) == 0
    assert counters["pulses_received"] == pulses
    return heard


def test_several_files_give_the_detections_of_detect_to_their_last_hop(cli, tmp_path):
    files = [tmp_path / "a.cdf", tmp_path / "b.cdf"]
    for seed, file in enumerate(files):
        cli("simulate", file, "--seconds", 6.4, "--seed", seed)
    options = ("--model", "cfar", "--pfa", 0.1)
    heard = through_the_daemon(tmp_path, files, options, 12_800, speed=50)
    expected = essence(detected(cli, *files, *options))
    assert essence(heard) == expected
    assert len(expected) > 20
    assert all(message["latency_ms"] > 0 for message in heard if message["type"] == "detection")


def test_the_measured_target_gives_the_detections_and_tracks_of_detect(cli, tmp_path, composites):
    file, options = composites / "target40.cdf", ("--model", "cascade", "--pfa", 1e-2)
    heard = through_the_daemon(tmp_path, [file], options, 131_072, speed=20)
    expected = detected(cli, file, *options)
    assert essence(heard) == essence(expected) != []
    tracks = essence(heard, "track")
    assert tracks == essence(expected, "track")[: len(tracks)] != []


def test_replay_holds_its_first_block_loops_as_new_streams_and_stops_on_sigterm(tmp_path):
    np.save(tmp_path / "sea.npy", sea(640)[:, 0])
    feed = free_endpoint()
    command = ("replay", tmp_path / "sea.npy", "--prf", 1000, "--feed", feed, "--loop")
    with started(*command, "--speed", 4, stderr=subprocess.PIPE) as replay:
        assert "waiting for a daemon" in replay.stderr.readline()
        with running(feed=feed) as rig:
            status = rig.heard.status(streams=3)
        replay.terminate()
        assert replay.wait(10) == 0
    counters = status["counters"]
    whole_passes = counters["pulses_processed"] - status["end_pulse"]
    assert (whole_passes % 640, counters["pulses_missed"]) == (0, 0)


@pytest.mark.parametrize(("args", "cause"), [([], "absent.cdf"), (["--speed", "0"], "--speed")])
def test_bad_input_fails_before_any_wait(cli, args, cause):
    done = cli("replay", "absent.cdf", "--feed", "127.0.0.1:0", *args, check=False)
    assert done.returncode != 0
    assert cause in done.stderr.splitlines()[-1]
