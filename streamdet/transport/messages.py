"""The daemon's messages. docs/wire-format.md says what each field means."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from streamdet.detection.zones import Zone
from streamdet.pulses import Layout
from streamdet.states import State, TrackState

PlainMessage = dict[str, Any]  # as a subscriber gets it, and as JSON holds it


class Message(Struct, kw_only=True, tag_field="type"):
    """The publisher fills in these fields, so a message from a file has none of them."""

    version: int | UnsetType = UNSET
    run: str | UnsetType = UNSET
    seq: int | UnsetType = UNSET

    @property
    def topic(self) -> str:
        return str(self.__struct_config__.tag)

    def plain(self) -> PlainMessage:
        return msgspec.to_builtins(self)


class Sighting(Message, kw_only=True):
    """Where and when something was seen. What the stream does not state is None."""

    end_pulse: int
    time: float | None
    cell: int
    range_m: float | None
    azimuth_deg: float | None
    velocity_mps: float | None
    doppler_hz: float | None
    strength_db: float | None
    stream: str | UnsetType = UNSET


class Detection(Sighting, kw_only=True, tag="detection"):
    score: float
    threshold: float
    latency_ms: float | None


class TrackReport(Sighting, kw_only=True, tag="track"):
    id: int
    state: TrackState
    latitude_deg: float | None
    longitude_deg: float | None
    age_s: float
    unseen_s: float
    was_confirmed: bool
    length_m: float | None = None
    course_deg: float | None = None  # over the ground, which only a scan can measure
    speed_mps: float | None = None
    alarm: bool = False  # confirmed, and in a guard zone if there are any
    guard_zones: list[str] = []


@dataclass
class Counters:
    """Totals since the daemon started.

    received = processed + skipped + refused + late + (queued, in the status), and the radar's
    numbering advanced by processed + skipped + refused + missed + queued.
    """

    pulses_received: int = 0  # in well-formed messages
    pulses_processed: int = 0
    pulses_missed: int = 0  # holes in the radar's numbering
    pulses_skipped: int = 0  # dropped under overload
    pulses_refused: int = 0  # of a stream that the settings or the model cannot serve
    pulses_late: int = 0  # repeated, or overtaken and so already counted as missed
    messages_malformed: int = 0
    gaps: int = 0
    streams: int = 0
    disconnects: int = 0
    decisions: int = 0  # hops decided
    detections: int = 0
    candidates_dropped: int = 0  # cells' decisions that kept the screen's score, over the budget
    output_errors: int = 0  # what the detection log, a plotter or the alarm store could not take
    reloads: int = 0
    reloads_refused: int = 0


@dataclass
class HopTimings:
    """One entry in each list for each block that completed a decision since the last status."""

    end_pulse: list[int] = field(default_factory=list)
    published_time: list[float] = field(default_factory=list)  # Unix time
    latency_ms: list[float] = field(default_factory=list)  # from receiving to publishing
    # "receive", the detector's own stages (for the block's last hop), then "publish"
    stage_ms: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class BlindRange:
    """Cells, counted from 1, that nothing decides."""

    first_cell: int
    last_cell: int
    first_range_m: float | None
    last_range_m: float | None

    @classmethod
    def of(cls, layout: Layout, first: int, stop: int) -> BlindRange:
        """The cells at indices `first` up to `stop`."""
        return cls(first + 1, stop, layout.range_m(first), layout.range_m(stop - 1))

    def __str__(self) -> str:
        cells = f"cells {self.first_cell} to {self.last_cell}"
        if self.first_range_m is None:
            return cells
        return f"{cells} ({self.first_range_m:.0f} to {self.last_range_m:.0f} m)"


class Status(Message, tag="status"):
    """Published every second, feed or no feed."""

    time: float  # Unix time
    uptime_s: float
    state: State
    detail: str  # the state in a sentence, with its cause where one is known
    model: str
    observation_s: float
    pfa: float
    healthy: bool = False  # as /healthz has it
    realised_pfa: float | None = None
    false_tracks_per_hour: float | None = None
    doppler_sign: int = 1
    zones: tuple[Zone, ...] = ()
    guard_zones: tuple[Zone, ...] = ()
    stream: str | None = None
    layout: Layout | None = None
    live_pols: tuple[str, ...] = ()
    blind_ranges: tuple[BlindRange, ...] = ()
    end_pulse: int | None = None  # in the stream's own numbering
    feed_age_s: float | None = None  # since the last usable block
    lag_s: float = 0.0  # how long the oldest queued block has waited
    pulses_queued: int = 0
    latency_ms: float | None = None  # the median since the last status
    latency_max_ms: float | None = None
    cpu_percent: float = 0.0  # of one core, since the last status
    rss_mb: float = 0.0
    counters: Counters = msgspec.field(default_factory=Counters)
    hops: HopTimings = msgspec.field(default_factory=HopTimings)
