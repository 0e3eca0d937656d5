"""The socket that listens to a radar, and what becomes of its connection."""

import math
import time
from pathlib import Path

import structlog
import zmq
from zmq.utils.monitor import recv_monitor_message

from streamdet.transport.access import client_socket, connect
from streamdet.transport.messages import Counters
from streamdet.transport.wire import MAX_FRAME_BYTES

log = structlog.get_logger()

SILENCE_S, LONG_SILENCE_S = 5.0, 30.0  # that end a connection which has carried data, and any other
QUEUE_MESSAGES = 2  # ZeroMQ counts messages, and each may be MAX_FRAME_BYTES
_LEAST_VIEWED_BYTES = 1 << 16
_BAD_HANDSHAKE = "the handshake failed: check feed, feed-format, key and feed-key"
_BAD_FRAME = f"a frame is over the limit of {MAX_FRAME_BYTES >> 20} MiB"
_EVENTS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_CONNECT_RETRIED
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)


class Connection:
    """A radar that loses power closes nothing, so a silent connection is made afresh.

    ZeroMQ's own heartbeats would do that, but they abort a process whose queue is full.
    """

    def __init__(
        self, endpoint: str, pull: bool, keys: tuple[Path | None, Path | None], counters: Counters
    ) -> None:
        self.fault: str | None = None
        self.waited_s = 0.0
        self.number = 0  # of connections made
        self._endpoint, self._counters = endpoint, counters
        self._socket = client_socket(zmq.PULL if pull else zmq.SUB, *keys)
        self._socket.rcvhwm = QUEUE_MESSAGES
        self._socket.tcp_keepalive = 1
        self._socket.tcp_keepalive_idle, self._socket.tcp_keepalive_intvl = 2, 1
        self._socket.tcp_keepalive_cnt = 3
        if not pull:
            self._socket.subscribe(b"")
        self._events = self._socket.get_monitor_socket(_EVENTS)
        self._polled = [(self._socket, int(zmq.POLLIN))]
        self._connected = self._used = False
        self._dropped_s: float | None = None
        self._silent_s = 0.0  # of waiting, so that a stall of our own is no silence

    def open(self) -> None:
        connect(self._socket, self._endpoint)

    def receive(self, timeout_s: float) -> list[bytes] | None:
        """A message's frames, without `recv_multipart`'s option calls or its copy of samples."""
        began_s = time.monotonic()
        ready = zmq.zmq_poll(self._polled, math.ceil(1000 * timeout_s))
        self.waited_s += min(time.monotonic() - began_s, timeout_s)
        if not ready:
            self._silent_s += timeout_s
            return None
        self._silent_s, self._used = 0.0, True
        frames = [self._socket.recv(copy=False)]
        while frames[-1].more:
            frames.append(self._socket.recv(copy=False))
        return [each.bytes if len(each) < _LEAST_VIEWED_BYTES else each.buffer for each in frames]  # type: ignore[misc]

    def note_events(self) -> None:
        while self._events.poll(0):
            self._note(recv_monitor_message(self._events)["event"])

    def maintain(self, usual_silence_s: float) -> None:
        """Call it about once a second."""
        self.note_events()
        # ZeroMQ retries a broken connection, but gives up for good after an oversized frame
        # or a refused handshake.
        if self._dropped_s is not None and time.monotonic() - self._dropped_s > 0.5:
            if self.fault != _BAD_HANDSHAKE:
                self._counters.messages_malformed += 1
                self.fault = _BAD_FRAME
                log.warning("dropped the connection", cause=_BAD_FRAME)
            self._reopen()
        most_s = max(usual_silence_s, SILENCE_S if self._used else LONG_SILENCE_S)
        if self._connected and self._silent_s > most_s:
            self._counters.disconnects += self._used
            self._connected = self._used = False
            self._reopen()

    def _reopen(self) -> None:
        self._dropped_s = None
        self._socket.disconnect(self._endpoint)
        self.open()

    def _note(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._connected, self._silent_s = True, 0.0
            self.number += 1
            if self.fault == _BAD_HANDSHAKE:
                self.fault = None
            log.info("connected to the feed", feed=self._endpoint)
        elif event == zmq.EVENT_CONNECT_RETRIED:
            self._dropped_s = None
        elif event == zmq.EVENT_DISCONNECTED:
            self._dropped_s = time.monotonic()
            if self._connected:
                self._connected = False
                self._counters.disconnects += 1
                log.warning("the feed's connection closed", feed=self._endpoint)
        else:
            self.fault = _BAD_HANDSHAKE
            log.warning("cannot join the feed", cause=_BAD_HANDSHAKE)

    def close(self) -> None:
        self._socket.disable_monitor()
        self._events.close(0)
        self._socket.close()
