"""What chart plotters and coastal systems have in common: numbered tracks, over UDP."""

import socket
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import structlog
from msgspec.structs import replace

from streamdet.errors import StreamdetError
from streamdet.states import TrackState
from streamdet.transport.address import split_address
from streamdet.transport.messages import Message, Status, TrackReport

NAUTICAL_MILE_M = 1852.0
DAY_S = 86_400

log = structlog.get_logger()


class Place(NamedTuple):
    range_m: float
    azimuth_deg: float
    unix_time: float


class Plotter(ABC):
    """Sends tracks and a sign of life to one address. It counts what it cannot send."""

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
        self._shown: dict[int, tuple[int, TrackReport]] = {}  # by id: its number, and its place
        self._warned: set[str] = set()
        self.address = address
        self.dropped = 0

    def send(self, message: Message) -> None:
        """Pass on a status or a track. Tentative tracks are no alarms, and are not sent."""
        if isinstance(message, Status):
            self._send(self._sign_of_life(message))
        elif isinstance(message, TrackReport) and message.was_confirmed:
            self._send_track(message)

    def close(self) -> None:
        self._socket.close()

    @abstractmethod
    def _encode(self, track: TrackReport, number: int, place: Place) -> list[bytes]:
        """The datagrams for one report."""

    @abstractmethod
    def _sign_of_life(self, status: Status) -> bytes:
        """A datagram that says whether the sea is being watched."""

    def _send_track(self, track: TrackReport) -> None:
        number, last = self._shown.get(track.id, (None, None))
        if last is not None and track.azimuth_deg is None:
            # A display would draw a missing bearing as north, so there the track ends.
            track = replace(last, state=TrackState.ENDED, time=track.time)
        if track.range_m is None or track.azimuth_deg is None:
            return self._drop("the feed states no range or no bearing")
        if number is None:
            if not self._free:
                return self._drop("every target number is in use")
            number = self._free.popleft()
        self._shown[track.id] = number, track
        if track.state is TrackState.ENDED:
            self._free.append(self._shown.pop(track.id)[0])
        # Both formats need a time. A live feed without one is as good as now.
        unix_time = time.time() if track.time is None else track.time
        self._send(*self._encode(track, number, Place(track.range_m, track.azimuth_deg, unix_time)))

    def _send(self, *datagrams: bytes) -> None:
        try:
            for datagram in datagrams:
                self._socket.sendto(datagram, self._peer)
        except OSError as error:
            self._drop(str(error))

    def _drop(self, reason: str) -> None:
        self.dropped += 1
        if reason not in self._warned:
            self._warned.add(reason)
            log.warning("track not sent to the plotter", address=self.address, reason=reason)
