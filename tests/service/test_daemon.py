import json
import os
import select
import shutil
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest
import zmq

from streamdet import Block, FeedSender, Layout, Subscriber
from streamdet.outputs.publisher import Publisher
from streamdet.scorers.bundle import SHIPPED
from streamdet.service import daemon
from streamdet.service.local import LocalEngine
from streamdet.states import State
from streamdet.transport import wire
from streamdet.transport.messages import Status
from tests.service.rig import (
    ANY_PORT,
    LAYOUT,
    PATIENCE_S,
    TARGET_CELL,
    blocks,
    free_endpoint,
    offline,
    running,
    sea,
    wait_until,
)


@pytest.fixture(autouse=True)
def frequent_status(monkeypatch):
    monkeypatch.setattr(daemon, "STATUS_EVERY_S", 0.1)


def confirmed(message):
    return message.get("state") == "confirmed"


@pytest.mark.parametrize("size", [7, 64, 5000])
def test_any_block_is_enough_to_start_from_and_keeps_the_streams_numbering(size):
    stream = blocks(5000, first_pulse=10**12 + 5, size=size)
    with running() as rig:
        rig.send(stream)
        status = rig.heard.status(pulses_processed=5000)
    assert rig.heard.of("detection") == offline(stream) != []
    assert rig.heard.of("detection")[-1]["end_pulse"] == 10**12 + 5 + 78 * 64
    assert (status["end_pulse"], status["counters"]["pulses_missed"]) == (10**12 + 5005, 0)
    assert rig.heard.subscriber.lost == 0


def test_the_daemon_may_start_first_and_outlives_the_radar():
    feed = free_endpoint()
    with running(feed=feed) as rig:
        rig.heard.status("no feed")
        for run in (1, 2):
            with FeedSender(feed) as radar:
                assert radar.wait_for_subscriber(PATIENCE_S)
                radar.send(LAYOUT, sea(3000))
            status = rig.heard.status(pulses_processed=3000 * run, disconnects=run)
    assert (status["counters"]["streams"], status["counters"]["messages_malformed"]) == (2, 0)
    assert rig.heard.of("detection") == 2 * offline(blocks(3000))


def test_a_long_gap_is_counted_and_no_window_spans_it():
    stream = blocks(8000)
    del stream[60:64]
    with running() as rig:
        rig.send(stream)
        counters = rig.heard.status(pulses_processed=8000 - 256)["counters"]
    ends = {detection["end_pulse"] for detection in rig.heard.of("detection")}
    assert (counters["gaps"], counters["pulses_missed"]) == (1, 256)
    assert 60 * 64 in ends
    assert min(end for end in ends if end > 60 * 64) >= 64 * 64 + 512
    assert rig.heard.of("detection") == offline(stream)


def test_garbage_and_repeats_change_no_detection():
    stream = blocks(4000)
    with running() as rig:
        for block in stream:
            rig.send([block, block])
            rig.radar.send_frames([b"\x00garbage", block.samples.tobytes()])
        counters = rig.heard.status(pulses_processed=4000, messages_malformed=63)["counters"]
    assert (counters["pulses_late"], counters["messages_malformed"]) == (4000, 63)
    assert rig.heard.of("detection") == offline(stream)


def test_a_feed_of_nothing_but_garbage_says_why():
    with running() as rig:
        assert rig.radar.wait_for_subscriber(PATIENCE_S)
        rig.radar.send_frames([sea(64).tobytes()])
        assert "feed-format" in rig.heard.status("bad feed")["detail"]


def test_an_oversized_frame_is_counted_and_the_feed_carries_on():
    with running() as rig:
        rig.send(blocks(64))
        rig.radar.send_frames([b"header", bytes(wire.MAX_FRAME_BYTES + 1)])
        rig.heard.status(messages_malformed=1)
        keep_sending(rig, lambda status: status["counters"]["pulses_processed"] > 64)


