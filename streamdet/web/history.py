"""The last minute of the daemon's output, kept for the page.

The daemon's thread only appends references. All arithmetic is done by whoever asks.
"""

import threading
import time
from base64 import b64encode
from collections import deque
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any, Protocol

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.pulses import Layout
from streamdet.states import TrackState
from streamdet.transport.messages import TrackReport

MAX_ROWS = 1024
MAX_KEPT_VALUES = 2**21
MAX_SENT_ROWS = 128  # with the next, bounds how long one answer holds the interpreter
MAX_SENT_VALUES = 2**16
MAX_COLUMNS = 512
MAX_BINS = 640
MAX_WATCHED_CELLS = 4
MAX_TRACKS = 200
WATCH_S = 3.0

RARITY_STEPS = 16  # a decade
DEAD, DETECTED = 127, 128
DB_STEPS = 2


class Spectra(Protocol):
    """What the page asks of a detector."""

    layout: Layout

    def spectrum_db(self, cell_index: int) -> np.ndarray:
        """A cell's latest Doppler spectrum."""


@dataclass(frozen=True, slots=True)
class _Row:
    number: int
    end_pulse: int
    rarity: np.ndarray
    detected: np.ndarray
    live: np.ndarray
    spectra_db: dict[int, np.ndarray]  # by cell, for the cells that someone watched


class History:
    """Written by the daemon's thread, read by the page's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._layout: Layout | None = None
        self._azimuth_deg = float("nan")
        self._stream = 0
        self._rows: deque[_Row] = deque()
        self._count = 0
        self._watched: dict[int, float] = {}
        self._tracks: dict[int, TrackReport] = {}

    def add_decisions(self, decisions: Decisions, detector: Spectra) -> None:
        if not len(decisions):
            return
        ends = decisions.end_pulse.tolist()
        with self._lock:
            if detector.layout != self._layout or ends[0] <= self._rows[-1].end_pulse:
                self._restart(detector.layout)
            self._azimuth_deg = float(decisions.azimuth_deg[-1])
            spectra_db = self._watched_spectra(detector)
            for end_pulse, *values in zip(
                ends, decisions.rarity, decisions.detected, decisions.live, strict=True
            ):
                self._count += 1
                self._rows.append(_Row(self._count, end_pulse, *values, spectra_db))  # type: ignore

    def add_track(self, track: TrackReport) -> None:
        with self._lock:
            self._tracks.pop(track.id, None)
            if track.state is not TrackState.ENDED or track.was_confirmed:
                self._tracks[track.id] = track
            if len(self._tracks) > MAX_TRACKS:
                del self._tracks[next(iter(self._tracks))]

    def tracks(self) -> list[TrackReport]:
        """The latest report on each live track, and on recent alarms that ended."""
        with self._lock:
            return list(self._tracks.values())

    def since(self, after: int, cell: int | None) -> dict[str, Any]:
        """The rows numbered above `after`, with spectra of `cell`, which is watched from now."""
        with self._lock:
            layout, stream, azimuth_deg = self._layout, self._stream, self._azimuth_deg
            if layout is None:
                return {"stream": stream, "layout": None}
            if cell is not None and 1 <= cell <= layout.cells:
                self._watch(cell)
            after = after if after <= self._count else 0
            fresh = list(takewhile(lambda row: row.number > after, reversed(self._rows)))
        limit = min(MAX_SENT_ROWS, MAX_SENT_VALUES // layout.cells)
        rows = list(islice(reversed(fresh), limit))
        return {
            "stream": stream,
            "layout": _geometry(layout),
            "azimuth_deg": azimuth_deg if np.isfinite(azimuth_deg) else None,
            "after": rows[-1].number if rows else after,
            "more": len(fresh) > len(rows),
            "end_pulse": [row.end_pulse for row in rows],
            "rarity": _rarity_codes(rows, layout) if rows else "",
            "spectra": [_spectrum_codes(row.spectra_db.get(cell or 0)) for row in rows],
        }

    def _restart(self, layout: Layout) -> None:
        self._layout = layout
        self._stream += 1
        self._rows = deque(maxlen=min(MAX_ROWS, MAX_KEPT_VALUES // layout.cells))
        self._watched = {}

    def _watch(self, cell: int) -> None:
        self._watched.pop(cell, None)
        self._watched[cell] = time.monotonic()
        if len(self._watched) > MAX_WATCHED_CELLS:
            del self._watched[next(iter(self._watched))]

    def _watched_spectra(self, detector: Spectra) -> dict[int, np.ndarray]:
        oldest = time.monotonic() - WATCH_S
        self._watched = {cell: asked for cell, asked in self._watched.items() if asked > oldest}
        return {cell: np.array(detector.spectrum_db(cell - 1)) for cell in self._watched}


def _cells_per_column(layout: Layout) -> int:
    return -(-layout.cells // MAX_COLUMNS)


def _geometry(layout: Layout) -> dict[str, Any]:
    return {
        **vars(layout),
        "hop_pulses": layout.hop_pulses,
        "mps_per_hz": layout.velocity_mps(1.0),
        "cells_per_column": _cells_per_column(layout),
    }


def _rarity_codes(rows: list[_Row], layout: Layout) -> str:
    """Base 64 of uint8 [row, column]: the highest rarity in the column, plus 128 if detected."""
    rarity = np.array([row.rarity for row in rows])
    codes = np.clip(rarity * RARITY_STEPS, 0, DEAD - 1).astype(np.int16)
    codes[np.array([row.detected for row in rows])] += DETECTED
    codes[~np.array([row.live for row in rows])] = -1
    starts = np.arange(0, layout.cells, _cells_per_column(layout))
    pooled = np.maximum.reduceat(codes, starts, axis=1)
    return b64encode(np.where(pooled < 0, DEAD, pooled).astype(np.uint8).tobytes()).decode()


def _spectrum_codes(spectrum_db: np.ndarray | None) -> list[Any] | None:
    """The peak in dB, and base 64 of uint8 [bin]: half decibels under that peak."""
    if spectrum_db is None:
        return None
    finite = np.nan_to_num(spectrum_db, nan=-300, posinf=300, neginf=-300)
    pooled = np.maximum.reduceat(finite, np.arange(0, len(finite), -(-len(finite) // MAX_BINS)))
    peak_db = float(pooled.max())
    codes = np.minimum((peak_db - pooled) * DB_STEPS, 255).astype(np.uint8)
    return [round(peak_db, 1), b64encode(codes.tobytes()).decode()]
