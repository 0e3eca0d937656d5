"""The ZeroMQ connection between the daemon and one worker, and the messages on it.

A request is a msgpack map and then a block in the feed's format. A reply is a msgpack map. Both
ends come from one install, which Dask requires anyway.
"""

import time
from dataclasses import asdict, dataclass, fields
from typing import Any

import msgpack
import numpy as np
import zmq

from streamdet.cluster.shards import Report, Shard
from streamdet.detection.decisions import Decisions
from streamdet.pulses import Block
from streamdet.service import wire

HEARTBEAT_MS = 250
SILENCE_MS = 1500  # under the default max-lag, so that a frozen worker costs the others no pulses
_ARRAY = 1  # a msgpack extension type


class LinkLost(Exception):
    """The other end died, froze or hung up."""


@dataclass(frozen=True)
class Request:
    stream: str  # a new one starts a new detector
    shard: Shard
    pfa: float
    watched: list[int]  # cells, by their index in the whole range, whose spectra the page wants
    block: Block

    def frames(self) -> list[bytes]:
        header = {"shard": asdict(self.shard), "pfa": self.pfa, "watched": self.watched}
        return [msgpack.packb(header), *wire.encode_block(self.stream, self.block)]

    @classmethod
    def of(cls, frames: list[bytes]) -> "Request":
        header, (stream, block) = msgpack.unpackb(frames[0]), wire.decode_block(frames[1:])
        return cls(stream, Shard(**header["shard"]), header["pfa"], header["watched"], block)


@dataclass(frozen=True)
class Reply:
    report: Report
    stage_s: dict[str, float]
    realised_pfa: float | None
    live_pols: tuple[str, ...]
    spectra_db: dict[int, np.ndarray]

    def frames(self) -> list[bytes]:
        return [msgpack.packb(self, default=_plain)]

    @classmethod
    def of(cls, frames: list[bytes]) -> "Reply":
        (decisions, *report), *rest = msgpack.unpackb(
            frames[0], ext_hook=_array, use_list=False, strict_map_key=False
        )
        return cls(Report(Decisions(*decisions), *report), *rest)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        described = value.dtype.str, value.shape, value.tobytes()
        return msgpack.ExtType(_ARRAY, msgpack.packb(described))
    return [getattr(value, field.name) for field in fields(value)]


def _array(_: int, packed: bytes) -> np.ndarray:
    dtype, shape, data = msgpack.unpackb(packed)
    return np.frombuffer(data, dtype).reshape(shape)


class Link:
    """One end. It is never reconnected: a worker that comes back has a new link.

    The worker's CURVE key is made for this link and told only through Dask, so nobody else on the
    network can read the pulses or connect.
    """

    def __init__(self) -> None:
        public, secret = zmq.curve_keypair()
        self.key = public.decode()
        self._socket: zmq.Socket = zmq.Context.instance().socket(zmq.DEALER)
        for option, value in (
            (zmq.LINGER, 0),
            (zmq.RECONNECT_IVL, -1),
            (zmq.HEARTBEAT_IVL, HEARTBEAT_MS),
            (zmq.HEARTBEAT_TIMEOUT, SILENCE_MS),
            (zmq.MAXMSGSIZE, wire.MAX_FRAME_BYTES),
        ):
            self._socket.set(option, value)
        self._socket.set(zmq.CURVE_PUBLICKEY, public)
        self._socket.set(zmq.CURVE_SECRETKEY, secret)
        self._watch: zmq.Socket = self._socket.get_monitor_socket(
            zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED
        )
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._watch, zmq.POLLIN)

    def listen(self, host: str) -> str:
        """The worker's end, on a free port. Returns the endpoint."""
        self._socket.curve_server = True
        self._socket.ipv6 = ":" in host
        self._socket.bind(f"tcp://[{host}]:0" if ":" in host else f"tcp://{host}:0")
        return self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, endpoint: str, key: str) -> None:
        """The daemon's end."""
        self._socket.curve_serverkey = key.encode()
        self._socket.ipv6 = "[" in endpoint
        self._socket.connect(endpoint)

    @property
    def lost(self) -> bool:
        return bool(self._watch.poll(0))

    def send(self, frames: list[bytes]) -> None:
        try:
            self._socket.send_multipart(frames, zmq.NOBLOCK, copy=False)
        except zmq.Again:
            raise LinkLost from None

    def receive(self, deadline_s: float | None = None) -> list[bytes]:
        """The next message, by a deadline on time.monotonic() if there is one."""
        wait_ms = None if deadline_s is None else max(0, int(1e3 * (deadline_s - time.monotonic())))
        if self._socket not in dict(self._poller.poll(wait_ms)):
            raise LinkLost
        return self._socket.recv_multipart()

    def close(self) -> None:
        self._socket.disable_monitor()
        self._watch.close(linger=0)
        self._socket.close()
