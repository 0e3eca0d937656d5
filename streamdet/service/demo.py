"""A simulated radar and a daemon in one process, joined by real sockets on free ports."""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.service.daemon import Daemon
from streamdet.service.local import LocalEngine
from streamdet.service.process import Requests, in_background
from streamdet.service.replay import replay
from streamdet.service.settings import load_settings
from streamdet.states import State
from streamdet.transport.messages import PlainMessage
from streamdet.transport.sender import FeedSender
from streamdet.transport.subscriber import Subscriber

ANY_PORT = "127.0.0.1:0"
LAYOUT = Layout(1000.0, 14, POLARIZATIONS, 2574.0, 15.0, 9.39e9, 0.9)
BEARING_DEG = 129.0
TARGET_CELL = 7
_SCENE_S = 3600.0  # then it starts again


@dataclass(frozen=True)
class Demo:
    """Where to look, and what the daemon says."""

    page_url: str | None
    publish: str
    messages: Iterator[PlainMessage]


@contextmanager
def demo(
    options: dict[str, Any], requests: Requests, seconds: float | None, speed: float
) -> Iterator[Demo]:
    """Its messages end after `seconds` of radar time, or when `requests.stop` is set."""
    with FeedSender(ANY_PORT) as sender:
        ours = {"feed": sender.endpoint, "publish": ANY_PORT, "http": ANY_PORT}
        settings = load_settings(flags={**ours, "azimuth": BEARING_DEG, **options})
        with Daemon(settings, LocalEngine()) as daemon:
            endpoint = daemon.outlets.endpoint
            jobs = [
                in_background(lambda: daemon.run(requests)),
                in_background(lambda: _radar(sender, requests, seconds, speed)),
            ]
            try:
                with Subscriber(endpoint) as subscriber:
                    messages = _messages(subscriber, sender, jobs)
                    yield Demo(daemon.outlets.page_url, endpoint, messages)
            finally:
                requests.stop.set()
                wait(jobs)  # their sockets must not close under them


def _radar(sender: FeedSender, requests: Requests, seconds: float | None, speed: float) -> None:
    from streamdet.recordings.simulator import Sea, Target, simulate

    target = Target.in_cell(TARGET_CELL, LAYOUT, scr_db=6.0)
    scene = simulate(Sea.preset("moderate"), [target], LAYOUT, seconds or _SCENE_S, seed=1)
    replay([scene], sender, requests.stop, speed=speed, loop=seconds is None)


def _messages(
    subscriber: Subscriber, sender: FeedSender, jobs: list[Future]
) -> Iterator[PlainMessage]:
    """Until the daemon stops, or the radar has ended and the daemon has caught up."""
    daemon, radar = jobs
    while not daemon.done():
        if message := subscriber.receive(0.1):
            yield message
        if radar.done():
            radar.result()
            if message and message["type"] == "status" and _caught_up(message, sender):
                return
    daemon.result()


def _caught_up(status: PlainMessage, sender: FeedSender) -> bool:
    return status["end_pulse"] == sender.next_pulse or status["state"] == State.STALE_FEED
