"""Feeds a real daemon hours of faulty radar data on loopback, and checks that it holds up.

The sea is simulated, with traffic and one small target. The feed has gaps, swapped and repeated
blocks, garbage, NaN and zero fill, jitter in its bearing and site, and restarts. The daemon is
stalled once, and some subscribers never read. It passes if the daemon survives, its memory stays
flat within 5 %, its counters equal the sender's own tally, and the target is tracked.
"""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import zmq

from streamdet import FeedSender, Layout, Subscriber
from streamdet.recordings.simulator import Sea, Target, random_traffic, simulate
from streamdet.transport import wire

FAULT_SHARE = 0.005  # of the blocks, for each of the seven faults
STREAM_S, OPENING_S = 600.0, 20.0  # between two restarts; and the time to find the target in
IN_FLIGHT_PULSES = 60_000  # fewer blocks than a sender queues, so its tally is exact
PATIENCE_S = 300.0
MEMORY_SLACK, LEAST_TRACKED = 0.05, 0.9
TARGET_CELL, TARGET_DB = 4, 5.0


class FaultyRadar:
    """Sends one sea after another, and tallies what the daemon should count."""

    def __init__(self, cells, seed):
        self.sender = FeedSender("127.0.0.1:0")
        self.tally = Counter(streams=1)
        self.numbered = self.lost = self.repeated = 0  # pulses
        self._rng = np.random.default_rng(seed)
        self._layout = Layout(1000.0, cells, ("HH",), 500.0, 15.0, 9.39e9, 1.0, 44.6, -63.4)
        self._cells = cells

    def stream(self, seconds):
        """Sends it a block at a time, now and then with a fault, and turns after each."""
        rng, layout = self._rng, self._layout
        echoes = [Target.in_cell(TARGET_CELL, layout, scr_db=TARGET_DB)]
        echoes += random_traffic(rng, layout, seconds, every_s=60)
        sea = Sea.preset(("moderate", "swell", "calm")[self.tally["streams"] % 3]).unclipped()
        scene = simulate(sea, echoes, layout, seconds, int(rng.integers(1 << 30)))
        blocks = map(self._jittered, scene.blocks(int(rng.integers(64, 160))))
        for block in blocks:
            # What is lost before a stream is joined, or at its end, cannot be seen.
            inside = 2000 < block.first_pulse < scene.pulses - 2000
            self._send_with(int(rng.random() / FAULT_SHARE) if inside else -1, block, blocks)
            yield
        self.numbered += scene.pulses

    def _send_with(self, fault, block, blocks):
        if fault in (0, 1):  # a gap that is bridged, and one that is too long
            for _ in range(1 + 6 * fault):
                self.lost += len(block.samples)
                block = next(blocks)
        elif fault == 2:
            self._send(next(blocks))
        elif fault == 3:
            self._send(block)
            self.repeated += len(block.samples)
        elif fault == 4:
            self._send_garbage(block)
        elif fault in (5, 6):
            block = replace(block, samples=np.full_like(block.samples, (np.nan, 0)[fault - 5]))
        self._send(block)

    def _jittered(self, block):
        layout = replace(block.layout, latitude_deg=44.6 + self._rng.normal(0, 1e-6))
        azimuth_deg = self._rng.normal(129, 0.4, len(block.samples))
        return replace(block, layout=layout, azimuth_deg=azimuth_deg)

    def restart(self):
        """In turn: a new process, a new geometry, and numbering from zero under the old id."""
        kind = self.tally["streams"] % 3
        self.tally.update(streams=1)
        if kind == 0:
            self.sender.close()
            self.sender = FeedSender(self.sender.endpoint)
            self.sender.wait_for_subscriber(PATIENCE_S)
        elif kind == 1:
            self._layout = replace(self._layout, cells=2 * self._cells + 1 - self._layout.cells)

    def _send(self, block):
        self.sender.send_frames(wire.encode_block(self.sender.stream, block))
        self.tally.update(pulses_received=len(block.samples))

    def _send_garbage(self, block):
        header, samples = wire.encode_block(self.sender.stream, block)
        forms = [[self._rng.bytes(50)], [header[:-9], samples], [header, samples[:-3]]]
        self.sender.send_frames(forms[self._rng.integers(len(forms))])
        self.tally.update(messages_malformed=1)


