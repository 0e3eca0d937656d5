"""Confirmed tracks over UDP: NMEA 0183 for chart plotters, ASTERIX for coastal systems."""

import socket
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable

import pynmea2
import structlog

from streamdet.errors import StreamdetError
from streamdet.states import TrackState
from streamdet.transport.address import split_address
from streamdet.transport.messages import TrackReport

NAUTICAL_MILE_M = 1852.0
DAY_S = 86_400
COASTING_S = 1.0

log = structlog.get_logger()


class Plotter(ABC):
    """Sends track messages to one address. `send` never blocks, and counts what it cannot send."""

    def __init__(self, address: str, numbers: Iterable[int]) -> None:
        host, port = split_address(address)
        if port == 0:
            raise StreamdetError(f"cannot send tracks to {address}: the port must not be 0")
        try:
            # IPv4 first: for "localhost", that is where plotters listen.
            found = min(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))
        except (OSError, UnicodeError) as error:
            raise StreamdetError(f"cannot send tracks to {address}: {error}") from None
        family, self._peer = found[0], found[-1]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        # The number that has been free longest goes next, so a display has forgotten it.
        self._free = deque(numbers)
        self._numbers: dict[int, int] = {}
        self._warned: set[str] = set()
        self.address = address
        self.dropped = 0

    def send(self, track: TrackReport) -> None:
        """Pass on one track message. Tentative tracks are no alarms, and are not sent."""
        if not track.was_confirmed:
            return
        # A display that has the track must hear that its bearing is gone, and of its end.
        if track.range_m is None or (track.azimuth_deg is None and track.id not in self._numbers):
            return self._drop("the feed states no range or no bearing")
        number = self._number(track)
        if number is None:
            return self._drop("every target number is in use")
        try:
            for datagram in self._encode(track, number, track.range_m):
                self._socket.sendto(datagram, self._peer)
        except OSError as error:
            self._drop(str(error))

    def close(self) -> None:
        self._socket.close()

    @abstractmethod
    def _encode(self, track: TrackReport, number: int, range_m: float) -> list[bytes]:
        """The datagrams for one report."""

    def _number(self, track: TrackReport) -> int | None:
        if track.id not in self._numbers:
            if not self._free:
                return None
            self._numbers[track.id] = self._free.popleft()
        number = self._numbers[track.id]
        if track.state is TrackState.ENDED:
            self._free.append(self._numbers.pop(track.id))
        return number

    def _drop(self, reason: str) -> None:
        self.dropped += 1
        if reason not in self._warned:
            self._warned.add(reason)
            log.warning("track not sent to the plotter", address=self.address, reason=reason)


class NmeaPlotter(Plotter):
    """A TTM sentence for each report, and a TLL where the site is known."""

    def __init__(self, address: str) -> None:
        super().__init__(address, [*range(1, 100), 0])

    def _encode(self, track: TrackReport, number: int, range_m: float) -> list[bytes]:
        target, name = f"{number:02}", f"SD{track.id}"
        status = "L" if track.state is TrackState.ENDED else "T"
        clock = "" if track.time is None else _hhmmss(track.time)
        # Four decimals are 0.2 m. The usual two are coarser than a cell.
        distance = f"{max(range_m, 0) / NAUTICAL_MILE_M:.4f}"
        bearing = "" if track.azimuth_deg is None else f"{round(track.azimuth_deg, 1) % 360:.1f}"
        speed_mps = track.velocity_mps
        knots = "" if speed_mps is None else f"{abs(speed_mps) * 3600 / NAUTICAL_MILE_M:.1f}"
        # A staring radar knows radial speed only, so course and closest approach stay empty.
        motion = (knots, "", "T", "", "", "N")
        fields = (target, distance, bearing, "T", *motion, name, status, "", clock, "A")
        sentences = [pynmea2.TTM("RA", "TTM", fields)]
        if track.latitude_deg is not None and track.longitude_deg is not None:
            north = _degrees_minutes(track.latitude_deg, 2, "NS")
            east = _degrees_minutes(track.longitude_deg, 3, "EW")
            sentences.append(
                pynmea2.TLL("RA", "TLL", (target, *north, *east, name, clock, status, ""))
            )
        return [sentence.render(newline=True).encode() for sentence in sentences]


def _hhmmss(unix_time: float) -> str:
    minutes, centiseconds = divmod(round(unix_time * 100) % (DAY_S * 100), 6000)
    return f"{minutes // 60:02}{minutes % 60:02}{centiseconds / 100:05.2f}"


def _degrees_minutes(angle_deg: float, digits: int, sides: str) -> tuple[str, str]:
    # Rounding comes first, so that 59.99999 minutes carry into the degrees.
    degrees, rest = divmod(round(abs(angle_deg) * 600_000), 600_000)
    return f"{degrees:0{digits}}{rest / 10_000:07.4f}", sides[angle_deg < 0]


class AsterixPlotter(Plotter):
    """A CAT010 (edition 1.1) target report for each report. `sac` and `sic` name the source."""

    def __init__(self, address: str, sac: int = 0, sic: int = 1) -> None:
        if not (0 <= sac <= 255 and 0 <= sic <= 255):
            raise StreamdetError(f"ASTERIX SAC and SIC must be from 0 to 255, not {sac} and {sic}")
        # Importing every category takes a second, so only those who ask for ASTERIX pay.
        from asterix.generated import Cat_010_1_1

        super().__init__(address, range(1, 4096))
        self._category = Cat_010_1_1
        self._source = (("SAC", sac), ("SIC", sic))

    def _encode(self, track: TrackReport, number: int, range_m: float) -> list[bytes]:
        # The time of day is mandatory. A live feed without one is as good as now.
        unix_time = time.time() if track.time is None else track.time
        ended = int(track.state is TrackState.ENDED)
        coasting = 3 if track.unseen_s > COASTING_S else 0
        items: dict = {
            "010": self._source,
            "000": 1,  # a target report
            "020": ((("TYP", 3), 0, 0, 0, 0, None),),  # from a primary radar
            "140": round(unix_time * 128) % (DAY_S * 128),
            "161": (0, ("TRK", number)),
            "170": ((("CNF", 0), ("TRE", ended), ("CST", coasting), 0, 0, ("STH", 1), None),),
        }
        if track.azimuth_deg is not None and 0 <= round(range_m) < 2**16:
            items["040"] = (("RHO", round(range_m)), ("TH", _turns(track.azimuth_deg, 16)))
        if track.latitude_deg is not None and track.longitude_deg is not None:
            north, east = _turns(track.latitude_deg, 32), _turns(track.longitude_deg, 32)
            items["041"] = (("LAT", north), ("LON", east))
        if track.azimuth_deg is not None and not items.keys() & {"040", "041"}:
            self._drop("CAT010 holds ranges up to 65,535 m, and the site is not known")
            return []
        record = self._category.cv_record.create(items)  # type: ignore[arg-type]
        return [self._category.create([record]).unparse().to_bytes()]


def _turns(angle_deg: float, bits: int) -> int:
    """An angle as a binary fraction of a turn, which is two's complement for negative ones."""
    return round(angle_deg / 360 * 2**bits) % 2**bits
