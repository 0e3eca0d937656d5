"""The radar's end of the feed, and the replay of blocks at a radar's pace."""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
import zmq

from streamdet.pulses import Block, Layout, checked_block
from streamdet.transport import wire
from streamdet.transport.access import BoundSocket, KeyPath
from streamdet.transport.endpoints import DEFAULT_FEED

_QUEUE_MESSAGES, _MESSAGE_BYTES = 1000, 1 << 19  # together they bound what waits to be sent
_LAST_BLOCK_S = 0.2
_LONGEST_PAUSE_S = 5.0  # of a gap in a recording


class FeedSender:
    """Publishes pulses for a daemon. It never waits: a daemon that falls behind sees a gap."""

    def __init__(
        self,
        endpoint: str = DEFAULT_FEED,
        *,
        key: KeyPath = None,
        allowed_keys: KeyPath = None,
        allow_insecure: bool = False,
    ) -> None:
        # XPUB is PUB on the wire, and also tells us when somebody subscribes.
        self._bound = BoundSocket(
            zmq.XPUB, endpoint, _QUEUE_MESSAGES, key, allowed_keys, allow_insecure
        )
        self.endpoint: str = self._bound.endpoint
        self._subscribed = False
        self.new_stream()

    def new_stream(self) -> None:
        """Says that the next pulses do not continue the last ones. Numbering starts again."""
        self.stream = secrets.token_hex(8)
        self.next_pulse = 0

    def wait_for_subscriber(self, timeout_s: float | None = None) -> bool:
        """Waits until somebody listens, since pulses sent before that are lost."""
        socket = self._bound.socket
        timeout_ms = None if timeout_s is None else round(1000 * timeout_s)
        while socket.poll(0 if self._subscribed else timeout_ms):
            self._subscribed = socket.recv().startswith(b"\x01")
        return self._subscribed

    def send(
        self,
        layout: Layout,
        samples: np.ndarray,
        *,
        time: float | None = None,
        azimuth_deg: float | np.ndarray | None = None,
    ) -> None:
        """Sends the next pulses: complex [pulse, pol, cell], the first of them at Unix `time`.

        With one polarization, [pulse, cell] will do. To report lost pulses, add their number to
        `next_pulse` first.
        """
        self.send_block(checked_block(layout, samples, self.next_pulse, time, azimuth_deg))

    def send_block(self, block: Block) -> None:
        """Sends a block under its own pulse numbers, in pieces if it is large."""
        pulse_bytes = 8 * len(block.layout.pols) * block.layout.cells
        most = max(_MESSAGE_BYTES // pulse_bytes, 1)
        for piece in block.pieces(most):
            self.send_frames(wire.encode_block(self.stream, piece))
        self.next_pulse = block.end_pulse

    def send_frames(self, frames: list[bytes]) -> None:
        """Sends one message as it is."""
        self._bound.socket.send_multipart(frames)

    def close(self, linger_s: float = 10.0) -> None:
        """Waits at most `linger_s` for the last blocks to leave."""
        if linger_s and self.wait_for_subscriber(0):
            # ZeroMQ lingers for its queue, but not for the message that it has half written.
            time.sleep(_LAST_BLOCK_S)
        self._bound.close(linger_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close() if failure is None else self.close(0)


class Pace:
    """Holds each block until its last pulse is due. Deadlines are absolute, so it cannot drift."""

    def __init__(self, speed: float = 1.0, stop: threading.Event | None = None) -> None:
        self._speed = speed
        self._stop = stop or threading.Event()
        self._due_s: float | None = None

    def __call__(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """One stream's blocks, a hop at a time. A later call carries on from the same clock."""
        end_pulse = None
        for whole in blocks:
            prf_hz = whole.layout.prf_hz
            for block in whole.pieces(whole.layout.hop_pulses):
                gap = 0 if end_pulse is None else max(block.first_pulse - end_pulse, 0)
                end_pulse = block.end_pulse
                seconds = len(block.samples) / prf_hz + min(gap / prf_hz, _LONGEST_PAUSE_S)
                self._due_s = (self._due_s or time.monotonic()) + seconds / self._speed
                if self._stop.wait(self._due_s - time.monotonic()):
                    return
                yield block
