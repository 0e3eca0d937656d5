"""The last minute of one stream, or as much as fits, for the page and for alarms' clips.

The daemon's thread adds, and does little more than keep references. Other threads read.
"""

import math
import secrets
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.pulses import Block, Layout

if TYPE_CHECKING:
    from streamdet.outputs.packing import Packed

MOST_S, LEAST_S = 64.0, 21.5  # a page's width; and a clip's lead, with time to fetch it
ROOMY_BYTES, MOST_BYTES = 128 << 20, 384 << 20  # of samples: to keep more than the least; ever
MOST_DECISIONS, FINEST_BEAM_DEG = 1 << 22, 0.5
BATCH_S, BATCH_SAMPLES = 1.0, 1 << 17


class Row(NamedTuple):
    end_pulse: int
    azimuth_deg: float
    rarity: np.ndarray
    detected: np.ndarray
    live: np.ndarray


@dataclass(frozen=True)
class _Chunk:
    block: Block  # without its cells, once they are packed
    packed: Packed | None = None

    def read(self, pulses: slice, cells: slice) -> np.ndarray:
        if self.packed is None:
            return self.block.samples[pulses, :, cells]
        return self.packed.read(pulses, cells)


class Recent:
    """A wide radar's samples are kept in 8 bits, and a narrow one's in 16."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.name, self.end_pulse = layout, secrets.token_hex(6), 0
        width = layout.cells * len(layout.pols)
        fine = 4 * width * layout.pulses(LEAST_S) <= ROOMY_BYTES
        self._count_type = np.int16 if fine else np.int8
        pulse_bytes = (4 if fine else 2) * width * (1 + 8 / layout.hop_pulses)
        wanted = min(max(ROOMY_BYTES / pulse_bytes, layout.pulses(LEAST_S)), layout.pulses(MOST_S))
        self._kept_pulses = min(wanted, MOST_BYTES / pulse_bytes)
        self._batch = max(min(layout.pulses(BATCH_S), BATCH_SAMPLES // width), layout.hop_pulses)
        rows = min(layout.pulses(MOST_S) // layout.hop_pulses, MOST_DECISIONS // layout.cells)
        self._rows: deque[Row] = deque(maxlen=rows)
        self._looks: dict[float, tuple[float, int]] = {}
        self._look_deg = max(layout.working_beamwidth_deg, FINEST_BEAM_DEG) / 2
        self._chunks: deque[_Chunk] = deque()
        self._waiting: list[Block] = []
        self._waiting_pulses = 0
        self._lock = threading.Lock()

    def add(self, block: Block, decisions: Decisions) -> None:
        with self._lock:
            if len(decisions):
                ends, azimuths = decisions.end_pulse.tolist(), decisions.azimuth_deg.tolist()
                cells = decisions.rarity, decisions.detected, decisions.live
                self._rows.extend(map(Row, ends, azimuths, *cells, strict=True))
                for azimuth_deg, end_pulse in zip(azimuths, ends, strict=True):
                    if not math.isnan(azimuth_deg):
                        self._looks[azimuth_deg // self._look_deg] = azimuth_deg, end_pulse
            self._waiting.append(block)
            self._waiting_pulses += len(block.samples)
            self.end_pulse = block.end_pulse
            if self._waiting_pulses >= self._batch:
                self._pack()

    def _pack(self) -> None:
        from streamdet.outputs.packing import Packed  # Numba loads slowly

        for run in _runs(self._waiting):
            packed = Packed.of(run.samples, self._count_type)
            shell = np.empty((len(run.samples), 0, 0), np.complex64)
            self._chunks.append(_Chunk(replace(run, samples=shell), packed))
        self._waiting, self._waiting_pulses = [], 0
        while self._chunks[0].block.end_pulse < self.end_pulse - self._kept_pulses:
            self._chunks.popleft()

    def rows(self, after_pulse: int) -> list[Row]:
        with self._lock:
            return list(takewhile(lambda r: r.end_pulse > after_pulse, reversed(self._rows)))[::-1]

    def looks(self) -> list[tuple[float, int]]:
        """Each bearing that has been decided, however long ago, with the last pulse there."""
        with self._lock:
            return list(self._looks.values())

    def blocks(self, first_pulse: int, end_pulse: int, cells: slice) -> Iterator[Block]:
        """What is kept of these pulses, in these cells."""
        with self._lock:
            newest = reversed([*self._chunks, *map(_Chunk, self._waiting)])
        layout = self.layout.narrowed(cells)
        parts = []
        for chunk in takewhile(lambda each: each.block.end_pulse > first_pulse, newest):
            if (start := chunk.block.first_pulse) < end_pulse:
                pulses = slice(max(first_pulse - start, 0), end_pulse - start)
                part = chunk.block.part(pulses.start, pulses.stop)
                parts.append(replace(part, layout=layout, samples=chunk.read(pulses, cells)))
        return _runs(parts[::-1])


def _runs(blocks: list[Block]) -> Iterator[Block]:
    """Joins those that follow each other. A clock's jitter is no break."""
    run: list[Block] = []
    for block in blocks:
        alike = run and (block.azimuth_deg is None) == (run[0].azimuth_deg is None)
        if run and not (alike and block.first_pulse == run[-1].end_pulse):
            yield Block.joined(run)
            run = []
        run.append(block)
    if run:
        yield Block.joined(run)
