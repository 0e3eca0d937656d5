import resource
import subprocess
from contextlib import contextmanager

import numpy as np

from streamdet import Block, FeedSender
from streamdet.recordings import open_recording
from tests.service.rig import (
    ANY_PORT,
    LAYOUT,
    PATIENCE_S,
    blocks,
    free_endpoint,
    offline,
    running,
    sea,
    started,
    wait_until,
)

PULSE_BYTES = 8 * LAYOUT.cells


@contextmanager
def recording(out, *args, **options):
    with (
        FeedSender(ANY_PORT) as radar,
        started("record", out, "--feed", radar.endpoint, *args, **options) as recorder,
    ):
        assert radar.wait_for_subscriber(PATIENCE_S)
        yield radar, recorder


def test_a_recording_keeps_gaps_and_streams_and_replays_to_the_same_detections(cli, tmp_path):
    whole = Block(LAYOUT, sea(8000), 5000, 1.8e9, np.full(8000, 129, np.float32))
    stream = list(whole.pieces(64))
    del stream[60:63]
    with recording(tmp_path / "feed", "--seconds", 8, stdout=subprocess.PIPE) as (radar, recorder):
        for block in stream:
            radar.send_block(block)
        radar.new_stream()
        radar.send(LAYOUT, sea(500))
        first, second = recorder.communicate(timeout=PATIENCE_S)[0].split()
    assert open_recording(second).pulses == 500
    feed = free_endpoint()
    with running(feed=feed) as rig:
        cli("replay", first, "--feed", feed, "--speed", 100)
        counters = rig.heard.status(pulses_processed=8000 - 192)["counters"]
    assert counters["pulses_missed"] == 192
    assert rig.heard.of("detection") == offline(stream) != []


def test_what_was_written_before_a_kill_opens_and_is_not_overwritten(cli, tmp_path):
    with recording(tmp_path / "feed") as (radar, recorder):
        radar.send(LAYOUT, sea(640))
        wait_until(lambda: (tmp_path / "feed.sigmf-data").stat().st_size == 640 * PULSE_BYTES)
        recorder.kill()
        again = cli("record", tmp_path / "feed", "--feed", radar.endpoint, check=False)
    assert "exists already" in again.stderr
    np.testing.assert_array_equal(open_recording(tmp_path / "feed.sigmf-meta").read(), sea(640))


def test_a_full_disk_ends_it_with_one_line_and_whole_pulses(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000 * PULSE_BYTES + 5,) * 2)

    options = {"preexec_fn": small_disk, "stderr": subprocess.PIPE}
    with recording(tmp_path / "feed", **options) as (radar, recorder):
        for block in blocks(2000):
            radar.send_block(block)
        assert "File too large" in recorder.communicate(timeout=PATIENCE_S)[1].splitlines()[-1]
    assert recorder.returncode == 1
    kept = open_recording(tmp_path / "feed.sigmf-meta").read()
    np.testing.assert_array_equal(kept, sea(2000)[:960])
