"""Feeds a real daemon hours of faulty radar data on loopback, and checks that it holds up.

The feed has gaps, reordered and repeated blocks, garbage, NaN samples and restarts, and some
subscribers never read. It passes if the daemon survives, its memory stays flat within 5 %, and
each of its counters equals the sender's own tally.
"""

import json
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

from streamdet import Block, FeedSender, Layout, Subscriber
from streamdet.transport import wire

FAULT_SHARE = 0.005  # of the blocks, for each of the five faults
RESTARTS = 36
IN_FLIGHT_PULSES = 100_000  # fewer blocks than a sender queues, so its tally is exact
PATIENCE_S = 300.0
MEMORY_SLACK = 0.05


class FaultyRadar:
    """Sends noise with a target that comes and goes, and tallies what the daemon should count."""

    def __init__(self, cells, seed):
        self.sender = FeedSender("127.0.0.1:0")
        self.tally = Counter(streams=1)
        self.numbered = 0  # pulses, sent or not
        self._rng = np.random.default_rng(seed)
        self._layout = Layout(1000.0, cells, ("HH",), 500.0, 15.0, 9.39e9)
        self._cells = cells
        self._sea = self._rng.standard_normal((60_000, 1, 2 * cells + 2), "f4").view("c8")
        self._sea[:20_000, 0, cells // 2] += 20 * np.exp(0.3j * np.arange(20_000))

    def step(self):
        """One block, now and then with a fault before it."""
        fault = int(self._rng.random() / FAULT_SHARE)
        if self.sender.next_pulse < 2000:  # what is lost before a stream is joined cannot be seen
            fault = -1
        block = self._block()
        if fault == 0:
            self.tally.update(gaps=1, pulses_missed=len(block.samples))
            block = self._block()
        elif fault == 1:
            self._send(self._block())
            self.tally.update(gaps=1, pulses_missed=len(block.samples))
            self.tally.update(pulses_late=len(block.samples))
        elif fault == 2:
            self._send(block)
            self.tally.update(pulses_late=len(block.samples))
        elif fault == 3:
            self._send_garbage(block)
        elif fault == 4:
            block = replace(block, samples=np.full_like(block.samples, np.nan))
        self._send(block)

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
        self.sender.next_pulse = 0

    def _block(self):
        first, pulses = self.sender.next_pulse, int(self._rng.integers(64, 400))
        self.sender.next_pulse += pulses
        self.numbered += pulses
        at = first % (len(self._sea) - 400)
        return Block(self._layout, self._sea[at : at + pulses, :, : self._layout.cells], first)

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
        options += ["--model", model, "--pfa", "1e-2", "--log-level", "error"]
        self.process = subprocess.Popen([sys.executable, "-m", "streamdet", "run", *options])
        self.counters = Counter()
        self.rss_mb = []
        self._subscriber = Subscriber(self.endpoint, ["status"])

    def settled(self):
        """Pulses that the daemon is done with, one way or another."""
        return sum(self.counters[f"pulses_{how}"] for how in ("processed", "skipped", "late"))

    def wait_for(self, pulses):
        """Reads statuses until so many pulses are settled."""
        deadline_s = time.monotonic() + PATIENCE_S
        while self.settled() < pulses:
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise click.ClickException(f"the daemon died or stuck at {dict(self.counters)}")
            if status := self._subscriber.receive(1.0):
                self.counters = Counter(status["counters"])
                self.rss_mb.append((self.settled(), status["rss_mb"]))


def stalled_subscriber(endpoint):
    socket = zmq.Context.instance().socket(zmq.SUB)
    socket.rcvhwm, socket.linger = 1, 0
    socket.subscribe(b"")
    socket.connect(endpoint)
    return socket


def soak(radar, daemon, pulses):
    radar.sender.wait_for_subscriber(PATIENCE_S)
    for part in range(1, RESTARTS + 2):
        with stalled_subscriber(daemon.endpoint):
            while radar.numbered < pulses * part / (RESTARTS + 1) or radar.sender.next_pulse < 3000:
                radar.step()
                daemon.wait_for(radar.tally["pulses_received"] - IN_FLIGHT_PULSES)
        if part <= RESTARTS:
            radar.restart()
    daemon.wait_for(radar.tally["pulses_received"])


def memory_mb(daemon):
    """The median early in the run, once caches have filled, and the median at its end."""
    total = daemon.settled()
    readings = [mb for settled, mb in daemon.rss_mb if settled >= total / 10]
    some = max(len(readings) // 9, 1)
    return statistics.median(readings[:some]), statistics.median(readings[-some:])


@click.command(help=__doc__)
@click.option("--hours", type=click.FloatRange(0.01, 48), default=6.0, show_default=True)
@click.option("--cells", type=click.IntRange(1, 100), default=10, show_default=True)
@click.option("--model", default="cfar", show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(hours, cells, model, seed):
    radar, began_s = FaultyRadar(cells, seed), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Watched(Path(folder), radar.sender.endpoint, model)
        try:
            soak(radar, daemon, hours * 3.6e6)
        finally:
            daemon.process.terminate()
            exit_code = daemon.process.wait(30)
            radar.sender.close(0)
    early_mb, late_mb = memory_mb(daemon)
    accounted = sum(daemon.counters[f"pulses_{how}"] for how in ("processed", "skipped", "missed"))
    checks = {
        "exits_0": exit_code == 0,
        "memory_flat": abs(late_mb / early_mb - 1) <= MEMORY_SLACK,
        "every_pulse_accounted_for": accounted == radar.numbered,
        "counters_equal_tally": all(daemon.counters[k] == n for k, n in radar.tally.items()),
    }
    report = {
        "radar_hours": round(radar.numbered / 3.6e6, 3),
        "wall_s": round(time.monotonic() - began_s),
        "rss_mb": {"early": early_mb, "late": late_mb, "most": max(mb for _, mb in daemon.rss_mb)},
        "sent": radar.tally,
        "counted": daemon.counters,
        "checks": checks,
    }
    click.echo(json.dumps(report, indent=1))
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
