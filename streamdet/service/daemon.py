"""The daemon's loop: feed -> backlog -> engine -> outlets, with a status every second."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.outputs.messages import detection_messages, track_message
from streamdet.pulses import Clock
from streamdet.service.backlog import Backlog
from streamdet.service.engine import Engine, EngineState, Outcome
from streamdet.service.meter import Meter
from streamdet.service.notify import Notifier
from streamdet.service.outlets import Outlets
from streamdet.service.process import Requests
from streamdet.service.reload import Loader
from streamdet.service.settings import Settings, spelled
from streamdet.states import State
from streamdet.tracking.track import Track
from streamdet.transport.feed import Arrival, Feed
from streamdet.transport.messages import Counters, Detection, Status

log = structlog.get_logger()

STATUS_EVERY_S = 1.0
OVERLOAD_SHOWN_S = 3.0  # so that one skip is seen by whoever reads the status
_IDLE_WAIT_S, _LOADING_WAIT_S = 0.25, 0.02
_BEARING_LOST = " The feed has stopped giving a bearing, so tracks have no bearing or position."
_ALARMS = (
    State.STALE_FEED,
    State.BAD_FEED,
    State.OVERLOADED,
    State.NO_LIVE_CHANNEL,
    State.BLIND_RANGES,
)


class Daemon:
    """Binds its sockets when it is made. `read_settings` is called again at each reload."""

    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        read_settings: Callable[[], Settings] | None = None,
    ) -> None:
        self.settings, self._engine = settings, engine
        self._counters = Counters()
        self._backlog = Backlog(self._counters)
        self._loader = Loader(engine, read_settings or (lambda: settings))
        self._meter, self._notifier = Meter(), Notifier()
        self._ready = False
        self._said = State.STARTING
        self._status_due_s = 0.0
        self._latest: Arrival | None = None  # the last block to leave the backlog
        self._epoch: int | None = None  # of the stream that the engine was started on
        self._refusal: str | None = None  # why the engine would not take that stream
        self._clock = Clock()
        self._had_bearing = self._has_bearing = False  # in this stream, and in its latest block
        with ExitStack() as stack:
            self.outlets = Outlets(settings, self._counters, stack)
            self._feed = Feed(settings.feed_source(), self._counters)
            stack.callback(self._feed.close)
            stack.callback(engine.close)
            self._stack = stack.pop_all()

    def run(self, requests: Requests) -> None:
        """Turns until it is asked to stop."""
        self._loader.begin(self.settings)
        while not requests.stop.is_set():
            self._receive()
            if self._backlog:
                self._process(self._backlog.take())
            if self._loader.done:
                self._finish_loading()
            if requests.reload.is_set() and not self._loader.busy:
                requests.reload.clear()
                self._notifier.reloading()
                self._loader.begin_again(self.settings)
            if time.monotonic() >= self._status_due_s:
                self._feed.maintain()
                self._report()
            self._notifier.alive()
        self._notifier.send("STOPPING=1")
        self._end_tracks()
        self._report()
        log.info("stopped", **vars(self._counters))

    def _receive(self) -> None:
        wait_s = _LOADING_WAIT_S if self._loader.busy else _IDLE_WAIT_S
        wait_s = 0 if self._backlog else min(wait_s, max(self._status_due_s - time.monotonic(), 0))
        for arrival in self._feed.receive(wait_s):
            self._backlog.add(arrival, self.settings.max_lag)

    def _process(self, arrival: Arrival) -> None:
        if arrival.epoch != self._epoch:
            self._start_stream(arrival)
        self._latest, block = arrival, arrival.block
        self._has_bearing = block.azimuth_deg is not None and bool(
            np.isfinite(block.azimuth_deg).any()
        )
        self._had_bearing |= self._has_bearing
        if self._refusal is not None:
            self._counters.pulses_refused += len(block.samples)
            return
        outcome = self._engine.push(block)
        self._counters.pulses_processed += len(block.samples)
        self._counters.candidates_dropped += outcome.candidates_dropped
        self._clock = block.clock
        self._publish(arrival, outcome)

    def _start_stream(self, arrival: Arrival) -> None:
        self._end_tracks()
        self._epoch, self._refusal, self._had_bearing = arrival.epoch, None, False
        try:
            self._engine.start(arrival.block.layout)
        except (StreamdetError, MemoryError) as error:
            self._refusal = str(error)
            log.error("cannot process this stream", stream=arrival.stream, cause=self._refusal)

    def _publish(self, arrival: Arrival, outcome: Outcome) -> None:
        began_s, decisions = time.monotonic(), outcome.decisions
        detections = detection_messages(
            decisions,
            arrival.block.layout,
            self._clock,
            latency_ms=1e3 * (began_s - arrival.received_s),
            doppler_sign=self.settings.doppler_sign,
        )
        self._send(arrival, detections, outcome.tracks)
        if len(decisions):
            now_s = time.monotonic()
            stage_s = {"receive": arrival.decode_s, **outcome.stage_s, "publish": now_s - began_s}
            self._meter.hop(int(decisions.end_pulse[-1]), now_s - arrival.received_s, stage_s)
            self._counters.decisions += len(decisions)
            self._counters.detections += len(detections)
            self.outlets.show(outcome)

    def _send(self, arrival: Arrival, detections: list[Detection], tracks: list[Track]) -> None:
        if not (detections or tracks):
            return
        layout, sign = arrival.block.layout, self.settings.doppler_sign
        reports = [track_message(t, layout, self._clock, doppler_sign=sign) for t in tracks]
        messages = [*detections, *reports]
        for message in messages:
            message.stream = arrival.stream
        self.outlets.send(messages)

    def _end_tracks(self) -> None:
        if self._latest is not None:
            self._send(self._latest, [], self._engine.end_tracks())

    def _finish_loading(self) -> None:
        if self._ready:
            self._finish_reloading()
        else:
            self._loader.finish()
            self._feed.connect()
            self._ready, self._status_due_s = True, 0.0
            where = {"publish": self.outlets.endpoint, "page": self.outlets.page_url}
            log.info("ready", model=self.settings.model, feed=self.settings.feed, **where)
        self._notifier.send("READY=1")

    def _finish_reloading(self) -> None:
        try:
            old, self.settings = self.settings, self._loader.finish()
        except Exception as error:  # whatever is wrong with the new model, the old one works
            self._counters.reloads_refused += 1
            log.error("reload refused: the old settings stay", cause=str(error))
            return
        self._counters.reloads += 1
        log.info("reloaded", changed=sorted(map(spelled, self.settings.changed(old))))
        if self._refusal is not None:
            self._epoch = None  # the new settings may suit the stream

    def _report(self) -> None:
        now_s, latest, settings = time.monotonic(), self._latest, self.settings
        due_s = self._status_due_s + STATUS_EVERY_S
        self._status_due_s = due_s if due_s > now_s else now_s + STATUS_EVERY_S
        waiting = EngineState(settings.model, settings.observation, settings.pfa, State.STARTING)
        engine = self._engine.state() if self._ready else waiting
        state, cause = self._state(engine, now_s)
        detail = state.sentence + ("" if cause is None else f" Cause: {cause}.")
        if state.fed and self._had_bearing and not self._has_bearing:
            detail += _BEARING_LOST
        self._announce(state, detail)
        status = Status(
            **{**vars(engine), **self._meter.read(), "state": state},
            detail=detail,
            false_tracks_per_hour=settings.false_tracks_per_hour,
            stream=None if latest is None else latest.stream,
            layout=None if latest is None else latest.block.layout,
            end_pulse=None if latest is None else latest.block.end_pulse,
            feed_age_s=None if latest is None else round(now_s - latest.received_s, 3),
            lag_s=round(self._backlog.lag_s(now_s), 3),
            pulses_queued=self._backlog.pulses,
            counters=replace(self._counters),  # the page's thread reads it later
        )
        self.outlets.send([status])

    def _state(self, engine: EngineState, now_s: float) -> tuple[State, str | None]:
        """The state, and its cause where there is more to say."""
        if not self._ready:
            return State.STARTING, None
        if not self._backlog and (trouble := self._feed.trouble(self.settings.stale_after)):
            return trouble
        if self._refusal is not None:
            return State.BAD_FEED, self._refusal
        skipped_s = self._backlog.skipped_s
        if skipped_s is not None and now_s - skipped_s < OVERLOAD_SHOWN_S:
            return State.OVERLOADED, None
        blind = ", ".join(map(str, engine.blind_ranges))
        return engine.state, f"nothing decides {blind}" if blind else None

    def _announce(self, state: State, detail: str) -> None:
        if state == self._said:
            return
        self._said = state
        (log.warning if state in _ALARMS else log.info)(state.value, detail=detail)
        self._notifier.send(f"STATUS={detail}")
        if state in (State.STALE_FEED, State.BAD_FEED):
            self._end_tracks()  # or a display would show them for ever

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
