"""The status message: what the daemon is doing, and where every pulse went."""

from dataclasses import dataclass, field
from typing import Any

from streamdet.pulses import Layout

STATES = {
    "starting": "Loading the model and compiling kernels; not yet listening to the radar.",
    "no feed": "Nothing has come from the radar yet.",
    "stale feed": "The radar's data have stopped.",
    "bad feed": "Messages arrive, but none can be used.",
    "overloaded": "Pulses arrive faster than they can be scored, so some are skipped.",
    "warming up": "Learning the sea; no decisions yet.",
    "antenna moving": "The antenna is turning; no decisions until it stares again.",
    "no live channel": "Every channel is flat or not a number.",
    "blind ranges": "A worker of the cluster was lost, and some ranges are not searched.",
    "detecting": "Detecting.",
}
# The states in which fresh pulses are going through the detector.
FED_STATES = frozenset(STATES) - {"starting", "no feed", "stale feed", "bad feed"}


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
    output_errors: int = 0  # messages that the detection log or a plotter could not take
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
    """Cells, counted from 1, that no worker of a cluster decides."""

    first_cell: int
    last_cell: int
    first_range_m: float | None
    last_range_m: float | None

    @classmethod
    def of(cls, layout: Layout, first: int, stop: int) -> "BlindRange":
        """The cells at indices `first` up to `stop`."""
        return cls(first + 1, stop, layout.range_m(first), layout.range_m(stop - 1))

    def __str__(self) -> str:
        cells = f"cells {self.first_cell} to {self.last_cell}"
        if self.first_range_m is None:
            return cells
        return f"{cells} ({self.first_range_m:.0f} to {self.last_range_m:.0f} m)"


@dataclass(frozen=True)
class Status:
    """Published every second, feed or no feed."""

    time: float  # Unix time
    uptime_s: float
    state: str  # a key of STATES
    detail: str  # the state in a sentence, with its cause where one is known
    model: str
    observation_s: float
    pfa: float
    realised_pfa: float | None = None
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
    counters: Counters = field(default_factory=Counters)
    hops: HopTimings = field(default_factory=HopTimings)

    def message(self) -> dict[str, Any]:
        """As published: nested plain maps with the same names."""
        layout = None if self.layout is None else dict(vars(self.layout))
        nested = {"layout": layout, "counters": dict(vars(self.counters)), "hops": vars(self.hops)}
        return {**vars(self), **nested, "blind_ranges": [vars(each) for each in self.blind_ranges]}
