"""The ZeroMQ connection between the daemon and one worker, and the messages on it.

A request is a msgpack map and then a block in the feed's format. A reply is a msgpack map. Both
ends come from one install, which Dask requires anyway.
"""

import time
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import zmq

from streamdet.cluster.shards import Report, Shard
from streamdet.pulses import Block
from streamdet.transport import wire

HEARTBEAT_MS = 250
SILENCE_MS = 1500  # under the default max-lag, so that a frozen worker costs the others no pulses


class LinkLost(Exception):
    """The other end died, froze or hung up."""


class Order(msgspec.Struct):
    """What a worker needs to know beside the pulses."""

    shard: Shard
    pfa: float


@dataclass(frozen=True)
class Request:
    stream: str  # a new one starts a new detector
    block: Block
    order: Order

    def frames(self) -> list[bytes]:
        return [msgspec.msgpack.encode(self.order), *wire.encode_block(self.stream, self.block)]

    @classmethod
    def of(cls, frames: list[bytes]) -> Request:
        return cls(*wire.decode_block(frames[1:]), msgspec.msgpack.decode(frames[0], type=Order))


class Reply(msgspec.Struct):
    report: Report
    stage_s: dict[str, float]
    realised_pfa: float | None
    live_pols: tuple[str, ...]
    hop_pulse: int

    def frames(self) -> list[bytes]:
        return [msgspec.msgpack.encode(self, enc_hook=_described)]

    @classmethod
    def of(cls, frames: list[bytes]) -> Reply:
        return msgspec.msgpack.decode(frames[0], type=cls, dec_hook=_array)


def _described(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _array(_: type, described: Any) -> np.ndarray:
    dtype, shape, data = described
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
