"""A radar that is too big for the machine: its nearest cells are watched, and the rest named."""

import math
from dataclasses import replace

import numpy as np
import structlog

from streamdet.pulses import Block, Layout

log = structlog.get_logger()

LEAST_CELLS = 32  # fewer would cost no less
AIMED_LOAD, FULL_LOAD = 0.7, 0.9  # shares of the loop's time
MEASURED_S = 1.0
FIRST_CALM_S, MOST_CALM_S = 15.0, 3600.0  # before more cells are tried
WORTH_WIDENING = 1.4  # as each change ends the tracks and costs a warm-up


class Shedder:
    """One skip may be a stall. Skips with no rest between them measure what the machine can do."""

    def __init__(self) -> None:
        self._samples_per_s = math.inf  # of radar time, that it can serve
        self._calm_s = FIRST_CALM_S
        self._measure(0.0, skipping=False)

    def forget(self) -> None:
        """The cost of a cell has changed."""
        self._samples_per_s, self._calm_s = math.inf, FIRST_CALM_S

    def cells(self, layout: Layout) -> int:
        """How many are watched."""
        served = self._samples_per_s / (layout.prf_hz * len(layout.pols))
        return (
            layout.cells
            if served >= layout.cells
            else min(max(int(served), LEAST_CELLS), layout.cells)
        )

    def narrowed(self, block: Block) -> Block:
        if (cells := self.cells(block.layout)) == block.layout.cells:
            return block
        samples = np.ascontiguousarray(block.samples[:, :, :cells])  # frees the rest
        return replace(block, layout=replace(block.layout, cells=cells), samples=samples)

    def note(self, arrived_s: float = 0.0, served_s: float = 0.0, idle_s: float = 0.0) -> None:
        """Seconds of pulses that came and that were processed, and of time spent waiting."""
        self._arrived_s += arrived_s
        self._served_s += served_s
        self._idle_s += idle_s

    def skipped(self, layout: Layout, now_s: float) -> None:
        """The backlog was dropped."""
        if self._skipping and now_s - self._began_s < MEASURED_S:
            return
        if self._skipping and self._load(now_s) > FULL_LOAD and self._served_s < self._arrived_s:
            self._scale(layout, AIMED_LOAD * max(self._served_s / self._arrived_s, 0.02))
            self._measure(now_s, skipping=False)  # a new detector's start is no measure
        else:
            self._measure(now_s, skipping=True)

    def review(self, layout: Layout, now_s: float) -> None:
        """Widens the watch after a calm spell. Call it now and then."""
        cells = self.cells(layout)
        if cells == layout.cells or now_s - self._began_s < self._calm_s:
            return
        fed = min(self._served_s / (now_s - self._began_s), 1)  # a silent radar is no calm
        room = AIMED_LOAD * fed / max(self._load(now_s), 0.01)
        if room >= min(WORTH_WIDENING, layout.cells / cells):
            self._scale(layout, room)
            self._calm_s = min(2 * self._calm_s, MOST_CALM_S)
        elif self._skipping and self._load(now_s) > FULL_LOAD:
            return
        self._measure(now_s, skipping=False)

    def _scale(self, layout: Layout, factor: float) -> None:
        before = self.cells(layout)
        self._samples_per_s = factor * before * len(layout.pols) * layout.prf_hz
        if self.cells(layout) != before:
            log.warning("watching what the machine can", cells=self.cells(layout), of=layout.cells)

    def _load(self, now_s: float) -> float:
        return 1 - self._idle_s / (now_s - self._began_s)

    def _measure(self, now_s: float, skipping: bool) -> None:
        self._began_s, self._skipping = now_s, skipping
        self._arrived_s = self._served_s = self._idle_s = 0.0
