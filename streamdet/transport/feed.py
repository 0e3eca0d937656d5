"""The receiving end of the feed: a socket in, checked and ordered blocks out."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import structlog
import zmq
from zmq.utils.monitor import recv_monitor_message

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.states import State
from streamdet.transport.access import client_socket, connect
from streamdet.transport.gnuradio import GnuRadioDecoder
from streamdet.transport.messages import Counters
from streamdet.transport.sequence import Sequencer
from streamdet.transport.wire import MAX_FRAME_BYTES, decode_block

log = structlog.get_logger()

_QUEUE_MESSAGES = 2000
_LEAST_VIEWED_BYTES = 1 << 16
_MOST_DRAINING_S = 0.5
_BAD_HANDSHAKE = "the handshake failed: check feed, feed-format, key and feed-key"
_BAD_FRAME = f"a frame is over the limit of {MAX_FRAME_BYTES >> 20} MiB"
_HANDSHAKE_FAILED = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)
_EVENTS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_CONNECT_RETRIED
    | _HANDSHAKE_FAILED
)


FeedFormat = Literal["streamdet", "gnuradio-pub", "gnuradio-push"]


@dataclass(frozen=True, kw_only=True)
class FeedSource:
    """Where a feed comes from, and what the operator says of it."""

    endpoint: str
    format: FeedFormat
    layout: Layout  # of a feed that does not describe itself
    complete: Callable[[Layout], Layout]  # fills in what a feed leaves unstated
    azimuth_deg: float | None
    key: Path | None
    feed_key: Path | None


@dataclass(frozen=True)
class Arrival:
    """A block, and how it came."""

    stream: str
    epoch: int  # changes with the stream, its geometry, or a restart of its numbering
    block: Block
    received_s: float  # on time.monotonic()
    decode_s: float


class Feed:
    """Malformed, repeated and missing data are counted here and go no further."""

    def __init__(self, source: FeedSource, counters: Counters) -> None:
        self._message_fault: str | None = None  # why the latest message was of no use
        self._link_fault: str | None = None
        self._heard_s = -math.inf  # when any message last came, on time.monotonic()
        self._latest: Arrival | None = None
        self._source, self._counters = source, counters
        self._sequencer = Sequencer(counters)
        self._complete = lru_cache(maxsize=8)(source.complete)
        native, pushed = (source.format == name for name in ("streamdet", "gnuradio-push"))
        self._gnuradio = None if native else GnuRadioDecoder(source.layout)
        key = source.key if source.feed_key else None
        self._socket = client_socket(zmq.PULL if pushed else zmq.SUB, key, source.feed_key)
        self._socket.rcvhwm = _QUEUE_MESSAGES
        # A radar that loses power closes nothing, and only heartbeats reveal it.
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, 4000
        if not pushed:
            self._socket.subscribe(b"")
        self._events = self._socket.get_monitor_socket(_EVENTS)
        self._polled = [(self._socket, int(zmq.POLLIN))]
        self._connected = self._broken = False
        self._dropped_s: float | None = None

    def connect(self) -> None:
        connect(self._socket, self._source.endpoint)

    def receive(self, timeout_s: float) -> Iterator[Arrival]:
        """Everything that is waiting, so that no backlog can hide in ZeroMQ's queue."""
        timeout_ms = round(1000 * timeout_s)
        deadline_s = time.monotonic() + timeout_s + _MOST_DRAINING_S
        while time.monotonic() < deadline_s:  # so that a flood cannot hold the caller
            if not zmq.zmq_poll(self._polled, timeout_ms):
                return
            timeout_ms = 0
            self._heard_s = received_s = time.monotonic()
            if arrival := self._accept(self._frames(), received_s):
                yield arrival

    def _frames(self) -> list[bytes]:
        """Without `recv_multipart`'s option calls, or its copy of the samples."""
        frames = [self._socket.recv(copy=False)]
        while frames[-1].more:
            frames.append(self._socket.recv(copy=False))
        return [each.bytes if len(each) < _LEAST_VIEWED_BYTES else each.buffer for each in frames]  # type: ignore[misc]

    def _accept(self, frames: list[bytes], received_s: float) -> Arrival | None:
        try:
            if self._gnuradio is not None:
                self.maintain()  # untagged samples do not show that the connection was new
            stream, block = (self._gnuradio or decode_block)(frames)
        except StreamdetError as error:
            self._counters.messages_malformed += 1
            self._message_fault = str(error)
            log.warning("dropped a malformed message", cause=self._message_fault)
            return None
        fresh = self._sequencer.admit(stream, self._completed(block))
        if fresh is None:
            self._message_fault = "the blocks repeat pulse numbers that have already come"
            return None
        self._message_fault = self._link_fault = None
        decode_s = time.monotonic() - received_s
        self._latest = Arrival(stream, self._sequencer.epoch, fresh, received_s, decode_s)
        return self._latest

    def _completed(self, block: Block) -> Block:
        azimuth_deg = block.azimuth_deg
        if azimuth_deg is None and self._source.azimuth_deg is not None:
            azimuth_deg = np.full(len(block.samples), self._source.azimuth_deg, np.float32)
        layout = self._complete(block.layout)
        if layout is block.layout and azimuth_deg is block.azimuth_deg:
            return block
        return Block(layout, block.samples, block.first_pulse, block.time, azimuth_deg)

    def trouble(self, stale_after_s: float) -> tuple[State, str | None] | None:
        """The status's state and its cause, unless usable blocks are coming."""
        now_s, latest = time.monotonic(), self._latest
        if latest is not None:
            block_s = len(latest.block.samples) / latest.block.layout.prf_hz
            if now_s - latest.received_s < stale_after_s + block_s:
                return None
        if now_s - self._heard_s < stale_after_s:
            return State.BAD_FEED, self._message_fault
        return State.NO_FEED if latest is None else State.STALE_FEED, self._link_fault

    def maintain(self) -> None:
        """Follows the connection's fortunes. Call it about once a second."""
        while self._events.poll(0):
            self._note(recv_monitor_message(self._events)["event"])
        # ZeroMQ retries a broken connection, but gives up for good after an oversized frame
        # or a refused handshake.
        if self._dropped_s is not None and time.monotonic() - self._dropped_s > 0.5:
            self._dropped_s = None
            if self._link_fault != _BAD_HANDSHAKE:
                self._counters.messages_malformed += 1
                self._link_fault = _BAD_FRAME
                log.warning("dropped the connection", cause=_BAD_FRAME)
            self._socket.disconnect(self._source.endpoint)
            self.connect()

    def _note(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._connected = True
            if self._link_fault == _BAD_HANDSHAKE:
                self._link_fault = None
            if self._broken and self._gnuradio is not None:
                self._gnuradio.restart()
            log.info("connected to the feed", feed=self._source.endpoint)
        elif event == zmq.EVENT_CONNECT_RETRIED:
            self._dropped_s = None
        elif event == zmq.EVENT_DISCONNECTED:
            self._dropped_s = time.monotonic()
            if self._connected:
                self._connected, self._broken = False, True
                self._counters.disconnects += 1
                log.warning("the feed's connection closed", feed=self._source.endpoint)
        else:
            self._link_fault = _BAD_HANDSHAKE
            log.warning("cannot join the feed", cause=_BAD_HANDSHAKE)

    def close(self) -> None:
        self._socket.disable_monitor()
        self._events.close(0)
        self._socket.close()
