"""Feeds with faults: each is either mended, or named in a status that fails the health check."""

import os
import signal
import time
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from scipy.signal import lfilter

from streamdet import Block, FeedSender, Layout
from streamdet.detection import footprint
from streamdet.service import daemon, shedding
from streamdet.service.local import LocalEngine
from streamdet.transport import wire
from streamdet.transport.sender import Pace
from tests.service.rig import (
    ANY_PORT,
    LAYOUT,
    PATIENCE_S,
    PATIENT,
    TARGET_CELL,
    as_flags,
    blocks,
    offline,
    running,
    sea,
    service,
    wait_until,
)

rng = np.random.default_rng


@pytest.fixture(autouse=True)
def frequent_status(monkeypatch):
    monkeypatch.setattr(daemon, "STATUS_EVERY_S", 0.1)


def changed(name, value, stream=None):
    """Nine seconds of blocks, with a field of each or of its layout from `value(block)`."""
    for block in stream or blocks(9000):
        if hasattr(block, name):
            yield replace(block, **{name: value(block)})
        else:
            yield replace(block, layout=replace(block.layout, **{name: value(block)}))


def pulses(block):
    return np.arange(block.first_pulse, block.end_pulse)


def scrambled():
    clutter = lfilter([10], [1, -0.95], sea(9000), axis=0)
    turned = clutter * np.exp(2j * np.pi * rng(0).random((9000, 1, 1)))
    return Block(LAYOUT, turned.astype("c8"), 0).pieces(64)


def last_status(rig, stream, new_ids=False):
    stream = list(stream)
    for block in stream:
        rig.radar.stream = str(block.first_pulse) if new_ids else rig.radar.stream
        rig.send([block])
    return rig.heard.status(pulses_processed=sum(len(block.samples) for block in stream))


