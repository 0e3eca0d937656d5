"""What the tracker hands back."""

from dataclasses import dataclass

from streamdet.states import TrackState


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

    @property
    def cell(self) -> int:
        """The nearest cell, counted from 1."""
        return round(self.index) + 1
