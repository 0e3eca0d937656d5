"""What the page draws of the last minute. All arithmetic is done by whoever asks."""

import math
import threading
import time
from base64 import b64encode
from collections import deque
from typing import Any

import msgspec
import numpy as np

from streamdet.outputs.recent import Recent, Row
from streamdet.outputs.spectrogram import Spectrogram
from streamdet.states import TrackState
from streamdet.transport.messages import TrackReport

MAX_SENT_ROWS = 128  # with the next, bounds how long one answer holds the interpreter
MAX_SENT_VALUES = 2**17
MAX_COLUMNS, MAX_TRACKS, TRAIL_POINTS = 512, 200, 180

RARITY_STEPS = 16  # a decade
DEAD, DETECTED = 127, 128
DB_STEPS = 2


class Asked(msgspec.Struct):
    """The query of /live. Cells count from 1."""

    stream: str = ""
    after: int = -1  # the end pulse of the last row that the page has of that stream
    cell: int = 0  # whose spectra it wants, unless they are to follow a track
    track: int = 0
    first: int = 1
    last: int = 0  # of the cells that it shows; 0 is the radar's
    hidden: bool = False  # then it needs no rows


class Live:
    """Written by the daemon's thread, read by the page's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: Recent | None = None
        self._spectrogram: Spectrogram
        self._trails: dict[int, deque[TrackReport]] = {}
        self._times: dict[int, tuple[float, float]] = {}  # when each began, and was last reported

    def start(self, recent: Recent) -> None:
        with self._lock:
            self._recent, self._trails, self._times = recent, {}, {}
            self._spectrogram = Spectrogram(recent)

    def add_track(self, track: TrackReport) -> None:
        with self._lock:
            trail = self._trails.pop(track.id, None) or deque(maxlen=TRAIL_POINTS)
            now = time.time()
            began, _ = self._times.pop(track.id, (now, now))
            if track.state is not TrackState.ENDED or track.was_confirmed:
                trail.append(track)
                self._trails[track.id], self._times[track.id] = trail, (began, now)
            if len(self._trails) > MAX_TRACKS:
                del self._trails[oldest := next(iter(self._trails))], self._times[oldest]

    def tracks(self) -> list[TrackReport]:
        """The latest report on each live track, and on recent ones that were confirmed."""
        with self._lock:
            return [trail[-1] for trail in self._trails.values()]

    def times(self) -> dict[int, tuple[float, float]]:
        with self._lock:
            return dict(self._times)

    def answer(self, asked: Asked, doppler_sign: int) -> dict[str, Any]:
        with self._lock:
            if (recent := self._recent) is None or asked.hidden:
                return {"stream": None, "layout": None}
            spectrogram = self._spectrogram
            after = asked.after if asked.stream == recent.name else -1
            wanted = self._trails if after < 0 else {asked.track} & self._trails.keys()
            trails = {id: list(self._trails[id]) for id in wanted}
        layout, fresh = recent.layout, recent.rows(after)
        last = min(asked.last, layout.cells) if asked.last > 0 else layout.cells
        cells = range(min(max(asked.first, 1), last) - 1, last)
        rows = fresh[: min(MAX_SENT_ROWS, MAX_SENT_VALUES // len(cells))]
        ends, per_column = [row.end_pulse for row in rows], -(-len(cells) // MAX_COLUMNS)
        if followed := trails.get(asked.track):
            chosen = np.interp(ends, [t.end_pulse for t in followed], [t.cell for t in followed])
        else:
            chosen = np.full(len(ends), min(max(asked.cell, 1), layout.cells))
        indices = (np.rint(chosen).astype(int) - 1).tolist()
        return {
            "stream": recent.name,
            "layout": {
                **vars(layout),
                "hop_pulses": layout.hop_pulses,
                "mps_per_hz": layout.velocity_mps(1.0),
                "working_beamwidth_deg": layout.working_beamwidth_deg,
            },
            "cells": [cells.start + 1, cells.stop, per_column],
            "now_pulse": recent.end_pulse,
            "more": len(fresh) > len(rows),
            "end_pulse": ends,
            "azimuth_deg": [_known(row.azimuth_deg) for row in rows],
            "rarity": _rarity_codes(rows, cells, per_column) if rows else "",
            "spectra": _spectrum_codes(spectrogram(ends, indices, doppler_sign)),
            "looks": [(_known(az), pulse) for az, pulse in recent.looks()] if after < 0 else None,
            "trails": {id: _points(each) for id, each in trails.items()} if after < 0 else None,
        }


def _known(value: float) -> float | None:
    return round(value, 2) if math.isfinite(value) else None


def _points(trail: list[TrackReport]) -> list[tuple[Any, ...]]:
    return [(t.end_pulse, t.cell, t.range_m, t.azimuth_deg) for t in trail if t.was_confirmed]


def _rarity_codes(rows: list[Row], cells: range, per_column: int) -> str:
    """Base 64 of uint8 [row, column]: the highest rarity in the column, plus 128 if detected."""
    shown = slice(cells.start, cells.stop)
    rarity = np.array([row.rarity[shown] for row in rows])
    codes = np.clip(rarity * RARITY_STEPS, 0, DEAD - 1).astype(np.int16)
    codes[np.array([row.detected[shown] for row in rows])] += DETECTED
    codes[~np.array([row.live[shown] for row in rows])] = -1
    pooled = np.maximum.reduceat(codes, np.arange(0, len(cells), per_column), axis=1)
    return b64encode(np.where(pooled < 0, DEAD, pooled).astype(np.uint8).tobytes()).decode()


def _spectrum_codes(spectra: np.ndarray) -> list[tuple[float, str] | None]:
    """Each row's peak in dB, and base 64 of uint8 [bin]: half decibels under that peak."""
    peaks_db = spectra.max(axis=1, keepdims=True)
    codes = np.fmin((peaks_db - spectra) * DB_STEPS, 255).astype(np.uint8)
    return [
        (round(peak_db, 1), b64encode(row.tobytes()).decode()) if math.isfinite(peak_db) else None
        for peak_db, row in zip(peaks_db[:, 0].tolist(), codes, strict=True)
    ]
