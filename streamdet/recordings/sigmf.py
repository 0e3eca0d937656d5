"""SigMF. A sample is a pulse, and its channels are the cells of each polarization in turn."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any, Self

import numpy as np
from sigmf import __specification__
from sigmf.error import SigMFError
from sigmf.sigmffile import dtype_info

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION, Block, Layout
from streamdet.recordings.drafts import replacing
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording, chunk_pulses
from streamdet.recordings.truth import Truth

META, DATA, AZIMUTH = ".sigmf-meta", ".sigmf-data", ".sigmf-azimuth"
_EXTENSION = {"name": "streamdet", "version": "1.0.0", "optional": True}
_OWN_FIELDS = [field.name for field in fields(Layout) if field.name not in ("prf_hz", "carrier_hz")]


def sibling(path: str | os.PathLike[str], suffix: str) -> Path:
    """One file of a recording, from its stem or from any of its files."""
    path = Path(path)
    stem = path.stem if path.suffix in (META, DATA, AZIMUTH, ".sigmf") else path.name
    return path.with_name(stem + suffix)


@dataclass(frozen=True)
class _Capture:
    first_sample: int
    pulses: int
    first_pulse: int
    offset_bytes: int
    time: float | None


def open_sigmf(path: Path, hints: Hints) -> Recording:
    try:
        return _open(sibling(path, META), hints)
    except StreamdetError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, SigMFError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise StreamdetError(f"it is not valid SigMF metadata: {cause}") from None


def _open(meta_path: Path, hints: Hints) -> Recording:
    meta = json.loads(meta_path.read_bytes())
    info, listed = meta["global"], meta.get("captures") or [{"core:sample_start": 0}]
    form = dtype_info(info["core:datatype"])
    if not form["is_complex"]:
        raise StreamdetError(
            f"its samples are real-valued ({info['core:datatype']}), "
            "and Doppler processing needs the phase"
        )
    layout, part = _layout(info, listed[0], hints), np.dtype(form["component_dtype"])
    data_path, azimuth_path = sibling(meta_path, DATA), sibling(meta_path, AZIMUTH)
    if "core:dataset" in info:
        data_path = meta_path.with_name(Path(info["core:dataset"]).name)
    values = 2 * len(layout.pols) * layout.cells
    data_bytes = data_path.stat().st_size - info.get("core:trailing_bytes", 0)
    captures = _captures(listed, data_bytes, values * part.itemsize, layout.prf_hz)

    def source() -> Iterator[Block]:
        for capture in captures:
            for done in range(0, capture.pulses, chunk_pulses(layout)):
                count = min(chunk_pulses(layout), capture.pulses - done)
                offset = capture.offset_bytes + done * values * part.itemsize
                parts = np.fromfile(data_path, part, count * values, offset=offset)
                samples = parts.astype(np.float32, copy=False).view(np.complex64)
                yield Block(
                    layout,
                    samples.reshape(count, -1, layout.cells),
                    capture.first_pulse + done,
                    None if capture.time is None else capture.time + done / layout.prf_hz,
                    _read_azimuth(azimuth_path, capture.first_sample + done, count),
                )

    truth = Truth.from_json(info["streamdet:truth"]) if "streamdet:truth" in info else None
    pulses = sum(capture.pulses for capture in captures)
    start_time = captures[0].time if captures else None
    return Recording(meta_path.name, layout, pulses, source, start_time, None, truth, "SigMF")


def _layout(info: dict[str, Any], capture: dict[str, Any], hints: Hints) -> Layout:
    for extension in info.get("core:extensions", []):
        if extension["name"] == _EXTENSION["name"] and not extension["version"].startswith("1."):
            raise StreamdetError(f"it needs a later release (extension {extension['version']})")
    stated = {name: info.get(f"streamdet:{name}") for name in _OWN_FIELDS}
    pols = stated["pols"] = tuple(stated["pols"] or hints.channels or (UNKNOWN_POLARIZATION,))
    channels = info.get("core:num_channels", 1)
    stated["cells"], left_over = divmod(channels, len(pols))
    if left_over:
        raise StreamdetError(
            f"its {channels} channels do not divide into {len(pols)} polarizations"
        )
    carrier_hz = capture.get("core:frequency") or None
    return hints.layout(prf_hz=info.get("core:sample_rate"), carrier_hz=carrier_hz, **stated)


def _captures(
    listed: list[dict[str, Any]], data_bytes: int, pulse_bytes: int, prf_hz: float
) -> list[_Capture]:
    """Those that have samples. After a crash the data may end anywhere, even within a pulse."""
    captures: list[_Capture] = []
    header_bytes = 0
    for capture, following in zip(listed, [*listed[1:], None], strict=True):
        header_bytes += capture.get("core:header_bytes", 0)
        start, end = capture["core:sample_start"], (data_bytes - header_bytes) // pulse_bytes
        if following:
            end = min(end, following["core:sample_start"])
        last = captures[-1] if captures else _Capture(0, 0, 0, 0, None)
        next_pulse = last.first_pulse + last.pulses
        first_pulse = capture.get("core:global_index", next_pulse)
        if first_pulse < next_pulse:
            raise StreamdetError(f"the capture at sample {start} goes back in core:global_index")
        time = None if last.time is None else last.time + (first_pulse - last.first_pulse) / prf_hz
        if "core:datetime" in capture:
            moment = datetime.fromisoformat(capture["core:datetime"])
            time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if end > start:
            offset = header_bytes + start * pulse_bytes
            captures.append(_Capture(start, end - start, first_pulse, offset, time))
    return captures


def _read_azimuth(path: Path, first: int, count: int) -> np.ndarray | None:
    if not path.exists():
        return None
    azimuth_deg = np.fromfile(path, "<f4", count, offset=4 * first)
    if np.isnan(azimuth_deg).all():
        return None
    return np.pad(azimuth_deg, (0, count - len(azimuth_deg)), constant_values=np.nan)


class SigmfWriter:
    """Saves one stream, gaps included. Whenever it is killed, what it has written still opens.

    The metadata is replaced atomically before the samples that it describes are appended.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, truth: Truth | None = None, overwrite: bool = False
    ) -> None:
        self.path, self.pulses = sibling(path, META), 0
        self._truth = truth
        self._captures: list[dict[str, Any]] = []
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
            block.layout == self._last[0] and block.first_pulse >= self._last[1]
        )

    def write(self, block: Block) -> None:
        if not self.accepts(block):
            raise StreamdetError(f"{self.path} holds one stream, and this block is of another")
        if not self._last or block.first_pulse != self._last[1]:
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
        # A capture whose samples could not be written gives way to this one.
        kept = [old for old in self._captures if old["core:sample_start"] < self.pulses]
        meta = {
            "global": self._global(block.layout),
            "captures": [*kept, capture],
            "annotations": [],
        }
        with replacing(self.path) as draft:
            draft.write_text(json.dumps(meta))
        self._captures = [*kept, capture]

    def _global(self, layout: Layout) -> dict[str, Any]:
        own = {name: value for name, value in asdict(layout).items() if name in _OWN_FIELDS}
        own["truth"] = self._truth.to_json() if self._truth else None
        return {
            "core:version": __specification__,
            "core:datatype": "cf32_le",
            "core:sample_rate": layout.prf_hz,
            "core:num_channels": len(layout.pols) * layout.cells,
            "core:recorder": "streamdet",
            "core:extensions": [_EXTENSION],
            **{f"streamdet:{name}": value for name, value in own.items() if value is not None},
        }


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
