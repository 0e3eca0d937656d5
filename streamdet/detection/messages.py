"""Detections and tracks as the plain maps that are published and printed.

Each map has its topic under `type`. What the stream does not state is None.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from geographiclib.geodesic import Geodesic

from streamdet.detection.decisions import Decisions
from streamdet.detection.track import Track
from streamdet.pulses import Layout

Message = dict[str, Any]


@dataclass(frozen=True)
class Clock:
    """The Unix time of one pulse, numbered as `end_pulse` is, if the stream states it."""

    pulse: int = 0
    time: float | None = None

    def at(self, pulse: int, layout: Layout) -> float | None:
        """To the microsecond, so that it does not depend on which block set the clock."""
        if self.time is None:
            return None
        return round(self.time + (pulse - self.pulse) / layout.prf_hz, 6)


def detection_messages(
    decisions: Decisions,
    layout: Layout,
    clock: Clock,
    *,
    latency_ms: float | None = None,
    doppler_sign: int = 1,
) -> list[Message]:
    """One map for each detection, in order of time and then range.

    `doppler_sign` is -1 for a radar whose approaching targets have negative Doppler, so that
    `velocity_mps` is always positive towards the radar.
    """
    messages = []
    for row, index in np.argwhere(decisions.detected).tolist():
        end_pulse = int(decisions.end_pulse[row])
        azimuth_deg = float(decisions.azimuth_deg[row])
        doppler_hz = float(decisions.doppler_hz[row, index])
        messages.append(
            {
                "type": "detection",
                "end_pulse": end_pulse,
                "time": clock.at(end_pulse, layout),
                "cell": index + 1,
                "range_m": _rounded(layout.range_m(index), 2),
                "azimuth_deg": _rounded(azimuth_deg, 3),
                "velocity_mps": _rounded(layout.velocity_mps(doppler_sign * doppler_hz), 3),
                "doppler_hz": _rounded(doppler_hz, 2),
                "strength_db": _rounded(float(decisions.strength_db[row, index]), 1),
                "score": float(decisions.score[row, index]),
                "threshold": float(decisions.threshold[row, index]),
                "latency_ms": _rounded(latency_ms, 3),
            }
        )
    return messages


def track_message(track: Track, layout: Layout, clock: Clock, *, doppler_sign: int = 1) -> Message:
    """The map for one track report. `doppler_sign` is as in `detection_messages`."""
    range_m = layout.range_m(track.index)
    latitude_deg, longitude_deg = _position(layout, range_m, track.azimuth_deg)
    return {
        "type": "track",
        "id": track.id,
        "state": track.state,
        "end_pulse": track.end_pulse,
        "time": clock.at(track.end_pulse, layout),
        "cell": track.cell,
        "range_m": _rounded(range_m, 1),
        "azimuth_deg": _rounded(track.azimuth_deg, 3),
        "velocity_mps": _rounded(layout.velocity_mps(doppler_sign * track.doppler_hz), 3),
        "doppler_hz": _rounded(track.doppler_hz, 2),
        "strength_db": _rounded(track.strength_db, 1),
        "latitude_deg": _rounded(latitude_deg, 6),
        "longitude_deg": _rounded(longitude_deg, 6),
        "age_s": _rounded(track.age_s, 3),
        "unseen_s": _rounded(track.unseen_s, 3),
        "was_confirmed": track.was_confirmed,
    }


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None or not math.isfinite(value) else round(value, digits)


def _position(
    layout: Layout, range_m: float | None, azimuth_deg: float | None
) -> tuple[float | None, float | None]:
    """Latitude and longitude on WGS 84, taking slant range as ground range."""
    start = (layout.latitude_deg, layout.longitude_deg, azimuth_deg, range_m)
    if None in start:
        return None, None
    end = Geodesic.WGS84.Direct(*start)
    return end["lat2"], end["lon2"]


_PLACE = (
    ("cell", "cell {:>2}"),
    ("range_m", "{:.0f} m"),
    ("azimuth_deg", "{:.1f} deg"),
    ("velocity_mps", "{:+.2f} m/s"),
)
_COLUMNS = {
    "detection": (*_PLACE, ("score", "score {:.2f}"), ("threshold", "threshold {:.2f}")),
    "track": (
        ("id", "#{}"),
        ("state", "{:<9}"),
        *_PLACE,
        ("latitude_deg", "lat {:.5f}"),
        ("longitude_deg", "lon {:.5f}"),
        ("age_s", "age {:.1f} s"),
    ),
    "status": (
        ("state", "{}"),
        ("pfa", "pfa {:.1e}"),
        ("realised_pfa", "realised {:.1e}"),
        ("latency_ms", "latency {:.1f} ms"),
        ("cpu_percent", "cpu {:.0f} %"),
    ),
}


def describe(message: Mapping[str, Any]) -> str:
    """One readable line for a map with a `type`. Unknown values are left out."""
    columns = _COLUMNS.get(message["type"], ())
    words = [form.format(message[key]) for key, form in columns if message.get(key) is not None]
    if message["type"] == "status":
        words += _troubles(message)
    return "  ".join([_when(message), f"{message['type']:<9}", *words]).strip()


def _troubles(status: Mapping[str, Any]) -> list[str]:
    counters = status.get("counters", {})
    lost = sum(counters.get(f"pulses_{how}", 0) for how in ("missed", "skipped", "refused"))
    words = [f"{lost} pulses lost"] if lost else []
    if status.get("state") != "detecting" and status.get("detail"):
        words.append(f"({status['detail']})")
    return words


def _when(message: Mapping[str, Any]) -> str:
    if message.get("time") is not None:
        moment = datetime.fromtimestamp(message["time"], UTC)
        return moment.time().isoformat("milliseconds") + "Z"
    return "" if message.get("end_pulse") is None else f"pulse {message['end_pulse']:>7}"
