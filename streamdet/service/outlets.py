"""Everywhere that messages go: subscribers, the page, alarms, the detection log and plotters."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import structlog

from streamdet.detection.decisions import Decisions
from streamdet.outputs.detection_log import DetectionLog
from streamdet.outputs.publisher import Publisher
from streamdet.outputs.recent import Recent
from streamdet.pulses import Block, Layout
from streamdet.service.settings import Settings
from streamdet.spool import Spool
from streamdet.transport.access import read_token, require_protection
from streamdet.transport.messages import Message, Sighting, Status, TrackReport

if TYPE_CHECKING:
    from streamdet.alarms.keeper import Keeper
    from streamdet.outputs.plotters import Plotter
    from streamdet.web.monitor import Monitor

log = structlog.get_logger()


MOST_WAITING = 50_000  # messages, of under a kilobyte each
CLOSING_S = 0.3


class _Slow:
    """An outlet that may block or take its time, on a thread of its own."""

    def __init__(self, outlet: DetectionLog | Plotter) -> None:
        self._outlet = outlet
        self._spool: Spool[Message] = Spool(outlet.send, MOST_WAITING)

    @property
    def lost(self) -> int:
        return self._spool.dropped + self._outlet.dropped

    def send(self, message: Message) -> None:
        if not self._spool.put(message):
            log.error("an output has stalled, and loses messages", to=type(self._outlet).__name__)

    def close(self) -> None:
        if self._spool.close(CLOSING_S):
            self._outlet.close()


class Outlets:
    """No outlet can hold up or stop detection. `stack` closes them."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        token = _page_token(settings)
        key = settings.key if settings.allowed_keys else None
        self._publisher = Publisher(
            settings.publish, key, settings.allowed_keys, settings.allow_insecure
        )
        stack.callback(self._publisher.close)
        self.doppler_sign: int = settings.doppler_sign
        self._recent: Recent | None = None
        self._keeper = keeper = _keeper(settings)
        if keeper is not None:
            stack.callback(keeper.close)
        self._monitor: Monitor | None = None
        if settings.http is not None:
            from streamdet.web import monitor

            self._monitor = monitor.Monitor(settings.http, token, keeper)
            stack.callback(self._monitor.close)
        self._logs, self._plotters = [], list(map(_Slow, _plotters(settings)))
        if settings.detection_log is not None:
            size = int(settings.detection_log_mb * 1e6)
            self._logs.append(_Slow(DetectionLog(settings.detection_log, size)))
        for outlet in (*self._logs, *self._plotters):
            stack.callback(outlet.close)
        self.endpoint = self._publisher.endpoint
        self.page_url = None if self._monitor is None else self._monitor.url

    def send(self, messages: Sequence[Message]) -> None:
        """Subscribers get them all first, so that the other outlets add no latency."""
        for message in messages:
            self._publisher.send(message)
        for message in messages:
            if self._keeper is not None and isinstance(message, Status):
                self._keeper.take_status(message, self._recent)
            elif self._keeper and self._recent and isinstance(message, TrackReport):
                self._keeper.take_track(message, self._recent, self.doppler_sign)
            if self._monitor is not None:
                self._monitor.message(message)
            for outlet in self._logs if isinstance(message, Sighting) else ():
                outlet.send(message)
            for outlet in self._plotters if isinstance(message, TrackReport | Status) else ():
                outlet.send(message)

    @property
    def errors(self) -> int:
        """What the detection log, a plotter or the alarm store could not take."""
        lost = sum(outlet.lost for outlet in (*self._logs, *self._plotters))
        return lost + (self._keeper.lost if self._keeper else 0)

    def remarks(self) -> list[str]:
        return self._keeper.remarks() if self._keeper else []

    def start(self, layout: Layout) -> None:
        """A new stream begins."""
        self._recent = Recent(layout) if self._keeper or self._monitor else None
        if self._monitor is not None and self._recent is not None:
            self._monitor.start(self._recent)

    def remember(self, block: Block, decisions: Decisions) -> None:
        """For the page and for clips."""
        if self._recent is not None:
            self._recent.add(block, decisions)


def _page_token(settings: Settings) -> str | None:
    if settings.http is None:
        return None
    token = None if settings.token_file is None else read_token(settings.token_file)
    require_protection(settings.http, token is not None, settings.allow_insecure, "token-file")
    return token


def _keeper(settings: Settings) -> Keeper | None:
    if settings.alarms is False:
        return None
    from streamdet.alarms.destinations import Destination, Mqtt, Webhook
    from streamdet.alarms.keeper import Keeper

    to: list[Destination] = [Mqtt(settings.mqtt)] if settings.mqtt else []
    to += [Webhook(settings.webhook)] if settings.webhook else []
    return Keeper(settings.alarms, int(settings.alarms_mb * 1e6), to)


def _plotters(settings: Settings) -> list[Plotter]:
    plotters: list[Plotter] = []
    if settings.nmea is not None:
        from streamdet.outputs.nmea import NmeaPlotter

        plotters.append(NmeaPlotter(settings.nmea, settings.nmea_sentences == "both"))
    if settings.asterix is not None:
        from streamdet.outputs.asterix import CATEGORIES  # a slow import

        source = settings.asterix_sac, settings.asterix_sic
        plotters.append(CATEGORIES[settings.asterix_category](settings.asterix, *source))
    return plotters
