"""Which candidates a look can see, and what it does to their bearings and their lives."""

import math

from streamdet.pulses import Layout
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.crossing import Crossing
from streamdet.tracking.scan import Scan

ASSUMED_FIRST_RANGE_M, LEAST_RANGE_M = 1000.0, 50.0
ASIDE = 0.55  # beamwidths


class View:
    def __init__(self, layout: Layout, scan: Scan) -> None:
        self._scan, self._beamwidth_deg = scan, layout.working_beamwidth_deg
        first_m = layout.first_range_m
        self._first_m = ASSUMED_FIRST_RANGE_M if first_m is None else first_m
        self._stared_deg = math.nan

    def range_m(self, candidate: Candidate) -> float:
        return max(self._first_m + candidate.motion.range_m, LEAST_RANGE_M)

    def seen(
        self, candidates: list[Candidate], azimuth_deg: float, now_s: float, dt_s: float
    ) -> list[Candidate]:
        """Those within reach of a look, `dt_s` after the last. A scan spends only their lives."""
        scan, seen = self._scan, []
        for each in candidates:
            if scan.active and each.crossing is None and math.isfinite(self._stared_deg):
                each.crossing = Crossing(self._stared_deg, self.range_m(each), self._beamwidth_deg)
            crossing, off = each.crossing, 0.0
            if crossing is not None and math.isfinite(azimuth_deg):
                off = crossing.beamwidths_off(azimuth_deg)
                if not crossing.reaches(azimuth_deg, each.strength_db):
                    if crossing.passes < 2:
                        each.motion.doubt_speed()
                    crossing.close_pass()
                    each.lifetime.wait(dt_s * scan.active, now_s)
                    continue
                crossing.close_pass(max(min(scan.revisit_s, 8 * scan.dwell_s), 1.0))
            each.aside = scan.active and off > ASIDE
            if scan.active:
                each.lifetime.wait(dt_s - scan.fresh_s * scan.pace * (not each.aside), now_s)
            if not (scan.active and math.isfinite(azimuth_deg)):
                each.crossing = None
            each.looked_s = each.looked_s if each.aside and not each.has_plot else now_s
            seen.append(each)
        self._stared_deg = azimuth_deg
        return seen

    def note(self, seen: list[Candidate], azimuth_deg: float, now_s: float) -> None:
        """After the look's plots have been given out."""
        for each in seen if self._scan.active and math.isfinite(azimuth_deg) else ():
            if each.crossing is None:
                each.crossing = Crossing(azimuth_deg, self.range_m(each), self._beamwidth_deg)
            if each.seen_s == now_s:
                each.crossing.note(azimuth_deg, each.plot)
