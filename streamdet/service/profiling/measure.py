"""Listens to a daemon, our own or one that is already running, and gathers its timings."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.recordings import Recording
from streamdet.service.profiling import profile as rows
from streamdet.service.profiling.child import running_daemon
from streamdet.service.profiling.profile import Profile, Series
from streamdet.service.profiling.radar import Schedule, held_hops, transmitting
from streamdet.states import State
from streamdet.transport.endpoints import ANY_PORT, checked_endpoint, is_local
from streamdet.transport.messages import PlainMessage
from streamdet.transport.sender import FeedSender
from streamdet.transport.subscriber import Subscriber

MAX_SECONDS = 86_400
_MAX_SPEED = 50  # a status holds the timings of at most 1000 hops
_MAX_HURRIED_SAMPLES_PER_S = 25e6  # beyond this it is the loopback socket that is being timed
_SILENCE_S = 15.0
_UNFED_STATUSES = 5
_WARM_UP_S = 15.0  # a bound, with four observations more

Progress = Callable[[float], None]


@dataclass
class _Heard:
    """The first status is where the measurement starts: its own hops do not count."""

    statuses: list[PlainMessage] = field(default_factory=list)
    arrivals: dict[int, float] = field(default_factory=dict)  # end pulse -> Unix time


def profile_daemon(
    recording: Recording,
    seconds: float = 20,
    speed: float = 1.0,
    progress: Progress = lambda _: None,
    **options: Any,
) -> Profile:
    """Start a daemon with these settings, feed it the recording, and time `seconds` of its work.

    The recording loops if it is short. `progress` is called with each second that is done.
    """
    _check_seconds(seconds)
    _check_speed(speed, recording.layout)
    hops = held_hops(recording, seconds * speed + 5)
    with (
        FeedSender(ANY_PORT) as sender,
        running_daemon(sender.endpoint, options) as child,
        Subscriber(child.publish) as subscriber,
    ):
        if not sender.wait_for_subscriber(_SILENCE_S):
            raise StreamdetError("the daemon did not connect to the feed")
        with transmitting(sender, recording.layout, hops, speed) as schedule:
            heard = _listen(subscriber, child.publish, seconds, speed, progress)
    profile = _profile(heard, schedule, same_clock=True)
    threads = options.get("threads", 1)
    return replace(
        profile, source=recording.name, speed=speed, ready_s=child.ready_s, threads=threads
    )


def profile_attached(
    endpoint: str, seconds: float = 20, progress: Progress = lambda _: None, **keys: Any
) -> Profile:
    """Time `seconds` of a running daemon's work, as one more subscriber. `keys` are its keys."""
    _check_seconds(seconds)
    endpoint = checked_endpoint(endpoint)
    with Subscriber(endpoint, **keys) as subscriber:
        heard = _listen(subscriber, endpoint, seconds, 1.0, progress)
    profile = _profile(heard, _inferred_schedule(heard.statuses), same_clock=is_local(endpoint))
    return replace(profile, source=f"the daemon at {endpoint}")


def _check_seconds(seconds: float) -> None:
    if not 1 <= seconds <= MAX_SECONDS:
        raise StreamdetError(f"seconds must be from 1 to {MAX_SECONDS}, not {seconds:g}")


def _check_speed(speed: float, layout: Layout) -> None:
    samples_per_s = layout.prf_hz * layout.cells * len(layout.pols)
    most = max(min(_MAX_SPEED, _MAX_HURRIED_SAMPLES_PER_S / samples_per_s), 1)
    if not 0.1 <= speed <= most:
        raise StreamdetError(f"for this radar, speed must be from 0.1 to {most:.3g}, not {speed:g}")


def _listen(
    subscriber: Subscriber, endpoint: str, seconds: float, speed: float, progress: Progress
) -> _Heard:
    heard = _Heard([_first_status(subscriber, endpoint, speed)])
    while heard.statuses[-1]["uptime_s"] - heard.statuses[0]["uptime_s"] < seconds - 0.5:
        status = _next_status(subscriber, endpoint, heard.arrivals)
        if any(status[key] != heard.statuses[0][key] for key in ("run", "layout", "model")):
            raise StreamdetError("the daemon, its model or its radar changed while it was timed")
        progress(status["uptime_s"] - heard.statuses[-1]["uptime_s"])
        heard.statuses.append(status)
    return heard


