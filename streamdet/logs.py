"""Structured logs on stderr: readable lines for people, JSON for the journal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import structlog
from structlog.typing import EventDict

from streamdet.spool import Spool

_MOST_WAITING_LINES = 1000
_silent = ContextVar("silent", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """Drops what this thread logs meanwhile."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def _unless_silenced(_logger: Any, _level: str, entry: EventDict) -> EventDict:
    if _silent.get():
        raise structlog.DropEvent
    return entry


class RepeatLimiter:
    """Lets a few entries of each event through a minute. The next one says how many were held."""

    BURST, PERIOD_S = 5, 60.0

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._seen: dict[str, tuple[float, int]] = {}  # event -> start of its period, entries

    def __call__(self, _logger: Any, _level: str, entry: EventDict) -> EventDict:
        now = self._clock()
        since, count = self._seen.get(entry["event"], (now, 0))
        if now - since >= self.PERIOD_S:
            if count > self.BURST:
                entry["repeats_suppressed"] = count - self.BURST
            since, count = now, 0
        self._seen[entry["event"]] = since, count + 1
        if count >= self.BURST:
            raise structlog.DropEvent
        return entry


def _write(line: str) -> None:
    """Looks stderr up for each line, since a progress bar replaces it while it is shown."""
    with suppress(OSError):  # a full disk under the log must not stop detection
        sys.stderr.write(line + "\n")


class _Lines:
    def __init__(self, write: Callable[[str], object]) -> None:
        self.debug = self.info = self.warning = self.error = self.critical = write
        self.msg = self.exception = write


@cache
def _spool() -> Spool[str]:
    return Spool(_write, _MOST_WAITING_LINES)


def flush_logs(timeout_s: float) -> None:
    """Waits for a service's last lines."""
    _spool().flush(timeout_s)


def configure_logs(style: str = "text", level: str = "info", service: bool = False) -> None:
    """`style` is text, json, or auto: text on a terminal and JSON anywhere else.

    A service's log limits repeats, and never waits for its reader.
    """
    terminal = sys.stderr.isatty()
    processors: list[Any] = [_unless_silenced]
    if service:
        processors.append(RepeatLimiter())
    processors.append(structlog.processors.add_log_level)
    if style == "json" or (style == "auto" and not terminal):
        processors += [
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ]
    else:
        processors += [
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(
                colors=terminal, sort_keys=False, exception_formatter=structlog.dev.plain_traceback
            ),
        ]
    lines = _Lines(_spool().put if service else _write)
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: lines,
    )
