"""What the captures of a SigMF recording say: where each lies in the file, the stream and time."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout

BREAK_S = 60.0  # the gap that stands for one of unknown length: it ends every track


@dataclass(frozen=True)
class Capture:
    layout: Layout
    first_sample: int
    pulses: int
    first_pulse: int
    offset_bytes: int
    time: float | None


def whole(fields: dict[str, Any], name: str, default: int = 0) -> int:
    """A count, which some writers store as a float."""
    value = fields.get(name, default)
    if not isinstance(value, int | float) or value < 0 or value % 1:
        raise StreamdetError(f"{name} must be a whole number, not {value!r:.40}")
    return int(value)


def site_of(fields: dict[str, Any]) -> dict[str, float]:
    """The layout's fields for a `core:geolocation`, which is GeoJSON."""
    if not (point := fields.get("core:geolocation")):
        return {}
    return {"longitude_deg": point["coordinates"][0], "latitude_deg": point["coordinates"][1]}


def in_pulses(fields: dict[str, Any], first_index: int, period: int) -> dict[str, Any]:
    """A capture of a radio's samples, counted in pulses of `period` from the file's start."""
    start = whole(fields, "core:sample_start")
    counts = {"core:sample_start": start - first_index * (start >= first_index)}
    if "core:global_index" in fields:
        counts["core:global_index"] = whole(fields, "core:global_index")
    if counts["core:sample_start"] % period:
        raise StreamdetError(f"the capture at sample {start} begins within a chirp")
    return fields | {name: count // period for name, count in counts.items()}


def read_captures(
    listed: list[dict[str, Any]], layout: Layout, first_index: int, data_bytes: int, size: int
) -> list[Capture]:
    """Those that have samples, of `size` bytes. After a crash the data may end anywhere."""
    listed = sorted(listed, key=lambda capture: whole(capture, "core:sample_start"))
    starts = [whole(capture, "core:sample_start") for capture in listed]
    if starts[0] >= first_index:  # or else its writer counted from the start of the file
        starts = [start - first_index for start in starts]
    captures: list[Capture] = []
    header_bytes, last = 0, None
    for fields, start, following in zip(listed, starts, [*starts[1:], None], strict=True):
        header_bytes += whole(fields, "core:header_bytes")
        changed: dict[str, Any] = site_of(fields)
        changed["carrier_hz"] = fields.get("core:frequency") or layout.carrier_hz
        if any(getattr(layout, name) != value for name, value in changed.items()):
            layout = replace(layout, **changed)
        first_pulse, time = _place(fields, start, last, layout)
        if last is None:  # what comes before the first capture belongs to it
            time = None if time is None else time - start / layout.prf_hz
            first_pulse, start = max(first_pulse - start, 0), 0
        end = (data_bytes - header_bytes) // size
        end = end if following is None else min(end, following)
        if end > start:
            offset = header_bytes + start * size
            captures.append(last := Capture(layout, start, end - start, first_pulse, offset, time))
    return captures


def _place(
    fields: dict[str, Any], start: int, last: Capture | None, layout: Layout
) -> tuple[int, float | None]:
    """A capture's first pulse and its time. `core:global_index` shows a gap, or else the time."""
    time, doubt_s = _time(fields["core:datetime"]) if fields.get("core:datetime") else (None, 0.0)
    if last is None:
        return whole(fields, "core:global_index", start), time
    next_pulse, prf_hz = last.first_pulse + last.pulses, layout.prf_hz
    first_pulse = whole(fields, "core:global_index", next_pulse)
    if first_pulse < next_pulse:
        raise StreamdetError(f"the capture at sample {start} goes back in core:global_index")
    if last.time is None:
        return first_pulse, time
    due = last.time + (first_pulse - last.first_pulse) / prf_hz
    if time is None or abs(time - due) < doubt_s:
        return first_pulse, due
    if "core:global_index" not in fields and abs(time - due) >= 0.75 / prf_hz:
        first_pulse += layout.pulses(time - due if time > due else BREAK_S * (due - time > 0.1))
    return first_pulse, time


def _time(text: str) -> tuple[float, float]:
    """Unix time, and the value of its last digit."""
    moment, decimals = datetime.fromisoformat(text), re.search(r"[.,](\d+)", text)
    doubt_s = 10.0 ** -len(decimals[1]) if decimals else 1.0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.999 * doubt_s