def _first_status(subscriber: Subscriber, endpoint: str, speed: float) -> PlainMessage:
    """Waits out the warm-up. A daemon that is too slow ever to finish it is timed all the same."""
    began, unfed = time.monotonic(), 0
    while True:
        status = _next_status(subscriber, endpoint, {})
        state = State(status["state"])
        fed = state.fed and state is not State.NO_LIVE_CHANNEL
        late = time.monotonic() - began > (_WARM_UP_S + 4 * status["observation_s"]) / min(speed, 1)
        if fed and (status["hops"]["end_pulse"] or (late and state is State.OVERLOADED)):
            return status
        unfed = 0 if fed or state is State.STARTING else unfed + 1
        if late or unfed >= _UNFED_STATUSES:
            raise StreamdetError(f"the daemon makes no decisions to time: {status['detail']}")


def _next_status(subscriber: Subscriber, endpoint: str, arrivals: dict[int, float]) -> PlainMessage:
    while message := subscriber.receive(_SILENCE_S):
        if message["type"] == "status":
            return message
        if message["type"] == "detection":
            arrivals[message["end_pulse"]] = time.time()  # the hop's last one stands
    raise StreamdetError(f"nothing came from a daemon at {endpoint} for {_SILENCE_S:g} s")


def _column(statuses: list[PlainMessage], name: str) -> np.ndarray:
    return np.array([value for status in statuses[1:] for value in status["hops"][name]], float)


def _inferred_schedule(statuses: list[PlainMessage]) -> Schedule | None:
    """A radar's schedule, if it sends at its PRF and its most punctual block came on time."""
    end_pulse = _column(statuses, "end_pulse")
    if len(end_pulse) < 4 or len({status["stream"] for status in statuses}) > 1:
        return None
    prf_hz = statuses[0]["layout"]["prf_hz"]
    received = _column(statuses, "published_time") - _column(statuses, "latency_ms") / 1e3
    zero_times = received - end_pulse / prf_hz
    early, late = (half.min() for half in np.array_split(zero_times, 2))
    # A replay at another speed drifts away, and so would a radar whose PRF is misstated.
    if abs(late - early) > 0.01 * np.ptp(end_pulse) / prf_hz:
        return None
    return Schedule(zero_times.min(), prf_hz)


def _profile(heard: _Heard, schedule: Schedule | None, same_clock: bool) -> Profile:
    statuses = heard.statuses
    first, last = statuses[0], statuses[-1]
    end_pulse, published = _column(statuses, "end_pulse"), _column(statuses, "published_time")
    at_s = published - first["time"]
    latencies = {rows.RECEIVED: Series(at_s, _column(statuses, "latency_ms"))}
    if schedule is not None:
        due = schedule.due(end_pulse)
        latencies[rows.DUE] = Series(at_s, 1e3 * (published - due))
        arrived = np.array([heard.arrivals.get(int(pulse), np.nan) for pulse in end_pulse])
        came = np.isfinite(arrived) & same_clock
        latencies[rows.END_TO_END] = Series(at_s[came], 1e3 * (arrived - due)[came])
    counted = {name: total - first["counters"][name] for name, total in last["counters"].items()}
    intervals_s = np.diff([status["uptime_s"] for status in statuses])
    return Profile(
        status=last,
        seconds=float(intervals_s.sum()),
        stages={name: Series(at_s, ms) for name, ms in _stages_ms(statuses).items()},
        latencies={name: series for name, series in latencies.items() if len(series.ms)},
        cpu_s=float(intervals_s @ [status["cpu_percent"] for status in statuses[1:]] / 100),
        rss_mb=max(status["rss_mb"] for status in statuses),
        pulses_processed=counted["pulses_processed"],
        pulses_lost=counted["pulses_skipped"] + counted["pulses_missed"],
    )


def _stages_ms(statuses: list[PlainMessage]) -> dict[str, np.ndarray]:
    hops = [status["hops"] for status in statuses[1:]]
    names = dict.fromkeys(name for some in hops for name in some["stage_ms"])
    return {
        name: np.concatenate(
            [some["stage_ms"].get(name, np.zeros(len(some["end_pulse"]))) for some in hops]
        )
        for name in names
    }
