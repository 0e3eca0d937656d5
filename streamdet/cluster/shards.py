"""Range shards: how a stream is cut up, one piece's detector, and how the pieces are joined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from streamdet.detection.decisions import PER_CELL, Decisions
from streamdet.detection.detector import Detector
from streamdet.pulses import Block, Layout
from streamdet.states import State
from streamdet.tracking.track import Track
from streamdet.tracking.tracker import Tracker

MIN_HALOS = 1.5  # a shard narrower than this many halos would mostly repeat its neighbours' work
_SAMPLE_CELLS = 64


@dataclass(frozen=True)
class Shard:
    """It decides the cells at indices `first` up to `stop`, and reads `low` up to `high`."""

    low: int
    first: int
    stop: int
    high: int

    def cut(self, block: Block) -> Block:
        """The part of a block that this shard reads."""
        cells = slice(self.low, self.high)
        return replace(
            block, layout=block.layout.narrowed(cells), samples=block.samples[..., cells]
        )


def sample_detector(layout: Layout, options: Mapping[str, Any]) -> Detector:
    """A small detector of the same kind. Making it checks the options, and it knows the halo."""
    return Detector(replace(layout, cells=min(layout.cells, _SAMPLE_CELLS)), **options)


def plan_shards(cells: int, halo_cells: int, most: int) -> list[Shard]:
    """Even shards that cover the cells: `most` of them, unless they would be too narrow."""
    count = max(1, min(most, int(cells / (MIN_HALOS * halo_cells))))
    edges = [cells * index // count for index in range(count + 1)]
    return [
        Shard(max(first - halo_cells, 0), first, stop, min(stop + halo_cells, cells))
        for first, stop in pairwise(edges)
    ]


@dataclass(frozen=True)
class Report:
    """What one block gave in one shard's own cells."""

    decisions: Decisions
    state: State
    candidates_dropped: int = 0


class ShardDetector:
    """The ordinary detector on a shard's cells, which keeps quiet about its halo."""

    def __init__(self, shard: Shard, layout: Layout, options: Mapping[str, Any]) -> None:
        """`layout` is the shard's, as `Shard.cut` gives it."""
        self.detector = Detector(layout, **options, tracking=False)
        self._own = slice(shard.first - shard.low, shard.stop - shard.low)

    def push(self, block: Block) -> Report:
        detector = self.detector
        decisions, dropped = detector.push(block), int(detector.take_dropped()[self._own].sum())
        own = {name: getattr(decisions, name)[:, self._own].copy() for name in PER_CELL}
        return Report(replace(decisions, **own), detector.state, dropped)


def merge(reports: Sequence[tuple[Shard, Report]], tracker: Tracker) -> tuple[Report, list[Track]]:
    """One report for the whole range, and the tracks in it. Cells without a report are not live."""
    none = Decisions.none(tracker.layout.cells)
    parts = [none, *(report.decisions for _, report in reports)]
    end_pulse, first = np.unique(np.concatenate([p.end_pulse for p in parts]), return_index=True)
    shape = len(end_pulse), tracker.layout.cells
    whole = {name: np.zeros(shape, getattr(none, name).dtype) for name in PER_CELL}
    for shard, report in reports:
        rows = np.searchsorted(end_pulse, report.decisions.end_pulse)
        for name, array in whole.items():
            array[rows, shard.first : shard.stop] = getattr(report.decisions, name)
    azimuth_deg = np.concatenate([part.azimuth_deg for part in parts])[first]
    decisions = Decisions(end_pulse=end_pulse, azimuth_deg=azimuth_deg, **whole)
    tracks = tracker.update(decisions)
    state = _overall({report.state for _, report in reports})
    dropped = sum(report.candidates_dropped for _, report in reports)
    return Report(decisions, state, dropped), tracks


def _overall(states: set[State]) -> State:
    ranked = (
        State.ANTENNA_MOVING,
        State.NOT_COHERENT,
        State.DETECTING,
        State.WARMING_UP,
        State.NO_LIVE_CHANNEL,
    )
    return next((state for state in ranked if state in states), State.WARMING_UP)
