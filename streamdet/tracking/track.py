"""What the tracker hands back."""

import math
from dataclasses import dataclass

from streamdet.pulses import Layout
from streamdet.states import TrackState

SURE_ERRORS = 2.5  # standard deviations
MOST_CROSSING_ERROR_MPS = 1.5
SWAY_MPS = 1.0  # by which Doppler and range rate may differ


@dataclass(frozen=True)
class Track:
    """One report on one object."""

    id: int
    state: TrackState
    end_pulse: int
    index: float  # position along the cell axis, from 0, between cells too
    azimuth_deg: float | None
    doppler_hz: float  # smoothed over about a second
    strength_db: float  # of the object's line over the clutter, smoothed likewise
    age_s: float
    unseen_s: float  # since the last echo: the track is coasting while this grows
    was_confirmed: bool  # tells the end of an alarm from the end of a tentative track
    length_m: float | None = None  # along the beam; 0 for what is smaller than a cell
    closing_mps: float = 0.0  # the rate at which its range falls, by the working spacing
    closing_error_mps: float = math.inf  # the standard deviation of that
    crossing_mps: float = 0.0  # clockwise, which only a scan can measure
    crossing_error_mps: float = math.inf

    @property
    def cell(self) -> int:
        """The nearest cell, counted from 1."""
        return round(self.index) + 1

    def velocity_mps(self, layout: Layout, doppler_sign: int = 1) -> float | None:
        """The true speed towards the radar: the Doppler's, in the fold that the range rate picks.

        It is None until the range rate is known well enough for that, and without a carrier.
        """
        folded_mps = layout.velocity_mps(doppler_sign * self.doppler_hz)
        fold_mps = layout.prf_hz * layout.working_wavelength_m / 2
        doubt_mps = SURE_ERRORS * self.closing_error_mps
        if folded_mps is None or doubt_mps > fold_mps / 2:
            return None
        folds = round((self.closing_mps - folded_mps) / fold_mps)
        if folds == 0:
            return folded_mps
        if layout.spacing_m is None:
            return None
        speed_mps = folded_mps + folds * fold_mps
        # Where no fold fits, as with a wrong `doppler_sign`, the range rate is the better guess.
        fits = abs(speed_mps - self.closing_mps) <= doubt_mps + SWAY_MPS
        return speed_mps if fits else self.closing_mps

    def over_ground(self, layout: Layout, doppler_sign: int = 1) -> tuple[float, float] | None:
        """The true course in degrees and the speed in m/s, once the bearing rate is known."""
        unknown = self.crossing_error_mps > MOST_CROSSING_ERROR_MPS
        if unknown or self.azimuth_deg is None or layout.range_m(0) is None:
            return None
        closing_mps = self.velocity_mps(layout, doppler_sign)
        closing_mps = self.closing_mps if closing_mps is None else closing_mps
        course_deg = self.azimuth_deg + math.degrees(math.atan2(self.crossing_mps, -closing_mps))
        return course_deg % 360, math.hypot(self.crossing_mps, closing_mps)