class Watched:
    """The daemon's process, and its statuses."""

    def __init__(self, folder, feed, model):
        self.endpoint = f"ipc://{folder}/publish"
        options = ["--feed", feed, "--publish", self.endpoint, "--http", "127.0.0.1:0"]
        options += ["--detection-log", folder / "detections.jsonl", "--detection-log-mb", "1"]
        options += ["--alarms", folder / "alarms", "--alarms-mb", "200"]
        options += ["--model", model, "--max-lag", "600", "--log-level", "error"]
        self.process = subprocess.Popen([sys.executable, "-m", "streamdet", "run", *options])
        self.counters = Counter()
        self.rss_mb = []
        self._subscriber = Subscriber(self.endpoint, ["status", "track"])
        self.tracked = set()  # each stream's spans of 2 s with a report on the target
        self._streams = self._end_pulse = 0

    def settled(self):
        """Pulses that the daemon is done with, one way or another."""
        return sum(self.counters[f"pulses_{how}"] for how in ("processed", "skipped", "late"))

    def wait_for(self, pulses):
        """Reads statuses until so many pulses are settled."""
        deadline_s = time.monotonic() + PATIENCE_S
        while self.settled() < pulses:
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise click.ClickException(f"the daemon died or stuck at {dict(self.counters)}")
            if message := self._subscriber.receive(1.0):
                self._note(message)

    def _note(self, message):
        if message["type"] == "status":
            self.counters = Counter(message["counters"])
            self.rss_mb.append((self.settled(), message["rss_mb"]))
        elif message["state"] == "confirmed" and abs(message["cell"] - TARGET_CELL) <= 1:
            self._streams += message["end_pulse"] < self._end_pulse - 5000
            self._end_pulse = message["end_pulse"]
            if self._end_pulse > 1000 * OPENING_S:
                self.tracked.add((self._streams, self._end_pulse // 2000))


def stalled_subscriber(endpoint):
    socket = zmq.Context.instance().socket(zmq.SUB)
    socket.rcvhwm, socket.linger = 1, 0
    socket.subscribe(b"")
    socket.connect(endpoint)
    return socket


def stall(radar, daemon, seconds):
    """A long stall drops the link, so the radar waits: what was in flight could not be tallied."""
    daemon.wait_for(radar.tally["pulses_received"])
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    daemon.process.send_signal(signal.SIGCONT)
    time.sleep(seconds / 2)
    radar.sender.wait_for_subscriber(PATIENCE_S)


def soak(radar, daemon, seconds, streams):
    radar.sender.wait_for_subscriber(PATIENCE_S)
    for part in range(streams):
        with stalled_subscriber(daemon.endpoint):
            for turn, _ in enumerate(radar.stream(seconds / streams)):
                if (part, turn) == (1, 100):
                    stall(radar, daemon, min(9, seconds / 100))
                daemon.wait_for(radar.tally["pulses_received"] - IN_FLIGHT_PULSES)
        daemon.wait_for(radar.tally["pulses_received"])
        if part < streams - 1:
            radar.restart()


def memory_mb(daemon):
    """The median early in the run, once caches have filled, and the median at its end."""
    total = daemon.settled()
    readings = [mb for settled, mb in daemon.rss_mb if settled >= total / 10]
    some = max(len(readings) // 9, 1)
    return statistics.median(readings[:some]), statistics.median(readings[-some:])


@click.command(help=__doc__)
@click.option("--hours", type=click.FloatRange(0.05, 48), default=6.0, show_default=True)
@click.option("--cells", type=click.IntRange(14, 100), default=40, show_default=True)
@click.option("--model", default="default", show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(hours, cells, model, seed):
    radar, began_s = FaultyRadar(cells, seed), time.monotonic()
    streams = max(round(hours * 3600 / STREAM_S), 4)
    with tempfile.TemporaryDirectory() as folder:
        daemon = Watched(Path(folder), radar.sender.endpoint, model)
        try:
            soak(radar, daemon, hours * 3600, streams)
        finally:
            daemon.process.terminate()
            exit_code = daemon.process.wait(30)
            radar.sender.close(0)
    early_mb, late_mb = memory_mb(daemon)
    accounted = sum(daemon.counters[f"pulses_{how}"] for how in ("processed", "skipped", "missed"))
    counted = daemon.counters
    unmended = counted["pulses_late"] - radar.repeated  # swaps that came too late to be undone
    tracked = 2 * len(daemon.tracked) / (hours * 3600 - streams * OPENING_S)
    checks = {
        "exits_0": exit_code == 0,
        "memory_flat": abs(late_mb / early_mb - 1) <= MEMORY_SLACK,
        "every_pulse_accounted_for": accounted == radar.numbered,
        "counters_equal_tally": all(daemon.counters[k] == n for k, n in radar.tally.items()),
        "losses_equal_tally": counted["pulses_missed"] - unmended == radar.lost,
        "target_tracked": tracked >= LEAST_TRACKED,
    }
    report = {
        "radar_hours": round(radar.numbered / 3.6e6, 3),
        "wall_s": round(time.monotonic() - began_s),
        "rss_mb": {"early": early_mb, "late": late_mb, "most": max(mb for _, mb in daemon.rss_mb)},
        "tracked_share": round(tracked, 3),
        "sent": radar.tally,
        "counted": daemon.counters,
        "checks": checks,
    }
    click.echo(json.dumps(report, indent=1))
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
