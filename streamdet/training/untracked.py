"""The parts of an unlabelled recording that hold nothing but sea, as far as a detector can tell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from streamdet.detection.detector import Detector
from streamdet.logs import silenced
from streamdet.pulses import Block, Layout
from streamdet.recordings import Recording
from streamdet.scorers.bundle import Bundle
from streamdet.tracking.association import LOUD_DB
from streamdet.tracking.track import Track

PIECE_S, PIECE_CELLS = 90.0, 48
SLOT_S = 4.0
UNNOTICED_S = 10.0  # an object was there for about so long before its track began
MARGIN_M, LOUD_MARGIN_M = 50.0, 150.0
_GOLDEN = 0.618


@dataclass(frozen=True)
class Piece:
    """Some time of some neighbouring cells."""

    samples: np.ndarray  # complex64 [pulse, pol, cell], with any gaps closed up
    layout: Layout
    sea: np.ndarray  # bool [slot, cell]: watched, and far from every track
    tracks: int

    def stretches(self, first: int, stop: int, least_s: float) -> Iterator[Recording]:
        """Runs of slots from `first` up to `stop`, each with the cells that were sea throughout."""
        slot, least = self.layout.pulses(SLOT_S), math.ceil(least_s / SLOT_S)
        count = max((stop - first) // least, 1)
        edges = [first + (stop - first) * at // count for at in range(count + 1)]

        def cells_of(at: int) -> list[int]:
            return np.flatnonzero(self.sea[edges[at] : edges[at + 1]].all(axis=0)).tolist()

        for cells, run in groupby(range(count), cells_of):
            parts = list(run)
            if cells and stop - first >= least:
                samples = self.samples[slot * edges[parts[0]] : slot * edges[parts[-1] + 1]]
                yield Recording.of(samples.take(cells, 2), replace(self.layout, cells=len(cells)))


def pieces_of(recording: Recording, bundle: Bundle, most_read: int, most_kept: int) -> list[Piece]:
    """All of a small recording. Of a large one, pieces spread over its range and its time.

    The limits are in samples, but one piece is always read.
    """
    layout = recording.layout
    channels, cells = layout.cells * len(layout.pols), min(layout.cells, PIECE_CELLS)
    pulses = min(recording.pulses, max(most_read // channels, layout.pulses(PIECE_S / 2)))
    most = most_kept // (cells * len(layout.pols))
    length = (
        pulses if pulses * layout.cells <= most * cells else min(pulses, layout.pulses(PIECE_S))
    )
    distinct = pulses * layout.cells // (length * cells)
    count = max(min(most // length, distinct), 1)
    starts = np.linspace(0, pulses - length, count).astype(int).tolist()
    nears = [round((layout.cells - cells) * ((0.5 + _GOLDEN * at) % 1)) for at in range(count)]
    kept: list[list[Block]] = [[] for _ in starts]
    part_layout, seen = replace(layout, cells=cells), 0
    for block in recording.blocks():
        for start, near, blocks in zip(starts, nears, kept, strict=True):
            if start - len(block.samples) < seen < start + length:
                part = block.part(max(start - seen, 0), start + length - seen)
                samples = part.samples[:, :, near : near + cells].copy()
                blocks.append(replace(part, layout=part_layout, samples=samples))
        if (seen := seen + len(block.samples)) >= pulses:
            break
    return [_watched(blocks, bundle) for blocks in kept]


def _watched(blocks: list[Block], bundle: Bundle) -> Piece:
    layout, samples = blocks[0].layout, np.concatenate([block.samples for block in blocks])
    numbers = np.concatenate([np.arange(b.first_pulse, b.end_pulse) for b in blocks])
    slot = layout.pulses(SLOT_S)
    slot_ends = numbers[slot - 1 :: slot] + 1
    decided, reports = np.zeros((len(slot_ends) + 1, layout.cells)), []
    with silenced():
        detector = Detector(layout, bundle)
    for block in blocks:
        decisions = detector.push(block)
        np.add.at(decided, np.searchsorted(slot_ends, decisions.end_pulse), decisions.live)
        reports += detector.take_tracks()
    reports += detector.take_tracks(end=True)
    sea = decided[:-1] > slot / layout.hop_pulses / 4
    alarms = {report.id for report in reports if report.was_confirmed}
    for report in (report for report in reports if report.id in alarms):
        sea[_covered(report, layout, slot_ends)] = False
    return Piece(samples, layout, sea, len(alarms))


def _covered(report: Track, layout: Layout, slot_ends: np.ndarray) -> tuple[slice, slice]:
    margin_m = LOUD_MARGIN_M if report.strength_db >= LOUD_DB else MARGIN_M
    reach = (margin_m + (report.length_m or 0) / 2) / layout.working_spacing_m
    before_s = UNNOTICED_S + (report.age_s if not report.was_confirmed else 0)
    span = report.end_pulse + np.array([-layout.pulses(before_s), layout.pulses(1)])
    first, last = np.searchsorted(slot_ends, span)
    near, far = max(math.ceil(report.index - reach), 0), math.floor(report.index + reach)
    return slice(first, last + 1), slice(near, far + 1)
