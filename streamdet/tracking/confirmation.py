"""How much evidence confirms a track, for the rate of false ones that the operator allows."""

import math

from streamdet.detection.choices import DEFAULT_FALSE_TRACKS
from streamdet.pulses import Layout, whole_hops

INDEPENDENT_M = 15.0  # finer cells than this see the same waves
BASE = 30.0  # the evidence from which a candidate counts as an event

# What simulated seas give: events in an hour of one cell, and their mean excess over BASE. Each
# counts for as much as the sea's own, once that has given so many cell-hours and events.
PRIOR_RATE, PRIOR_CELL_HOURS = 3.0, 1.0
PRIOR_EXCESS, PRIOR_EVENTS = 12.0, 50.0
MOST_PULL, MOST_RISE = 4.0, 1.6  # of one event and of them all, in the prior excess
MEMORY_CELL_HOURS = 30.0
LEAST_NEPERS = 0.15  # so that no setting confirms every candidate at its birth

# Whatever is in the beam shows when a stare begins, so that gets an allowance of its own.
OPENING_TRACKS, OPENING_CELL_HOURS = 0.085, 0.15

WAVE_HOPS = 24  # a wave gives evidence for so long, and for one observation more


class Confirmation:
    """Learns how much evidence this sea gives, from the candidates that came to nothing.

    If they pass BASE at a rate R, by a mean excess E, then BASE + E ln(R / r) is reached at r.
    A confirmed track may be a target, so it teaches nothing. The false ones that this law expects
    are counted in their place, or the sea would seem milder the more of them it gave.
    """

    def __init__(self, layout: Layout, observation_s: float) -> None:
        self._cells = max(layout.cells * min(layout.working_spacing_m / INDEPENDENT_M, 1), 1)
        self.scale = (WAVE_HOPS + max(whole_hops(observation_s), 8)) / (WAVE_HOPS + 8)
        self.per_hour = DEFAULT_FALSE_TRACKS
        self.restart()

    def restart(self) -> None:
        """Forget the sea, as at a new bearing."""
        self._stared = self._cell_hours = self._events = self._excess = 0.0
        self._opening_cell_hours = OPENING_CELL_HOURS
        self._young = 1.0  # what is left of the opening, which teaches nothing

    def watch(self, seconds: float, opening_s: float = 0.0) -> None:
        """Note that every cell was looked at for so long. A scan's opening lasts longer."""
        cell_hours = self._cells * seconds / 3600
        kept = math.exp(-min(cell_hours / MEMORY_CELL_HOURS, seconds / 60))
        self._opening_cell_hours = max(OPENING_CELL_HOURS, self._cells * opening_s / 3600)
        self._stared += cell_hours / self._opening_cell_hours
        self._young = math.exp(-math.pi / 4 * self._stared**2)  # a half bell, of area 1
        rate, excess, nepers = self._law()
        unseen = (1 - self._young) * cell_hours * rate * math.exp(-nepers)
        self._cell_hours = kept * self._cell_hours + (1 - self._young) * cell_hours
        self._events = kept * self._events + unseen
        self._excess = kept * self._excess + unseen * excess * (nepers + 1)

    def note(self, peak: float) -> None:
        """Take the most evidence that a candidate had, when it has ended unconfirmed."""
        if (excess := peak / self.scale - BASE) > 0:
            self._events += 1 - self._young
            self._excess += (1 - self._young) * min(excess, MOST_PULL * PRIOR_EXCESS)

    def needed(self) -> float:
        _, excess, nepers = self._law()
        return self.scale * (BASE + excess * nepers)

    def _law(self) -> tuple[float, float, float]:
        """R, E and ln(R / r). The setting is for the whole radar, so a wider one has a lower r."""
        opening = OPENING_TRACKS * min(self.per_hour / DEFAULT_FALSE_TRACKS, 1)
        allowed = self.per_hour / self._cells + self._young * opening / self._opening_cell_hours
        rate = (self._events + PRIOR_RATE * PRIOR_CELL_HOURS) / (
            self._cell_hours + PRIOR_CELL_HOURS
        )
        excess = (self._excess + PRIOR_EXCESS * PRIOR_EVENTS) / (self._events + PRIOR_EVENTS)
        nepers = max(math.log(rate / allowed), LEAST_NEPERS)
        return rate, min(excess, MOST_RISE * PRIOR_EXCESS), nepers
