"""Confirmed tracks as NMEA 0183, for chart plotters."""

from itertools import cycle

import pynmea2

from streamdet.outputs.plotters import DAY_S, NAUTICAL_MILE_M, Place, Plotter
from streamdet.states import TrackState
from streamdet.transport.messages import Status, TrackReport

LEAST_MILES = 1e-4  # a plotter takes a distance of 0 for a lost target


class NmeaPlotter(Plotter):
    """A TLL where the site is known. A plotter places a TTM from its own ship, and not from the
    radar, so that goes only where there can be no TLL, or with `both`.
    """

    def __init__(self, address: str, both: bool = False) -> None:
        super().__init__(address, [*range(1, 100), 0])
        self._both, self._beats = both, cycle("0123456789")

    def _sign_of_life(self, status: Status) -> bytes:
        return _line("HBT", "1", "A" if status.healthy else "V", next(self._beats))

    def _encode(self, track: TrackReport, number: int, place: Place) -> list[bytes]:
        target, name, clock = f"{number:02}", f"SD{track.id}", _hhmmss(place.unix_time)
        status = "L" if track.state is TrackState.ENDED else "T"
        # Four decimals are 0.2 m. The usual two are coarser than a cell.
        distance = f"{max(place.range_m / NAUTICAL_MILE_M, LEAST_MILES):.4f}"
        polar = distance, _degrees(place.azimuth_deg), "T"
        motion = *_speed_and_course(track, place), "T", "", "", "N"
        ttm = _line("TTM", target, *polar, *motion, name, status, "", clock, "A")
        if track.latitude_deg is None or track.longitude_deg is None:
            return [ttm]
        north = _degrees_minutes(track.latitude_deg, 2, "NS")
        east = _degrees_minutes(track.longitude_deg, 3, "EW")
        return [ttm] * self._both + [_line("TLL", target, *north, *east, name, clock, status, "")]


def _line(kind: str, *fields: str) -> bytes:
    return pynmea2.TalkerSentence("RA", kind, fields).render(newline=True).encode()


def _speed_and_course(track: TrackReport, place: Place) -> tuple[str, str]:
    """A speed is never without its course, as an empty one is drawn as north."""
    speed_mps, course_deg = track.speed_mps, track.course_deg
    if speed_mps is None or course_deg is None:  # a stare sees only what moves along its beam
        if track.velocity_mps is None:
            return "", ""
        speed_mps = abs(track.velocity_mps)
        course_deg = place.azimuth_deg + 180 * (track.velocity_mps > 0)
    return f"{speed_mps * 3600 / NAUTICAL_MILE_M:.1f}", _degrees(course_deg)


def _degrees(angle_deg: float) -> str:
    return f"{round(angle_deg, 1) % 360:.1f}"


def _hhmmss(unix_time: float) -> str:
    minutes, centiseconds = divmod(round(unix_time * 100) % (DAY_S * 100), 6000)
    return f"{minutes // 60:02}{minutes % 60:02}{centiseconds / 100:05.2f}"


def _degrees_minutes(angle_deg: float, digits: int, sides: str) -> tuple[str, str]:
    # Rounding comes first, so that 59.99999 minutes carry into the degrees.
    degrees, rest = divmod(round(abs(angle_deg) * 600_000), 600_000)
    return f"{degrees:0{digits}}{rest / 10_000:07.4f}", sides[angle_deg < 0]
