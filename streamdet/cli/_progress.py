"""Progress on stderr: a bar on a terminal, and a log line now and then anywhere else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from streamdet import leftovers

_LOG_EVERY_S = 10.0
# Written past Rich, which a signal may find in the middle of a write of its own.
_WIPE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"

log = structlog.get_logger()


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the amount of work just done."""
    console = Console(stderr=True, soft_wrap=True)
    if console.is_terminal:
        # Results bound for the same terminal go above the bar; those bound for a pipe stay there.
        with (
            leftovers.if_cut_short(lambda: os.write(2, _WIPE_AND_SHOW_CURSOR)),
            Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar,
        ):
            task = bar.add_task(escape(title), total=total)
            yield lambda amount: bar.advance(task, amount)
        return
    done, logged = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, logged
        done += amount
        if time.monotonic() - logged >= _LOG_EVERY_S:
            logged = time.monotonic()
            log.info("working", on=title, percent=min(round(100 * done / total), 100))

    yield advance
