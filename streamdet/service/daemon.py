"""The daemon's loop: feed -> backlog -> engine -> outlets, with a status every second."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Self

import structlog

from streamdet.names import readable
from streamdet.outputs.messages import detection_messages, track_message
from streamdet.pulses import Clock
from streamdet.service.backlog import Backlog
from streamdet.service.engine import Engine, EngineState, Outcome
from streamdet.service.health import Verdict
from streamdet.service.meter import Meter
from streamdet.service.notify import Notifier
from streamdet.service.outlets import Outlets
from streamdet.service.process import Requests
from streamdet.service.reload import Loader
from streamdet.service.settings import DETECTOR_SHAPE, Settings, spelled
from streamdet.service.shedding import Shedder
from streamdet.service.watch import Watch
from streamdet.states import State
from streamdet.tracking.track import Track
from streamdet.transport.arrival import Arrival
from streamdet.transport.feed import Feed
from streamdet.transport.messages import BlindRange, Counters, Detection, Status

log = structlog.get_logger()

STATUS_EVERY_S = 1.0
OVERLOAD_SHOWN_S = 3.0  # so that one skip is seen by whoever reads the status
_IDLE_WAIT_S, _LOADING_WAIT_S, _STATUS_SLACK_S = 0.25, 0.02, 0.07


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
        self._said = State.STARTING.sentence
        self._status_due_s = 0.0
        self._watch, self._shedder = Watch(engine), Shedder()
        self._latest: Arrival | None = None  # the last block to leave the backlog
        self._block_s = 0.0
        self._clock = Clock()
        with ExitStack() as stack:
            self.outlets = Outlets(settings, stack)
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
                self._feed.maintain(self.settings.stale_after)
                self._report()
            self._notifier.alive()
        self._notifier.send("STOPPING=1")
        self._end_tracks()
        self._report()
        log.info("stopped", **vars(self._counters))

    def _receive(self) -> None:
        wait_s = _LOADING_WAIT_S if self._loader.busy else _IDLE_WAIT_S
        # A status waits a little for a block, which spares it a waking of its own.
        left_s = self._status_due_s + _STATUS_SLACK_S - time.monotonic()
        wait_s = 0 if self._backlog else min(wait_s, max(left_s, 0))
        waited_s, shedder, backlog = self._feed.waited_s, self._shedder, self._backlog
        for arrival in self._feed.receive(wait_s):
            block, skipped_s = arrival.block, backlog.skipped_s
            self._block_s = arrival.seconds
            if (watched := shedder.narrowed(block)) is not block:
                arrival = replace(arrival, block=watched, whole=block.layout)
            backlog.add(arrival, self.settings.max_lag)
            shedder.note(arrived_s=arrival.seconds)
            if backlog.skipped_s != skipped_s:
                shedder.skipped(block.layout, time.monotonic())
        shedder.note(idle_s=self._feed.waited_s - waited_s if wait_s else 0)

    def _process(self, arrival: Arrival) -> None:
        block, counters = arrival.block, self._counters
        if self._watch.is_new(arrival):
            self._end_tracks()
            self._watch.start(arrival, self._feed.changed)
            self.outlets.start(block.layout)
        self._latest = arrival
        if self._watch.refusal is not None:
            counters.pulses_refused += len(block.samples)
            return
        outcome = self._watch.push(arrival, self.settings)
        counters.pulses_processed += len(block.samples)
        counters.candidates_dropped += outcome.candidates_dropped
        self._shedder.note(served_s=arrival.seconds)
        self._clock = block.clock
        self._publish(arrival, outcome)
        self.outlets.remember(block, outcome.decisions)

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

    def _send(self, arrival: Arrival, detections: list[Detection], tracks: list[Track]) -> None:
        if not (detections or tracks):
            return
        layout, sign, guards = (
            arrival.block.layout,
            self.settings.doppler_sign,
            self.settings.guard_zone,
        )
        reports = [
            track_message(t, layout, self._clock, doppler_sign=sign, guards=guards) for t in tracks
        ]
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
        self._watch.retry()
        self.outlets.doppler_sign = self.settings.doppler_sign
        if self.settings.changed(old) & DETECTOR_SHAPE:
            self._shedder.forget()

    def _report(self) -> None:
        now_s, latest, settings = time.monotonic(), self._latest, self.settings
        due_s = self._status_due_s + STATUS_EVERY_S
        self._status_due_s = due_s if due_s > now_s else now_s + STATUS_EVERY_S
        waiting = EngineState(settings.model, settings.observation, settings.pfa, State.STARTING)
        engine = self._engine.state() if self._ready else waiting
        blind, remarks = {}, []
        layout = None if latest is None else latest.whole or latest.block.layout
        if layout is not None:
            self._shedder.review(layout, now_s)
            blind = self._watch.blind(engine, layout, settings)
            remarks = self._watch.remarks(layout, settings)
        verdict = self._verdict(engine, blind, now_s)
        detail = readable(" ".join([verdict.detail(remarks), *self.outlets.remarks()]))
        self._announce(verdict, detail)
        self._counters.output_errors = self.outlets.errors
        found = {"state": verdict.state, "blind_ranges": tuple(chain(*blind.values()))}
        status = Status(
            **{**vars(engine), **self._meter.read(), **found, "model": readable(engine.model)},
            detail=detail,
            healthy=verdict.healthy,
            false_tracks_per_hour=settings.false_tracks_per_hour,
            doppler_sign=settings.doppler_sign,
            zones=settings.zone,
            guard_zones=settings.guard_zone,
            stream=None if latest is None else latest.stream,
            layout=layout,
            end_pulse=None if latest is None else latest.block.end_pulse,
            feed_age_s=None if latest is None else round(now_s - latest.received_s, 3),
            lag_s=round(self._backlog.lag_s(now_s), 3),
            pulses_queued=self._backlog.pulses + self._feed.pulses_held,
            counters=replace(self._counters),  # the page's thread reads it later
        )
        self.outlets.send([status])

    def _verdict(
        self, engine: EngineState, blind: dict[str, list[BlindRange]], now_s: float
    ) -> Verdict:
        if not self._ready:
            return Verdict(State.STARTING)
        if not self._backlog and (trouble := self._feed.trouble(self.settings.stale_after)):
            self._watch.rest()
            self._end_tracks()  # or a display would show them for ever
            return Verdict(*trouble)
        skipped_s = self._backlog.skipped_s
        overloaded = skipped_s is not None and now_s - skipped_s < OVERLOAD_SHOWN_S
        return self._watch.verdict(engine, blind, overloaded, self._block_s)

    def _announce(self, verdict: Verdict, detail: str) -> None:
        if detail == self._said:
            return
        self._said = detail
        expected = verdict.healthy or verdict.state in (State.STARTING, State.NO_FEED)
        (log.info if expected else log.warning)(verdict.state.value, detail=detail)
        self._notifier.send(f"STATUS={detail}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
