"""Everywhere that messages go: subscribers, the page, the detection log and plotters."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import structlog

from streamdet.outputs.detection_log import DetectionLog
from streamdet.outputs.publisher import Publisher
from streamdet.service.engine import Outcome
from streamdet.service.settings import Settings
from streamdet.transport.access import read_token, require_protection
from streamdet.transport.messages import Counters, Message, Sighting, TrackReport

if TYPE_CHECKING:
    from streamdet.outputs.plotters import Plotter
    from streamdet.web.monitor import Monitor

log = structlog.get_logger()


class Outlets:
    """No outlet can hold up or stop detection. `stack` closes them."""

    def __init__(self, settings: Settings, counters: Counters, stack: ExitStack) -> None:
        self._counters = counters
        self._monitor = _monitor(settings)
        if self._monitor is not None:
            stack.callback(self._monitor.close)
        key = settings.key if settings.allowed_keys else None
        self._publisher = Publisher(
            settings.publish, key, settings.allowed_keys, settings.allow_insecure
        )
        stack.callback(self._publisher.close)
        self._log = None
        if settings.detection_log is not None:
            self._log = DetectionLog(settings.detection_log, int(settings.detection_log_mb * 1e6))
            stack.callback(self._log.close)
        self._plotters = _plotters(settings)
        for plotter in self._plotters:
            stack.callback(plotter.close)
        self.endpoint = self._publisher.endpoint
        self.page_url = None if self._monitor is None else self._monitor.url

    def send(self, messages: Sequence[Message]) -> None:
        """Subscribers get them all first, so that the other outlets add no latency."""
        for message in messages:
            self._publisher.send(message)
        for message in messages:
            if self._monitor is not None:
                self._monitor.message(message)
            if isinstance(message, Sighting) and self._log is not None:
                self._write(self._log, message)
            if isinstance(message, TrackReport):
                self._plot(message)

    def show(self, outcome: Outcome) -> None:
        """Gives the page its next rows."""
        if self._monitor is not None:
            self._monitor.observe(outcome.decisions, outcome.detector)

    def _write(self, detection_log: DetectionLog, message: Message) -> None:
        try:
            detection_log.send(message)
        except OSError as error:
            self._counters.output_errors += 1
            log.error("cannot write the detection log", cause=str(error))

    def _plot(self, track: TrackReport) -> None:
        for plotter in self._plotters:
            before = plotter.dropped
            plotter.send(track)
            self._counters.output_errors += plotter.dropped - before


def _monitor(settings: Settings) -> "Monitor | None":
    if settings.http is None:
        return None
    token = None if settings.token_file is None else read_token(settings.token_file)
    require_protection(settings.http, token is not None, settings.allow_insecure, "token-file")
    from streamdet.web.monitor import Monitor

    return Monitor(settings.http, token)


def _plotters(settings: Settings) -> "list[Plotter]":
    if settings.nmea is None and settings.asterix is None:
        return []
    from streamdet.outputs.plotters import AsterixPlotter, NmeaPlotter

    plotters: list[Plotter] = []
    if settings.nmea is not None:
        plotters.append(NmeaPlotter(settings.nmea))
    if settings.asterix is not None:
        plotters.append(
            AsterixPlotter(settings.asterix, settings.asterix_sac, settings.asterix_sic)
        )
    return plotters
