"""Saves a stream as SigMF."""

import errno
import json
import math
import os
from dataclasses import asdict
from datetime import UTC, datetime
from io import FileIO
from typing import Any, Self

import numpy as np
from sigmf import __specification__

from streamdet.errors import StreamdetError
from streamdet.geometry import changed_field
from streamdet.pulses import Block, Clock, Layout
from streamdet.recordings.drafts import replacing
from streamdet.recordings.sigmf import AZIMUTH, DATA, EXTENSION, META, OWN_FIELDS, sibling
from streamdet.recordings.truth import Truth

CLOCK_STEP_S = 0.01  # a time that is further than this from the last capture's starts another
SITE_STEP_DEG = 1e-4  # about 10 m, likewise
_END = b"]}"


class SigmfWriter:
    """Saves one stream, gaps included. Whenever it is killed, what it has written still opens.

    Each capture is added to the metadata by one write, before the samples that it describes.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, truth: Truth | None = None, overwrite: bool = False
    ) -> None:
        self.path, self.pulses = sibling(path, META), 0
        self._truth = truth
        self._clock, self._site = Clock(), (0.0, 0.0)  # of the latest capture
        self._capture = 0, 0, 0  # its first sample, and where in the metadata it begins and ends
        self._last: tuple[Layout, int] | None = None
        self._azimuth: FileIO | None = None
        for file in (sibling(path, suffix) for suffix in (META, DATA, AZIMUTH)):
            if file.exists() and not overwrite:
                raise StreamdetError(f"{file} exists already")
            file.unlink(missing_ok=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._data = FileIO(sibling(path, DATA), "x")

    def accepts(self, block: Block) -> bool:
        """False for another layout or an earlier pulse: those need a recording of their own."""
        return not self._last or (
            not changed_field(self._last[0], block.layout) and block.first_pulse >= self._last[1]
        )

    def write(self, block: Block) -> None:
        if not self.accepts(block):
            raise StreamdetError(f"{self.path} holds one stream, and this block is of another")
        if not self._last or block.first_pulse != self._last[1] or self._stepped(block):
            self._start_capture(block)
        if block.azimuth_deg is not None and self._azimuth is None:
            self._azimuth = FileIO(sibling(self.path, AZIMUTH), "x")
            _append(self._azimuth, np.full(self.pulses, np.nan, "<f4"), 0)
        if self._azimuth is not None:
            azimuth_deg = np.nan if block.azimuth_deg is None else block.azimuth_deg
            _append(self._azimuth, np.full(len(block.samples), azimuth_deg, "<f4"), self.pulses)
        _append(self._data, np.ascontiguousarray(block.samples, "<c8"), self.pulses)
        self.pulses += len(block.samples)
        self._last = block.layout, block.end_pulse

    def close(self) -> None:
        """With no pulse written, it leaves no file."""
        for file in (self._data, self._azimuth):
            if file is not None:
                file.close()
        if not self.pulses:
            for suffix in (META, DATA, AZIMUTH):
                sibling(self.path, suffix).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_capture(self, block: Block) -> None:
        capture: dict[str, Any] = {
            "core:sample_start": self.pulses,
            "core:global_index": int(block.first_pulse),
        }
        if block.layout.carrier_hz is not None:
            capture["core:frequency"] = block.layout.carrier_hz
        if block.time is not None:
            moment = datetime.fromtimestamp(block.time, UTC)
            capture["core:datetime"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if site := _site(block.layout):
            capture["core:geolocation"] = {"type": "Point", "coordinates": site}
        self._add(json.dumps(capture).encode(), block.layout)
        self._clock = self._clock if block.time is None else block.clock
        self._site = site or self._site

    def _stepped(self, block: Block) -> bool:
        """Whether its time or its site is not what the latest capture implies."""
        due, site = self._clock.at(block.first_pulse, block.layout), _site(block.layout)
        if block.time is not None and (due is None or abs(block.time - due) > CLOCK_STEP_S):
            return True
        return site is not None and math.dist(site, self._site) > SITE_STEP_DEG

    def _add(self, capture: bytes, layout: Layout) -> None:
        sample, start, end = self._capture
        if not self.pulses:
            meta = {"global": self._global(layout), "annotations": [], "captures": []}
            head = json.dumps(meta).encode().removesuffix(_END)
            with replacing(self.path) as draft:
                draft.write_bytes(head + capture + _END)
            self._capture = 0, len(head), len(head) + len(capture)
            return
        # A capture whose samples could not be written gives way to this one.
        start = start if sample == self.pulses else end
        text = (b"," + capture).ljust(end - start)
        with FileIO(self.path, "r+") as file:
            if os.pwrite(file.fileno(), text + _END, start) < len(text + _END):
                os.pwrite(file.fileno(), _END, start)
                file.truncate(start + len(_END))
                self._capture = -1, start, start
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path))
        self._capture = self.pulses, start, start + len(text)

    def _global(self, layout: Layout) -> dict[str, Any]:
        own = {name: value for name, value in asdict(layout).items() if name in OWN_FIELDS}
        own["truth"] = self._truth.to_json() if self._truth else None
        return {
            "core:version": __specification__,
            "core:datatype": "cf32_le",
            "core:sample_rate": layout.prf_hz,
            "core:num_channels": len(layout.pols) * layout.cells,
            "core:recorder": "streamdet",
            "core:extensions": [EXTENSION],
            **{f"streamdet:{name}": value for name, value in own.items() if value is not None},
        }


def _site(layout: Layout) -> tuple[float, float] | None:
    if layout.longitude_deg is None or layout.latitude_deg is None:
        return None
    return layout.longitude_deg, layout.latitude_deg


def _append(file: FileIO, rows: np.ndarray, rows_before: int) -> None:
    """Writes all the rows or none, so that a full disk leaves whole pulses."""
    start = rows_before * rows[:1].nbytes
    waiting = rows.reshape(-1).view(np.uint8).data
    if not waiting:
        return
    try:
        file.seek(start)
        while waiting:
            waiting = waiting[file.write(waiting) :]
    except OSError:
        file.truncate(start)
        raise
