"""An object's bearing and its speed across the beam, from the passes of a scan."""

import math

from streamdet.compass import turn_deg
from streamdet.tracking.motion import Motion
from streamdet.tracking.plots import Plot

FIRST_MPS = 5.0  # standard deviation of the speed, before anything is known
PASS_ERROR = 0.25  # in beamwidths, like the next two
LEAST_REACH, MOST_REACH, MOST_DOUBT = 1.05, 1.6, 0.6
SURE_RARITY, FADE_DB, USUAL_PASSES = 4.0, 6.0, 4
BEAM_DB, SEEN_DB = 24.0, 8.0  # the two-way loss a beamwidth off; and the weakest line that shows


class Crossing:
    """Each pass measures the bearing once, as its looks' mean weighted by the echo's amplitude."""

    def __init__(self, azimuth_deg: float, range_m: float, beamwidth_deg: float) -> None:
        self._origin_deg, self._m_per_deg = azimuth_deg, math.radians(range_m)
        self._width_m, self._range_m = beamwidth_deg * self._m_per_deg, range_m
        # Metres clockwise, along the arc at its first range. The first look counts for little.
        self._motion = Motion(0.0, (0.6 * self._width_m) ** 2, speed_var=FIRST_MPS**2)
        self._weight = self._moment = self._pass_s = self._rarity = self._top_db = 0.0
        self._usual_db = 0.0  # of a pass's strongest look
        self.passes, self._measured_m = 0, 0.0

    def predict(self, dt_s: float) -> None:
        self._motion.predict(dt_s)
        self._pass_s += dt_s * (self._weight > 0)

    def note(self, azimuth_deg: float, plot: Plot) -> None:
        """Take a look that held the object's plot."""
        weight = 10 ** (min(plot.strength_db, 200) / 20)
        self._rarity = max(self._rarity, plot.rarity)
        self._top_db = max(self._top_db, plot.strength_db)
        self._weight += weight
        self._moment += weight * self._off_m(azimuth_deg)

    def close_pass(self, after_s: float = 0.0) -> None:
        """Measure the pass, if it began so long ago."""
        if not self._weight or self._pass_s < after_s:
            return
        motion, off_m = self._motion, self._moment / self._weight
        variance = (PASS_ERROR * self._width_m) ** 2
        if not self.passes:
            motion.hold(motion.range_m + off_m, variance, FIRST_MPS**2)
            self._usual_db = self._top_db
        else:
            if off_m**2 > 4 * variance:  # a spike in the next beam, or a glint seen from there?
                lost_db = max(self._usual_db - self._top_db - FADE_DB, 0)
                variance *= max(off_m**2 / (4 * (variance + motion.range_var)), 1)
                variance *= 10 ** (max(SURE_RARITY - self._rarity, 0) + lost_db / 10)
            motion.correct(motion.range_m + off_m, variance)
            self._usual_db += (self._top_db - self._usual_db) / USUAL_PASSES
        self.passes, self._measured_m = self.passes + 1, motion.range_m
        self._weight = self._moment = self._pass_s = self._rarity = self._top_db = 0.0

    def beamwidths_off(self, azimuth_deg: float) -> float:
        return abs(turn_deg(azimuth_deg, self.azimuth_deg)) * self._m_per_deg / self._width_m

    def reaches(self, azimuth_deg: float, strength_db: float) -> bool:
        """Whether a look may hold its echo: where it should be, or back to where it last was."""
        shown = math.sqrt(max(strength_db - SEEN_DB, 0) / BEAM_DB)
        doubt = min(math.sqrt(self._motion.range_var) / self._width_m, MOST_DOUBT)
        doubt += self.passes == 1  # the stream may have begun in the middle of that one
        ahead_m = self._off_m(azimuth_deg)
        back_m = self._motion.range_m - self._measured_m
        off_m = max(abs(ahead_m + back_m / 2) - abs(back_m) / 2, 0)
        return off_m <= (min(max(shown, LEAST_REACH), MOST_REACH) + doubt) * self._width_m

    @property
    def azimuth_deg(self) -> float:
        first_m = self._moment / self._weight if self._weight and not self.passes else 0.0
        return (self._origin_deg + (self._motion.range_m + first_m) / self._m_per_deg) % 360

    def speed_mps(self, range_m: float) -> tuple[float, float]:
        """Clockwise at its present range, and the standard deviation of that."""
        scale = range_m / self._range_m
        return scale * self._motion.speed_mps, scale * math.sqrt(self._motion.speed_var)

    def _off_m(self, azimuth_deg: float) -> float:
        off_deg = turn_deg(azimuth_deg, self._origin_deg + self._motion.range_m / self._m_per_deg)
        return off_deg * self._m_per_deg