def keep_sending(rig, condition, pulses=64):
    """Sends until a status meets the condition, and returns that status."""
    deadline_s, samples = time.monotonic() + PATIENCE_S, sea(pulses)
    while not condition(status := rig.heard.status()):
        assert time.monotonic() < deadline_s, status
        rig.radar.send(LAYOUT, samples)
    return status


def test_nan_and_flat_channels_raise_no_alarm_and_the_live_one_carries_on():
    layout = replace(LAYOUT, pols=("HH", "HV", "VV"))
    samples = sea(8000, layout)
    samples[:, 1], samples[:, 2], samples[3000:3100] = 137, np.nan, np.inf
    with running(pfa=1e-4) as rig:
        rig.send([Block(layout, samples, 0)])
        status = rig.heard.status(pulses_processed=8000)
    detections = rig.heard.of("detection")
    assert (status["state"], status["live_pols"]) == ("detecting", ["HH"])
    assert {detection["cell"] for detection in detections} == {TARGET_CELL}
    assert detections[-1]["end_pulse"] == 8000
    json.dumps(rig.heard.messages, allow_nan=False)


def test_a_changed_geometry_is_followed_and_ends_the_old_tracks():
    other = Layout(2000.0, 20, ("HH", "VV"), 100.0, 30.0, 5e9)
    with running() as rig:
        rig.send(blocks(7000) + blocks(14000, 7000, other))
        status = rig.heard.status(pulses_processed=21000)
    changes = dict.fromkeys((track["id"], track["state"]) for track in rig.heard.of("track"))
    lives = [(1, "tentative"), (1, "confirmed"), (1, "ended"), (2, "tentative"), (2, "confirmed")]
    assert list(changes) == lives
    assert (status["layout"]["cells"], status["counters"]["streams"]) == (20, 2)


def test_a_stream_that_the_settings_cannot_serve_is_refused_with_the_reason():
    with running(pol="vv") as rig:
        rig.send(blocks(640))
        assert "VV" in rig.heard.status("bad feed", pulses_refused=640)["detail"]
        rig.send(blocks(3000, 640, replace(LAYOUT, pols=("HH", "VV"))))
        assert rig.heard.status("detecting")["live_pols"] == ["VV"]


def test_status_names_each_state_and_nothing_is_raised_while_warming_up():
    def send(samples, azimuth_deg, state):
        rig.radar.send(LAYOUT, samples, azimuth_deg=azimuth_deg)
        assert rig.heard.status(pulses_processed=rig.radar.next_pulse)["state"] == state

    with running() as rig:
        rig.heard.status("no feed")
        assert rig.radar.wait_for_subscriber(PATIENCE_S)
        send(sea(1024), 10, "warming up")
        assert rig.heard.of("detection") == rig.heard.of("track") == []
        send(sea(2048), 10, "detecting")
        send(sea(1024), np.linspace(10, 40, 1024), "antenna moving")
        send(sea(5120), 40, "detecting")
        send(0 * sea(1024), 40, "no live channel")


def test_a_stale_feed_raises_the_alarm_fails_healthz_and_ends_the_tracks():
    with running(stale_after=0.5, http=ANY_PORT) as rig:
        rig.send(blocks(7000))
        # Subscribers hear a status just before the page does, so this waits for a later one.
        rig.heard.status("stale feed", pulses_processed=7000)
        rig.heard.status("stale feed")
        with pytest.raises(HTTPError, match="503"):
            urlopen(rig.daemon.outlets.page_url + "healthz")
    assert rig.heard.of("track")[-1]["state"] == "ended"


class SlowEngine(LocalEngine):
    delay_s = 0.02

    def push(self, block):
        time.sleep(self.delay_s)
        return super().push(block)


