"""Confirmed tracks as ASTERIX, for coastal systems and radar displays."""

from typing import Any

from asterix.generated import Cat_010_1_1, Cat_034_1_29, Cat_048_1_31

from streamdet.errors import StreamdetError
from streamdet.outputs.plotters import DAY_S, NAUTICAL_MILE_M, Place, Plotter
from streamdet.states import State, TrackState
from streamdet.transport.messages import Status, TrackReport

COASTING_S = 1.0


class _AsterixPlotter(Plotter):
    """`sac` and `sic` name the source."""

    def __init__(self, address: str, sac: int = 0, sic: int = 1) -> None:
        if not (0 <= sac <= 255 and 0 <= sic <= 255):
            raise StreamdetError(f"ASTERIX SAC and SIC must be from 0 to 255, not {sac} and {sic}")
        super().__init__(address, range(1, 4096))
        self._source = (("SAC", sac), ("SIC", sic))

    def _datagram(self, category: Any, items: dict[str, Any]) -> bytes:
        record = category.cv_record.create({"010": self._source, **items})
        return category.create([record]).unparse().to_bytes()


class Cat010Plotter(_AsterixPlotter):
    """Target reports and periodic status messages, of edition 1.1."""

    def _sign_of_life(self, status: Status) -> bytes:
        partly = status.state in (State.BLIND_RANGES, State.OVERLOADED)
        release = 0 if status.healthy else 1 if partly else 2  # operational, degraded, no go
        system = (("NOGO", release), ("OVL", int(status.state == State.OVERLOADED)), 0, 0, 0, 0)
        return self._datagram(Cat_010_1_1, {"000": 3, "140": _ticks(status.time), "550": system})

    def _encode(self, track: TrackReport, number: int, place: Place) -> list[bytes]:
        ended = int(track.state is TrackState.ENDED)
        coasting = 3 if track.unseen_s > COASTING_S else 0
        items: dict[str, Any] = {
            "000": 1,  # a target report
            "020": ((("TYP", 3), 0, 0, 0, 0, None),),  # from a primary radar
            "140": _ticks(place.unix_time),
            "161": (0, ("TRK", number)),
            **_ground_velocity(track, "TRA"),
            "170": ((("CNF", 0), ("TRE", ended), ("CST", coasting), 0, 0, ("STH", 1), None),),
        }
        if 0 <= round(place.range_m) < 2**16:
            items["040"] = (("RHO", round(place.range_m)), ("TH", _turns(place.azimuth_deg, 16)))
        if track.latitude_deg is not None and track.longitude_deg is not None:
            north, east = _turns(track.latitude_deg, 32), _turns(track.longitude_deg, 32)
            items["041"] = (("LAT", north), ("LON", east))
        if not items.keys() & {"040", "041"}:
            self._drop("CAT010 holds ranges up to 65,535 m, and the site is not known")
            return []
        return [self._datagram(Cat_010_1_1, items)]


class Cat048Plotter(_AsterixPlotter):
    """Target reports of edition 1.31. Their sign of life is the north marker of CAT034."""

    def _sign_of_life(self, status: Status) -> bytes:
        overloaded = int(status.state == State.OVERLOADED)
        common = (("NOGO", int(not status.healthy)), 0, 0, ("OVLRDP", overloaded), 0, 0, 0, 0)
        items = {"000": 1, "030": _ticks(status.time), "050": {"COM": common}}
        return self._datagram(Cat_034_1_29, items)

    def _encode(self, track: TrackReport, number: int, place: Place) -> list[bytes]:
        rho = round(256 * max(place.range_m, 0) / NAUTICAL_MILE_M)
        if rho >= 2**16:
            self._drop("CAT048 holds ranges up to 256 nautical miles")
            return []
        seen, ended = int(track.unseen_s <= COASTING_S), int(track.state is TrackState.ENDED)
        items = {
            "140": _ticks(place.unix_time),
            "020": ((("TYP", seen), 0, 0, 0, 0, None),),  # a primary radar's detection, or none
            "040": (("RHO", rho), ("THETA", _turns(place.azimuth_deg, 16))),
            "161": (0, ("TRN", number)),
            **_ground_velocity(track, "HDG"),
            "170": (
                (("CNF", 0), ("RAD", 1), 0, 0, ("CDM", 3), None),
                (("TRE", ended), 0, 0, 0, 0, None),
            ),
        }
        return [self._datagram(Cat_048_1_31, items)]


CATEGORIES: dict[int, type[Cat010Plotter | Cat048Plotter]] = {10: Cat010Plotter, 48: Cat048Plotter}


def _ground_velocity(track: TrackReport, angle: str) -> dict[str, Any]:
    """Item 200, if it is known. The speed is in 2^-14 nautical miles a second."""
    if track.speed_mps is None or track.course_deg is None:
        return {}
    speed = round(track.speed_mps / NAUTICAL_MILE_M * 2**14)
    return {"200": (("GSP", speed), (angle, _turns(track.course_deg, 16)))}


def _ticks(unix_time: float) -> int:
    """The time of day, in 1/128 s."""
    return round(unix_time * 128) % (DAY_S * 128)


def _turns(angle_deg: float, bits: int) -> int:
    """An angle as a binary fraction of a turn, which is two's complement for negative ones."""
    return round(angle_deg / 360 * 2**bits) % 2**bits
