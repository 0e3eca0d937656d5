"""What every section shares: the options, the cores, the scene, the clock and the table."""

import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.scorers.bundle import KINDS
from streamdet.service.profiling.radar import held_hops, simulated_radar

LAYOUT = Layout(1000.0, 14, POLARIZATIONS, 2500.0, 15.0, 9.39e9)


@dataclass(frozen=True)
class Bench:
    cores: list[int]  # the first one is timed
    chosen: tuple[str, ...] = ()
    yardstick: Path | None = None
    seconds: int = 7

    def models(self, *usual):
        return self.chosen or usual or KINDS


@contextmanager
def pinned(cores):
    """Holds this thread to the cores, and with it the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@cache
def sea_hops(layout=LAYOUT):
    """16 s of a simulated sea with a target, as hops of [pulse, pol, cell]."""
    return held_hops(simulated_radar(layout), 16)


def cpu_ms(work, repeats):
    """The median CPU time of a call, after one that is not counted."""
    work()
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return 1e3 * median(times)


def table(title, rows):
    """Markdown, from rows that map each heading to its value."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(_text, row.values()) for row in rows)]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(value):
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
        )
    return "-" if value is None else str(value)