def test_under_overload_it_skips_to_fresh_data_counts_it_and_says_so():
    engine = SlowEngine()
    with running(engine, max_lag=0.2) as rig:
        rig.send(blocks(64))
        status = keep_sending(rig, lambda s: s["counters"]["pulses_skipped"] > 0, pulses=10_000)
        assert status["state"] == "overloaded"
        assert status["pulses_queued"] < status["counters"]["pulses_skipped"]
        engine.delay_s = 0
        sent = rig.radar.next_pulse
        last = rig.heard.until(lambda m: m["type"] == "status" and m["end_pulse"] == sent)
    counters = last["counters"]
    assert counters["pulses_processed"] + counters["pulses_skipped"] == sent
    assert counters["pulses_missed"] == last["pulses_queued"] == 0


class Relay:
    """Passes TCP on. Once frozen, its open connections go silent without closing."""

    def __init__(self, endpoint):
        self._target = ("127.0.0.1", int(endpoint.rpartition(":")[2]))
        self._server = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._peers, self._opened, self._stop = {}, [self._server], threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def freeze(self):
        self._peers = {}

    def _run(self):
        while not self._stop.is_set():
            for ready in select.select([self._server, *self._peers], [], [], 0.05)[0]:
                if ready is self._server:
                    near, far = ready.accept()[0], socket.create_connection(self._target)
                    self._peers.update({near: far, far: near})
                    self._opened += [near, far]
                    continue
                with suppress(OSError, KeyError):
                    if data := ready.recv(65536):
                        self._peers[ready].sendall(data)
                        continue
                self._peers.pop(ready, None)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for opened in self._opened:
            opened.close()


def test_a_frozen_link_to_the_radar_gives_a_stale_feed_alarm_and_then_recovers():
    radar = FeedSender(ANY_PORT)
    with (
        Relay(radar.endpoint) as relay,
        running(None, radar, feed=relay.endpoint, stale_after=1) as rig,
    ):
        rig.send(blocks(640))
        rig.heard.status(pulses_processed=640)
        relay.freeze()
        keep_sending(rig, lambda status: status["state"] == "stale feed")
        status = keep_sending(rig, lambda status: status["counters"]["pulses_processed"] > 640)
    assert status["counters"]["pulses_missed"] > 0
    assert status["counters"]["disconnects"] >= 1


def test_a_subscriber_recovers_from_a_frozen_link_and_sees_what_it_lost():
    with (
        running() as rig,
        Relay(rig.daemon.outlets.endpoint) as relay,
        Subscriber(relay.endpoint, ["status"]) as subscriber,
    ):
        seen = [subscriber.receive(PATIENCE_S)["seq"]]
        relay.freeze()
        while not subscriber.lost:
            seen.append(subscriber.receive(PATIENCE_S)["seq"])
            assert len(seen) < 1000
    assert subscriber.lost == seen[-1] - seen[0] + 1 - len(seen)


def test_a_subscriber_that_stops_reading_loses_only_its_own_messages():
    def send():
        message = Status(0, 0, State.DETECTING, "x" * 2000, "cfar", 0.512, 1e-3)
        publisher.send(message)
        return message.seq

    publisher = Publisher(ANY_PORT)
    with Subscriber(publisher.endpoint) as stalled, Subscriber(publisher.endpoint) as keen:
        for subscriber in (stalled, keen):
            wait_until(lambda s=subscriber: send() and s.receive(0.05))
        for _ in range(30):
            last = max(send() for _ in range(500))
            while keen.receive(PATIENCE_S)["seq"] != last:
                pass
        wait_until(lambda: send() and drained(stalled).lost)
    publisher.close()
    assert keen.lost == 0


def drained(subscriber):
    while subscriber.receive(0.05):
        pass
    return subscriber


