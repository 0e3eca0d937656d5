"""A radar, a daemon and a subscriber on loopback, for the tests of the service."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdet import Block, Detector, FeedSender, Layout, Subscriber
from streamdet.detection.offline import detect_blocks
from streamdet.outputs.messages import step_messages
from streamdet.scorers.bundle import SHIPPED
from streamdet.service.daemon import Daemon
from streamdet.service.local import LocalEngine
from streamdet.service.process import Requests, in_background
from streamdet.service.settings_file import load_settings

ANY_PORT = "127.0.0.1:0"
PATIENCE_S = 240.0
# Below those that the system gives out, and apart for each worker, so that nothing else takes one.
_FIRST_PORT = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = iter(range(_FIRST_PORT, _FIRST_PORT + 500))
LAYOUT = Layout(1000.0, 12, ("HH",), 900.0, 15.0, 9.39e9)
TARGET_CELL, TARGET_HZ = 6, 40.0
MODELS = sorted(path.parent.name for path in SHIPPED.glob("*/manifest.json"))
# A loaded test machine must not look like a stale feed or an overload.
PATIENT = {"model": "cfar", "pfa": 1e-2, "stale_after": 600, "max_lag": 600}


def sea(pulses, layout=LAYOUT, seed=0):
    """Noise, with a strong tone in one cell."""
    shape = (pulses, len(layout.pols), 2 * layout.cells)
    samples = np.random.default_rng(seed).standard_normal(shape, np.float32).view(np.complex64)
    tone = 30 * np.exp(2j * np.pi * TARGET_HZ / layout.prf_hz * np.arange(pulses))
    samples[:, :, min(TARGET_CELL, layout.cells) - 1] += tone[:, None]
    return samples


def blocks(pulses, first_pulse=0, layout=LAYOUT, size=64):
    return list(Block(layout, sea(pulses, layout), first_pulse).pieces(size))


def offline(stream, topic="detection", **options):
    """The messages that a detector gives for these blocks, with no daemon."""
    layout = stream[0].layout
    steps = detect_blocks(stream, Detector(layout, **{"model": "cfar", "pfa": 1e-2, **options}))
    return essence([m.plain() for step in steps for m in step_messages(step)], topic)


def essence(messages, topic="detection"):
    """One topic's messages, less what depends on how they travelled."""
    transport = {"latency_ms", "version", "run", "seq", "stream", "file"}
    return [
        {key: value for key, value in message.items() if key not in transport}
        # A Unix time in float64 is good to a fraction of a microsecond, wherever blocks start.
        | {"time": message["time"] and round(message["time"], 6)}
        for message in messages
        if message["type"] == topic
    ]


def free_endpoint():
    """For tests that must name a port before they bind it."""
    for port in _OWN_PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"tcp://127.0.0.1:{port}"
    raise AssertionError("no port is left")


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return result


class Listener:
    """Keeps everything that a daemon publishes."""

    def __init__(self, subscriber, alive):
        self.subscriber, self._alive, self.messages = subscriber, alive, []

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s and self._alive():
            if message := self.subscriber.receive(0.2):
                self.messages.append(message)
                if condition(message):
                    return message
        raise AssertionError(f"it never came; the last message was {self.messages[-1:]}")

    def status(self, state=None, **counters):
        """The next status with this state, and at least these counts."""
        return self.until(
            lambda message: (
                message["type"] == "status"
                and state in (None, message["state"])
                and all(message["counters"][name] >= least for name, least in counters.items())
            )
        )

    def of(self, topic):
        return essence(self.messages, topic)


@dataclass
class Rig:
    radar: FeedSender
    heard: Listener
    daemon: Daemon
    requests: Requests

    def send(self, stream):
        assert self.radar.wait_for_subscriber(PATIENCE_S)
        for block in stream:
            self.radar.send_block(block)


@contextmanager
def running(engine=None, radar=None, config=None, subscriber_keys=None, **flags):
    """A daemon on a thread of this process, with a subscriber that has already joined."""
    with ExitStack() as stack:
        radar = radar or FeedSender(ANY_PORT)
        stack.callback(radar.close, 0)
        defaults = {} if config else PATIENT
        flags = {**defaults, "feed": radar.endpoint, "publish": ANY_PORT, **flags}
        read = lambda: load_settings(config, flags)  # noqa: E731
        daemon = stack.enter_context(Daemon(read(), engine or LocalEngine(), read))
        requests = Requests()
        job = in_background(lambda: daemon.run(requests))
        stack.callback(job.result, PATIENCE_S)
        stack.callback(requests.stop.set)
        subscriber = Subscriber(daemon.outlets.endpoint, **subscriber_keys or {})
        heard = Listener(stack.enter_context(subscriber), lambda: not job.done())
        heard.status()
        yield Rig(radar, heard, daemon, requests)


@contextmanager
def started(*args, program=(sys.executable, "-m", "streamdet"), **options):
    """A command in a process of its own, which does not outlive the block."""
    with subprocess.Popen([*program, *map(str, args)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@dataclass
class Service:
    process: subprocess.Popen
    heard: Listener
    publish: str
    log_path: Path

    def log(self):
        return [json.loads(line) for line in self.log_path.read_text().splitlines()]


@contextmanager
def service(folder, feed, *args, **options):
    """`streamdet run` in a process of its own, with a subscriber that has already joined."""
    publish, log_path = free_endpoint(), folder / "daemon.log"
    command = ("run", "--feed", feed, "--publish", publish, *args)
    with (
        log_path.open("w") as log,
        started(*command, stderr=log, **options) as process,
        Subscriber(publish) as subscriber,
    ):
        heard = Listener(subscriber, lambda: process.poll() is None)
        try:
            heard.status()
            yield Service(process, heard, publish, log_path)
        finally:
            print(log_path.read_text())  # shown if the test fails


def as_flags(settings):
    return [word for k, v in settings.items() for word in (f"--{k.replace('_', '-')}", v)]
