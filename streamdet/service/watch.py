"""One stream after another through the engine, and an account of what is being watched."""

import math
import time

import numpy as np
import structlog

from streamdet.detection.zones import Zone, excluded_cells
from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.service.coverage import GRACE_S, Coverage
from streamdet.service.engine import Engine, EngineState, Outcome
from streamdet.service.health import Verdict, blind_ranges, blind_verdict
from streamdet.service.settings import Settings
from streamdet.states import State
from streamdet.transport.arrival import Arrival
from streamdet.transport.messages import BlindRange

log = structlog.get_logger()

_BEARING_LOST = "The feed has stopped giving a bearing, so tracks have no bearing or position."
_FROZEN = "each block repeats the samples of the one before"
_OFTEN = 0.1  # of the time
_SLOW = "pulses come far more slowly than prf_hz says"


class Watch:
    def __init__(self, engine: Engine) -> None:
        self.refusal: str | None = None  # why the engine would not take the stream
        self._engine, self._coverage = engine, Coverage()
        self._started: tuple[int, int] | None = None  # the epoch, and the cells that are watched
        self._azimuth_deg, self._had_bearing = math.nan, False
        self._served_scans = ""
        self._due_s = math.inf  # of the next decision, on time.monotonic()

    def is_new(self, arrival: Arrival) -> bool:
        return (arrival.epoch, arrival.block.layout.cells) != self._started

    def start(self, arrival: Arrival, changed: str) -> None:
        """`changed` is the header's field that began the arrival's epoch."""
        layout, old = arrival.block.layout, self._started
        self._started, self.refusal, self._had_bearing = (arrival.epoch, layout.cells), None, False
        self._coverage.restart(layout.cells, None if old and old[0] == arrival.epoch else changed)
        try:
            self._engine.start(layout)
        except StreamdetError as error:
            self.refusal = str(error)
            log.error("cannot process this stream", stream=arrival.stream, cause=self.refusal)

    def retry(self) -> None:
        """New settings may suit a stream that was refused."""
        if self.refusal is not None:
            self._started = None

    def rest(self) -> None:
        """There is no feed, so no decision is due."""
        self._due_s = math.inf

    def push(self, arrival: Arrival, settings: Settings) -> Outcome:
        block, observation_s = arrival.block, settings.observation
        outcome = self._engine.push(block)
        self._coverage.take(block, outcome, observation_s)
        self._served_scans = outcome.served_scans
        if len(outcome.decisions) or self._due_s == math.inf:
            self._due_s = time.monotonic() + max(observation_s + GRACE_S, settings.stale_after)
        stated = block.azimuth_deg
        self._azimuth_deg = math.nan if stated is None else float(np.fmax.reduce(stated))
        self._had_bearing |= math.isfinite(self._azimuth_deg)
        return outcome

    def blind(
        self, engine: EngineState, layout: Layout, settings: Settings
    ) -> dict[str, list[BlindRange]]:
        """By cause, what is not watched of the radar's whole `layout`."""
        dead, shed = np.zeros(layout.cells, bool), np.ones(layout.cells, bool)
        watched = self._coverage.dead()[: layout.cells]
        dead[: len(watched)], shed[: len(watched)] = watched, False
        dead &= ~excluded_cells(settings.zone, layout, self._azimuth_deg)
        for lost in engine.blind_ranges:
            dead[lost.first_cell - 1 : lost.last_cell] = False
        return {
            "as a worker of the cluster was lost": list(engine.blind_ranges),
            "where the samples are flat or not a number": blind_ranges(layout, dead),
            "as the radar is too big for this machine": blind_ranges(layout, shed),
        }

    def verdict(
        self,
        engine: EngineState,
        blind: dict[str, list[BlindRange]],
        overloaded: bool,
        block_s: float,
    ) -> Verdict:
        """For a feed whose blocks are coming, each of so many seconds."""
        coverage, partly_blind = self._coverage, blind_verdict(blind)
        if self.refusal is not None:
            return Verdict(State.BAD_FEED, self.refusal)
        interrupted = coverage.interrupted(engine.observation_s)
        if overloaded:
            causes = [coverage.cause] if interrupted and coverage.restarting else []
            causes += [str(partly_blind.cause)] if partly_blind else []
            return Verdict(State.OVERLOADED, "; ".join(causes))
        if engine.blind_ranges and partly_blind:
            return partly_blind
        if not engine.state.healthy:
            return Verdict(engine.state)
        if interrupted:
            moving = engine.state == State.ANTENNA_MOVING
            return Verdict(engine.state if moving else State.INTERRUPTED, coverage.cause, True)
        if time.monotonic() > self._due_s + 2 * block_s:
            return Verdict(State.INTERRUPTED, _SLOW)
        if coverage.frozen:
            return Verdict(State.BAD_FEED, _FROZEN)
        return partly_blind or Verdict(engine.state)

    def remarks(self, layout: Layout, settings: Settings) -> list[str]:
        """What an operator should know, though the sea is being watched."""
        has_bearing = math.isfinite(self._azimuth_deg)
        remarks = [_BEARING_LOST] if self._had_bearing and not has_bearing else []
        if self._coverage.moving_share > _OFTEN and not self._coverage.interrupted(
            settings.observation
        ):
            remarks.append(
                f"Bearings that the antenna passes too fast are not watched: {self._served_scans}."
            )
        for kind, zones, outcome in (
            ("Exclusion", settings.zone, "is not applied"),
            ("Guard", settings.guard_zone, "cannot be placed, so every track is an alarm"),
        ):
            for number, zone in enumerate(zones, 1):
                if lacking := zone.lacking(layout, has_bearing):
                    remarks.append(f"{kind} zone {_named(zone, number)} {outcome}: {lacking}.")
        for number, zone in enumerate(settings.guard_zone, 1):
            ranges = zone.covers(layout, (zone.azimuth_deg or (0.0,))[0])
            if not (ranges.any() or zone.lacking(layout)):
                remarks.append(f"Guard zone {_named(zone, number)} is beyond the radar's cells.")
        return remarks


def _named(zone: Zone, number: int) -> str:
    return f"{zone.name!r:.40}" if zone.name else str(number)