def test_a_stopped_subscriber_or_browser_holds_nothing_up():
    stream = blocks(20_000, size=256)
    with running(http=ANY_PORT) as rig, zmq.Context.instance().socket(zmq.SUB) as stopped:
        stopped.rcvhwm, stopped.rcvbuf, stopped.linger = 1, 1024, 0
        stopped.subscribe(b"")
        stopped.connect(rig.daemon.outlets.endpoint)
        port = int(rig.daemon.outlets.page_url.rstrip("/").rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as browser:
            browser.sendall(b"GET /live?cell=6 HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" * 200)
            rig.send(stream)
            rig.heard.status(pulses_processed=20_000)
    assert rig.heard.of("detection") == offline(stream)


def test_site_bearing_and_sign_reach_every_outlet(tmp_path):
    log = tmp_path / "detections.jsonl"
    with (
        socket.socket(type=socket.SOCK_DGRAM) as nmea,
        socket.socket(type=socket.SOCK_DGRAM) as cat,
    ):
        flags = {"latitude": 44.6, "longitude": -63.4, "azimuth": 0, "doppler_sign": -1}
        for name, plotter in (("nmea", nmea), ("asterix", cat)):
            plotter.bind(("127.0.0.1", 0))
            plotter.settimeout(PATIENCE_S)
            flags[name] = f"127.0.0.1:{plotter.getsockname()[1]}"
        with running(**flags, http=ANY_PORT, detection_log=log) as rig:
            rig.send(blocks(7000))
            track = rig.heard.until(lambda heard: confirmed(heard) and heard["velocity_mps"])
            rig.heard.status(pulses_processed=7000)
            page = json.load(urlopen(rig.daemon.outlets.page_url + "live"))
        assert nmea.recv(999).startswith(b"$RAHBT")
        wait_until(lambda: nmea.recv(999).startswith(b"$RATLL"))
        assert cat.recv(999)[0] == 10
    assert track["velocity_mps"] == pytest.approx(-0.64, abs=0.06)
    assert track["latitude_deg"] == pytest.approx(44.6 + 975 / 111_100, abs=1e-4)
    assert page["end_pulse"]
    assert page["tracks"][0]["id"] == track["id"]
    assert track in [json.loads(line) for line in log.read_text().splitlines()]


def test_a_full_disk_does_not_stop_detection():
    stream = blocks(4000)
    with running(detection_log="/dev/full") as rig:
        rig.send(stream)
        rig.heard.status(pulses_processed=4000, output_errors=1)
    assert rig.heard.of("detection") == offline(stream)


def test_status_times_every_stage_of_every_hop():
    with running() as rig:
        rig.send(blocks(4096))
        counters = rig.heard.status(pulses_processed=4096)["counters"]
    timed = [status["hops"] for status in rig.heard.of("status") if status["hops"]["end_pulse"]]
    assert sum(len(hops["latency_ms"]) for hops in timed) == counters["decisions"] > 0
    stages = timed[0]["stage_ms"]
    assert stages.keys() >= {"receive", "correct", "features", "model", "threshold", "publish"}
    assert {len(times) for times in stages.values()} == {len(timed[0]["end_pulse"])}


def test_a_bearing_that_goes_missing_leaves_the_tracks_and_status_says_why():
    stream = blocks(12_000)
    stream[:100] = [replace(b, azimuth_deg=np.full(64, 40, np.float32)) for b in stream[:100]]
    with running(latitude=44.0, longitude=-63.0, false_tracks_per_hour=2) as rig:
        rig.send(stream)
        status = rig.heard.status(pulses_processed=12_000)
    first, *_, last = rig.heard.of("track")
    assert (first["azimuth_deg"], first["id"]) == (40, last["id"])
    assert last["azimuth_deg"] is last["latitude_deg"] is None
    assert "stopped giving a bearing" in status["detail"]
    assert status["false_tracks_per_hour"] == 2


def test_a_model_whose_folder_is_not_named_in_utf8_is_served(tmp_path):
    folder = shutil.copytree(SHIPPED / "cfar", tmp_path / os.fsdecode(b"caf\xe9"))
    with running(model=str(folder)) as rig:
        rig.send(blocks(3000))
        assert rig.heard.status("detecting")["model"].endswith("caf\\xe9")
