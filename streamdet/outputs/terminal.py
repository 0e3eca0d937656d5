"""A message as one line for a person."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from streamdet.states import State

PLACE = (
    ("cell", "cell {:>2}"),
    ("range_m", "{:.0f} m"),
    ("azimuth_deg", "{:.1f} deg"),
    ("velocity_mps", "{:+.2f} m/s"),
)
_COLUMNS = {
    "detection": (*PLACE, ("score", "score {:.2f}"), ("threshold", "threshold {:.2f}")),
    "track": (
        ("id", "#{}"),
        ("state", "{:<9}"),
        *PLACE,
        ("course_deg", "course {:.0f} deg"),
        ("speed_mps", "at {:.1f} m/s"),
        ("length_m", "length {:.0f} m"),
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
    words = columns(message, _COLUMNS.get(message["type"], ()))
    if message["type"] == "status":
        words += _troubles(message)
    elif message.get("guard_zones"):
        words.append(f"in {', '.join(map(repr, message['guard_zones']))}")
    return "  ".join([_when(message), f"{message['type']:<9}", *words]).strip()


def columns(facts: Mapping[str, Any], forms: Iterable[tuple[str, str]]) -> list[str]:
    return [form.format(facts[key]) for key, form in forms if facts.get(key) is not None]


def _troubles(status: Mapping[str, Any]) -> list[str]:
    counters = status.get("counters", {})
    lost = sum(counters.get(f"pulses_{how}", 0) for how in ("missed", "skipped", "refused"))
    words = [f"{lost} pulses lost"] if lost else []
    if status.get("state") != State.DETECTING and status.get("detail"):
        words.append(f"({status['detail']})")
    return words


def _when(message: Mapping[str, Any]) -> str:
    if message.get("time") is not None:
        moment = datetime.fromtimestamp(message["time"], UTC)
        return moment.time().isoformat("milliseconds") + "Z"
    return "" if message.get("end_pulse") is None else f"pulse {message['end_pulse']:>7}"
