"""What the tracker knows of one object, from its first evidence to its end."""

import math
from dataclasses import dataclass

from streamdet.tracking.crossing import Crossing
from streamdet.tracking.lifetime import Lifetime
from streamdet.tracking.motion import Motion
from streamdet.tracking.plots import Plot

SOLID_DB = 35.0
FRESH_LOOKS = 8


@dataclass(slots=True, eq=False)
class Candidate:
    motion: Motion
    lifetime: Lifetime
    born_s: float
    seen_s: float
    line_hz: float  # the Doppler of the latest plot
    doppler_hz: float  # smoothed, like the next two
    strength_db: float
    length_m: float
    plot: Plot  # the latest that moved it
    has_plot: bool = True  # in the latest look
    hits: int = 0  # plots that moved it
    missed_looks: int = 0  # since it was last measured
    peak_evidence: float = 0.0
    id: int = 0  # until it is first reported
    confirmed: bool = False
    reported_s: float = -math.inf
    crossing: Crossing | None = None  # in a stare, it lies wherever the beam points
    aside: bool = False  # from the middle of the latest look, so that a miss says nothing
    looked_s: float = -math.inf  # when a look last came near it

    @property
    def solid(self) -> bool:
        """So strong that its spill shows its Doppler, and can be told from a neighbour."""
        return self.strength_db >= SOLID_DB

    @property
    def stale(self) -> bool:
        return self.missed_looks > FRESH_LOOKS

    def inherit(self, earlier: Candidate) -> None:
        """Take over from a candidate at the same place that had lost its plots."""
        self.born_s = min(self.born_s, earlier.born_s)
        self.peak_evidence = max(self.peak_evidence, earlier.peak_evidence)
        if not self.id:
            self.id, self.reported_s, earlier.id = earlier.id, earlier.reported_s, 0

    def resume(self, fresh: Candidate) -> None:
        """Carry on from where a new candidate has found this object again."""
        self.motion, self.seen_s, self.missed_looks = fresh.motion, fresh.seen_s, 0
        self.line_hz, self.doppler_hz = fresh.line_hz, fresh.doppler_hz
        self.strength_db, self.length_m = fresh.strength_db, fresh.length_m
        self.crossing = self.crossing if fresh.aside else fresh.crossing or self.crossing
        self.lifetime.fill(fresh.seen_s)
        fresh.peak_evidence = 0  # it was no event of the sea's

    def reaches(self, range_m: float, margin_m: float) -> bool:
        return abs(range_m - self.motion.range_m) <= self.length_m / 2 + margin_m

    def cells(self, spacing_m: float, margin_m: float) -> slice:
        """Those within a margin of its body."""
        reach_m = self.length_m / 2 + margin_m
        first = math.ceil((self.motion.range_m - reach_m) / spacing_m)
        stop = math.floor((self.motion.range_m + reach_m) / spacing_m) + 1
        return slice(max(first, 0), max(stop, 0))
