"""A simulated radar and a daemon in one process, joined by real sockets on free ports."""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from streamdet import leftovers
from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.service.daemon import Daemon
from streamdet.service.local import LocalEngine
from streamdet.service.process import Requests, in_background
from streamdet.service.replay import replay
from streamdet.service.settings_file import load_settings
from streamdet.states import State
from streamdet.transport.endpoints import ANY_PORT
from streamdet.transport.messages import PlainMessage
from streamdet.transport.sender import FeedSender
from streamdet.transport.subscriber import Subscriber

if TYPE_CHECKING:
    from streamdet.recordings import Recording

LAYOUT = Layout(1000.0, 14, POLARIZATIONS, 2574.0, 15.0, 9.39e9, 0.9)
BEARING_DEG = 129.0
TARGET_CELL = 7
SECTOR = Layout(1000.0, 48, ("HH", "VV"), 600.0, 15.0, 9.39e9, 4.0)
_SCENE_S, _CROSSING_S = 3600.0, 180.0  # then each starts again


@dataclass(frozen=True)
class Demo:
    """Where to look, and what the daemon says."""

    page_url: str | None
    publish: str
    messages: Iterator[PlainMessage]


@contextmanager
def demo(
    options: dict[str, Any],
    requests: Requests,
    seconds: float | None,
    speed: float,
    scan: bool = False,
) -> Iterator[Demo]:
    """Its messages end after `seconds` of radar time, or when `requests.stop` is set."""
    with FeedSender(ANY_PORT) as sender, leftovers.temporary_folder() as folder:
        ours = {"feed": sender.endpoint, "publish": ANY_PORT, "http": ANY_PORT, "alarms": folder}
        zones = [{"name": "breakwater", "range_m": (600, 720), "azimuth_deg": (108, 120)}] * scan
        settings = load_settings(flags={**ours, "azimuth": BEARING_DEG, "zone": zones, **options})
        scene = (
            partial(_sector, seconds or _CROSSING_S)
            if scan
            else partial(_stare, seconds or _SCENE_S)
        )
        with Daemon(settings, LocalEngine()) as daemon:
            endpoint = daemon.outlets.endpoint
            jobs = [
                in_background(lambda: daemon.run(requests)),
                in_background(
                    lambda: replay([scene()], sender, requests.stop, speed=speed, loop=not seconds)
                ),
            ]
            try:
                with Subscriber(endpoint) as subscriber:
                    messages = _messages(subscriber, sender, jobs)
                    yield Demo(daemon.outlets.page_url, endpoint, messages)
            finally:
                requests.stop.set()
                wait(jobs)  # their sockets must not close under them


def _stare(seconds: float) -> Recording:
    from streamdet.recordings.simulator import Sea, Target, simulate

    target = Target.in_cell(TARGET_CELL, LAYOUT, scr_db=6.0)
    return simulate(Sea.preset("moderate"), [target], LAYOUT, seconds, seed=1)


def _sector(seconds: float) -> Recording:
    """Something afloat, a boat that crosses the sector, and a breakwater in an excluded zone."""
    from streamdet.recordings.simulator import Scan, Sea, Target, Vessel, simulate

    afloat = Target.in_cell(36, SECTOR, scr_db=8.0, azimuth_deg=136.0)
    boat = Vessel(420.0, 0.0, 20.0, 1.5, azimuth_deg=112.0, crossing_mps=3.0)
    wall = Vessel.land(45.0, 20.0, azimuth_deg=113.0)
    sea, scan = Sea.preset("moderate").unclipped(), Scan("steps", 112.0, 10, wind_deg=BEARING_DEG)
    return simulate(sea, [afloat, boat, wall], SECTOR, seconds, seed=1, scan=scan)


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
