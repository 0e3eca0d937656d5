"""What the alarm store holds. docs/alarms.md says what each field means. Times are Unix time."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

Verdict = Literal["real", "false"]
NOT_RUNNING = "not running"  # a spell's state, beside the daemon's own


class Point(Struct, frozen=True):
    time: float  # the radar's, if it states one
    end_pulse: int
    cell: int
    range_m: float | None
    azimuth_deg: float | None
    latitude_deg: float | None
    longitude_deg: float | None
    velocity_mps: float | None
    strength_db: float | None


class Alarm(Struct, frozen=True, kw_only=True):
    id: str
    began: float
    ended: float | None = None
    updated: float
    seat: int  # which of the daemons that share the store
    track: int
    guard_zones: tuple[str, ...] = ()
    strength_db: float | None = None  # the greatest
    length_m: float | None = None
    course_deg: float | None = None
    speed_mps: float | None = None
    path: tuple[Point, ...] = ()


class Review(Struct, frozen=True):
    id: str  # the alarm's
    acknowledged: float | None = None
    verdict: Verdict | None = None


class Spell(Struct, frozen=True, kw_only=True):
    """A time in which the sea, or a part of it, was not watched."""

    id: str
    began: float
    ended: float | None = None
    seat: int
    state: str
    detail: str


class Letter(Struct, frozen=True):
    """A message that one destination has still to take."""

    id: str
    time: float
    destination: str  # a hash of its address, which may hold a secret
    topic: str
    body: str


class Seat(Struct, frozen=True):
    """A daemon's sign of life."""

    id: int
    seen: float
    stopped: bool = False
    told_blind: bool = False  # whether the last word to the destinations was that


Record = Alarm | Review | Spell | Letter | Seat


def new_id(unix_time: float) -> str:
    """It sorts by time, can name a file, and needs no disk to be unique."""
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"


def summary(alarm: Alarm) -> dict[str, Any]:
    """Its plain facts and its latest place, without the path."""
    facts = asdict(alarm.path[-1]) | asdict(alarm)
    hidden = ("time", "end_pulse", "seat", "path")
    return {"id": alarm.id} | {k: v for k, v in facts.items() if k not in hidden}