FAULTS = {
    "stream": lambda: blocks(9000),
    "prf_hz": lambda: changed("prf_hz", lambda b: 1000 + 50 * (b.first_pulse // 1500 % 2)),
    "spacing_m": lambda: changed("spacing_m", lambda b: 15 + b.first_pulse // 64 % 2),
    "azimuth_deg": lambda: changed("azimuth_deg", lambda b: pulses(b) * 0.144 % 360),
    "too long to bridge": lambda: [b for b in blocks(9000) if b.first_pulse % 896 < 384],
    "phase is random": scrambled,
    "repeats the samples": lambda: changed("samples", lambda _: sea(64), blocks(8960)),
    "cells 3 to 4": lambda: changed("samples", lambda b: b.samples * (np.arange(12) // 2 != 1)),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_feed_that_can_raise_no_alarm_fails_healthz_within_ten_seconds_and_says_why(cause):
    with running(http=ANY_PORT) as rig:
        status = last_status(rig, FAULTS[cause](), new_ids=cause == "stream")
        rig.heard.status()
        with pytest.raises(HTTPError, match="503") as refusal:
            urlopen(rig.daemon.outlets.page_url + "healthz")
        assert cause in refusal.value.read().decode()
    assert not status["healthy"]


def swapped():
    stream = blocks(9000, size=50)
    for n in range(5, len(stream) - 1, 10):
        stream[n : n + 2] = stream[n + 1], stream[n]
    return stream


def jittery(size, shape):
    noise = rng(size)
    angles = lambda b: np.full(len(b.samples), noise.normal(0, 0.4, shape(b)) % 360)  # noqa: E731
    return changed("azimuth_deg", angles, blocks(9000, size=size))


def wandering():
    sited = blocks(9000, layout=replace(LAYOUT, latitude_deg=44.0, longitude_deg=-63.0))
    return changed("latitude_deg", lambda b: 44 + 1e-6 * np.sin(b.first_pulse), sited)


MENDED = {
    "a pulse lost": lambda: [b.part(0, 299) for b in blocks(9000, size=300)],
    "frames": lambda: blocks(9000, size=128)[::2],
    "swaps": swapped,
    "bearing by pulse": lambda: jittery(64, lambda b: len(b.samples)),
    "bearing by block": lambda: jittery(64, lambda _: 1),
    "bearing by long block": lambda: jittery(200, lambda _: 1),
    "site": wandering,
}


@pytest.mark.parametrize("fault", MENDED)
def test_a_feed_with_small_faults_is_healthy_and_gives_one_track(fault):
    with running() as rig:
        status = last_status(rig, MENDED[fault]())
    assert (status["state"], status["healthy"]) == ("detecting", True)
    assert status["counters"]["decisions"] > 90
    tracks = [track for track in rig.heard.of("track") if track["was_confirmed"]]
    assert {(track["id"], track["cell"]) for track in tracks} == {(1, TARGET_CELL)}
    if fault == "swaps":
        assert rig.heard.of("detection") == offline(blocks(9000))
        assert status["counters"]["pulses_missed"] == status["counters"]["pulses_late"] == 0


def test_health_returns_with_the_decisions():
    with running() as rig:
        assert not last_status(rig, FAULTS["azimuth_deg"]())["healthy"]
        rig.send(blocks(3000, 9000))
        assert rig.heard.status(pulses_processed=12_000)["healthy"]


def test_dead_cells_in_an_exclusion_zone_are_no_fault_and_a_zone_that_cannot_be_placed_is_named():
    zones = [{"cells": (3, 4)}, {"name": "pier", "range_m": (0, 50)}, {"azimuth_deg": (0, 9)}]
    stream = changed("first_range_m", lambda _: None, list(FAULTS["cells 3 to 4"]()))
    with running(zone=zones) as rig:
        status = last_status(rig, stream)
    assert status["healthy"]
    assert "zone 'pier' is not applied: it is in metres" in status["detail"]
    assert "zone 3 is not applied: it has bearings" in status["detail"]


def test_a_geometry_that_does_not_fit_in_memory_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(footprint, "free_bytes", lambda: 1e9)
    layout = Layout(20_000.0, 1250, ("HH", "HV", "VH", "VV"))
    with running(model="default") as rig:
        rig.send([Block(layout, sea(1, layout), 0)])
        detail = rig.heard.status("bad feed", pulses_refused=1)["detail"]
    assert "1250 cells x 4 polarizations at 20000 Hz need" in detail


class CostlyEngine(LocalEngine):
    """Serves so many cells in real time."""

    capacity = 60

    def push(self, block):
        time.sleep(len(block.samples) / 1000 * block.layout.cells / self.capacity)
        return super().push(block)


def test_a_radar_that_is_too_big_is_watched_in_part_and_whole_again_when_it_can_be(monkeypatch):
    monkeypatch.setattr(shedding, "FIRST_CALM_S", 2.0)
    layout, engine = replace(LAYOUT, cells=400), CostlyEngine()
    stream, statuses = blocks(64_000, layout=layout), []

    def send_until(condition):
        for block in paced:
            rig.send([block])
            while message := rig.heard.subscriber.receive(0):
                statuses.extend([message] * (message["type"] == "status"))
                if condition(message):
                    return
        raise AssertionError(statuses[-1])

    with running(engine, max_lag=0.5) as rig:
        paced = Pace()(stream)
        send_until(lambda m: m.get("state") == "confirmed" and m["cell"] == TARGET_CELL)
        send_until(lambda m: m.get("state") == "blind ranges")
        (blind,) = statuses[-1]["blind_ranges"]
        assert 32 < blind["first_cell"] <= 61 < blind["last_cell"] == 400
        assert not statuses[-1]["healthy"]
        assert "too big" in statuses[-1]["detail"]
        engine.capacity = 1e9
        send_until(lambda m: m.get("state") == "detecting" and not m["blind_ranges"])


def test_a_stalled_detection_log_holds_up_no_decision(tmp_path):
    os.mkfifo(tmp_path / "log")
    reader, stream = os.open(tmp_path / "log", os.O_RDONLY | os.O_NONBLOCK), blocks(30_000)
    with running(detection_log=tmp_path / "log") as rig:
        last_status(rig, stream)
    os.close(reader)
    assert rig.heard.of("detection") == offline(stream)


def test_it_survives_a_long_stall_on_a_feed_of_one_pulse_a_message(tmp_path):
    flags = as_flags(PATIENT | {"stale_after": 2})
    with FeedSender(ANY_PORT) as radar, service(tmp_path, radar.endpoint, *flags) as running_one:
        assert radar.wait_for_subscriber(PATIENCE_S)
        for block in Pace()(blocks(9000)):
            for piece in block.pieces(1):
                radar.send_block(piece)
            if block.first_pulse in (640, 8000):
                running_one.process.send_signal(
                    signal.SIGSTOP if block.first_pulse < 8000 else signal.SIGCONT
                )
        status = running_one.heard.until(lambda m: m["type"] == "status" and m["end_pulse"] == 9000)
    assert status["counters"]["disconnects"] == 0


def test_a_flood_of_the_largest_blocks_is_bounded_and_sigterm_still_ends_it(tmp_path):
    layout = Layout(1000.0, 128)
    samples = sea(wire.MAX_BLOCK_PULSES, layout)
    with FeedSender(ANY_PORT) as radar, service(tmp_path, radar.endpoint, "--model", "cfar") as one:
        assert radar.wait_for_subscriber(PATIENCE_S)
        process, data = psutil.Process(one.process.pid), samples.tobytes()
        before, most = process.memory_info().rss, 0
        for n in range(16):
            header = wire.encode_block("a", Block(layout, samples[:1], n * len(samples)))[0]
            radar._bound.socket.send_multipart([header, data], copy=False)

        def received():
            nonlocal most
            most = max(most, process.memory_info().rss)
            message = one.heard.subscriber.receive(0.01) or {}
            return message.get("counters", {}).get("pulses_received", 0) >= 14 * len(samples)

        wait_until(received)
        one.process.terminate()
        assert one.process.wait(10) == 0
    assert most - before < 700e6
