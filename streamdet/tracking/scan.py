"""What the looks' bearings show of the scan, and the evidence that is kept for each."""

import math
from collections import deque

from streamdet.compass import FORGET_S, Compass
from streamdet.pulses import Layout
from streamdet.tracking.evidence import STARE, Evidence, Glimpse

LONGEST_GAP_S = 30.0  # between two looks of a stare whose evidence adds up
LEAST_STARE_S, LONGEST_DWELL_S = 10.0, 60.0  # an antenna that rests for two dwells has stopped
FIRST_WINDOW_S = 0.256
WAVE_S, WAVE_POWER = 2.048, 0.5  # a visit that sees less of a wave gets less evidence from it
# The evidence for a decade of rarity, in a visit this long that is this far from the last.
GLIMPSE, GLIMPSE_S, APART_S = 33.0, 0.512, 5.0
STILL_SHARE = 1.25  # less in a shorter one, whose young memory errs for many visits
LEAST_APART_S = 1.5
OPENING_VISITS = 8
VISIT_S = 2.5  # of a track's life that one visit costs, at least
NEIGHBOUR_BEAMS, NEIGHBOUR_SHARE = 1.3, 0.6  # of its evidence, for what crosses from one


class Scan:
    """It needs no plan: dwells and revisits are measured as they come."""

    def __init__(self, layout: Layout) -> None:
        self._beams = Compass(layout.working_beamwidth_deg, lambda: Evidence(layout))
        self._turned_s = self._looked_s = -math.inf
        self._first_s = self._began_s = math.inf  # of the scan, and of this visit
        self._dwells_s: deque[float] = deque([FIRST_WINDOW_S], maxlen=9)
        self._revisits_s: deque[float] = deque(maxlen=64)
        self.dwell_s, self.revisit_s = FIRST_WINDOW_S, math.inf  # the usual; the longest of late
        self.active = False
        self.gap_s = math.inf  # from the last look at this bearing to this one
        self.fresh_s = math.inf  # of pulses since the last look at any

    @property
    def evidence(self) -> Evidence:
        return self._beams.current.kept

    def look(self, azimuth_deg: float, now_s: float) -> None:
        self.fresh_s = now_s - self._looked_s
        if self._beams.point(azimuth_deg, now_s):
            self._turn(now_s)
        self._began_s, beam = min(self._began_s, now_s), self._beams.current
        self.active = now_s - self._turned_s < max(LEAST_STARE_S, 2 * self.dwell_s)
        self.gap_s = now_s - beam.seen_s
        beam.seen_s = self._looked_s = now_s

    def _turn(self, now_s: float) -> None:
        self.fresh_s, beam = min(self.fresh_s, FIRST_WINDOW_S), self._beams.current
        self._dwells_s.append(min(self._looked_s - self._began_s + self.fresh_s, LONGEST_DWELL_S))
        self.dwell_s = max(sorted(self._dwells_s)[len(self._dwells_s) // 2], FIRST_WINDOW_S)
        self._first_s = self._first_s if self.active else self._began_s - FIRST_WINDOW_S
        self._turned_s = self._began_s = now_s
        if math.isfinite(away_s := now_s - beam.seen_s):
            self._revisits_s.append(away_s + self.dwell_s)
            self.revisit_s = max(self._revisits_s)
            beam.kept.move(away_s)
        for other in self._beams.nearest(2, NEIGHBOUR_BEAMS):
            beam.kept.inherit(other.kept, now_s - other.seen_s, NEIGHBOUR_SHARE)
        beam.seen_s = now_s

    def forget(self) -> None:
        """The looks to come have nothing to do with those before."""
        for beam in self._beams.slots:
            beam.kept.restart()
        self._beams.current.seen_s = self._looked_s = -math.inf

    @property
    def patience_s(self) -> float:
        """How long something is kept, of which no look has come near."""
        if not self.active:
            return LONGEST_GAP_S
        return min(max(2.5 * self.revisit_s, LONGEST_GAP_S), FORGET_S)

    @property
    def weight(self) -> float:
        """Of a look's evidence, for the sea to give as much as it does in a stare."""
        if not self.active:
            return 1.0
        seen_s = self._visit_s * max(WAVE_S / self.revisit_s, 1)
        return max(WAVE_S / seen_s, 1) ** WAVE_POWER

    @property
    def glimpse(self) -> Glimpse:
        visit_s = self._visit_s
        if not self.active or visit_s >= WAVE_S or self.revisit_s < LEAST_APART_S:
            return STARE
        length, apart = visit_s / GLIMPSE_S, min(self.revisit_s / APART_S, 1)
        draws = (length * apart) ** 0.25
        return Glimpse(GLIMPSE * draws * self.fresh_s / visit_s, STILL_SHARE * min(length, 1))

    @property
    def opening_s(self) -> float:
        """How long it takes to show what was in the sector when it began."""
        return OPENING_VISITS * min(self.revisit_s, self._looked_s - self._first_s) * self.active

    @property
    def _visit_s(self) -> float:
        return max(self.dwell_s, self._looked_s - self._began_s + FIRST_WINDOW_S)

    @property
    def pace(self) -> float:
        """Seconds of a track's life for each second that it is looked at."""
        return max(min(VISIT_S, self.revisit_s) / self.dwell_s, 1) if self.active else 1.0
