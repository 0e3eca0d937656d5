"""Structured logs on stderr: readable lines for people, JSON for the journal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import structlog
from structlog.typing import EventDict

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


class _Stderr:
    """Looks stderr up for each line, since a progress bar replaces it while it is shown."""

    def msg(self, line: str) -> None:
        with suppress(OSError):  # a full disk under the log must not stop detection
            sys.stderr.write(line + "\n")

    debug = info = warning = error = critical = exception = msg


def configure_logs(style: str = "text", level: str = "info", limit_repeats: bool = False) -> None:
    """`style` is text, json, or auto: text on a terminal and JSON anywhere else."""
    terminal = sys.stderr.isatty()
    processors: list[Any] = [_unless_silenced]
    if limit_repeats:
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
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )
