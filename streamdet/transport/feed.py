"""The receiving end of the feed: a socket in, checked and ordered blocks out."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.states import State
from streamdet.transport.arrival import Arrival
from streamdet.transport.connection import QUEUE_MESSAGES, Connection
from streamdet.transport.gnuradio import GnuRadioDecoder
from streamdet.transport.messages import Counters
from streamdet.transport.reorder import Reorderer
from streamdet.transport.sequence import Sequencer
from streamdet.transport.wire import decode_block

log = structlog.get_logger()

_MOST_DRAINING_S = 0.1
_REFILL_S = 0.001  # for ZeroMQ to fill its short queue again

FeedFormat = Literal["streamdet", "gnuradio-pub", "gnuradio-push"]


@dataclass(frozen=True, kw_only=True)
class FeedSource:
    """Where a feed comes from, and what the operator says of it."""

    endpoint: str
    format: FeedFormat
    layout: Layout  # of a feed that does not describe itself, like the next
    sample_type: str
    complete: Callable[[Layout], Layout]  # fills in what a feed leaves unstated
    azimuth_deg: float | None
    key: Path | None
    feed_key: Path | None


class Feed:
    """Malformed, repeated and missing data are counted here and go no further."""

    def __init__(self, source: FeedSource, counters: Counters) -> None:
        self._message_fault: str | None = None  # why the latest message was of no use
        self._heard_s = -math.inf  # when any message last came, on time.monotonic()
        self._fed_s, self._block_s = -math.inf, 0.0  # the same for a usable one, and its length
        self._source, self._counters = source, counters
        self._sequencer = Sequencer(counters)
        self._reorderer = Reorderer(self._sequencer)
        self._complete = lru_cache(maxsize=8)(source.complete)
        self._compression: Callable[[Block], Block] | None = None
        native, pushed = (source.format == name for name in ("streamdet", "gnuradio-push"))
        self._gnuradio = None if native else GnuRadioDecoder(source.layout, source.sample_type)
        keys = source.key if source.feed_key else None, source.feed_key
        self._connection = Connection(source.endpoint, pushed, keys, counters)

    @property
    def pulses_held(self) -> int:
        """Those that wait for a block which they overtook."""
        return self._reorderer.pulses

    @property
    def waited_s(self) -> float:
        """How long `receive` has been idle, in all."""
        return self._connection.waited_s

    @property
    def changed(self) -> str:
        """The header's field that began the latest epoch."""
        return self._sequencer.changed

    def connect(self) -> None:
        self._connection.open()

    def receive(self, timeout_s: float) -> Iterator[Arrival]:
        """Everything that is waiting, so that no backlog can hide in the socket's buffers."""
        now_s, count = time.monotonic(), 0
        timeout_s = max(min(timeout_s, self._reorderer.due_s - now_s), 0)
        deadline_s = now_s + timeout_s + _MOST_DRAINING_S  # so that a flood cannot hold the caller
        while (frames := self._connection.receive(timeout_s)) is not None:
            self._heard_s = time.monotonic()
            for arrival in self._decode(frames):
                yield from self._admit(self._reorderer.add(arrival))
            if time.monotonic() > deadline_s:
                return
            count += 1
            # Waiting for more is for a backlog: it must not chase blocks that come in their time.
            backlog = (
                count >= QUEUE_MESSAGES and time.monotonic() - now_s < count * self._block_s / 2
            )
            timeout_s = _REFILL_S if backlog else 0
        yield from self._admit(self._reorderer.release(time.monotonic()))

    def flush(self) -> Iterator[Arrival]:
        """What is still held, for a caller who is about to stop."""
        return self._admit(self._reorderer.release(math.inf))

    def _decode(self, frames: list[bytes]) -> Iterator[Arrival]:
        try:
            if self._gnuradio is None:
                stream, block = decode_block(frames)
                blocks = [block]
            else:
                self._connection.note_events()  # samples do not show that the connection is new
                stream, blocks = self._gnuradio(frames, max(self._connection.number, 1))
            blocks = [self._compressed(self._completed(block)) for block in blocks]
        except StreamdetError as error:
            self._counters.messages_malformed += 1
            self._message_fault = str(error)
            log.warning("dropped a malformed message", cause=self._message_fault)
            return
        for block in blocks:
            self._counters.pulses_received += len(block.samples)
            yield Arrival(stream, block, self._heard_s, time.monotonic() - self._heard_s)

    def _admit(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        for each in arrivals:
            if (fresh := self._sequencer.admit(each.stream, each.block)) is None:
                self._message_fault = "the blocks repeat pulse numbers that have already come"
                continue
            self._message_fault = self._connection.fault = None
            self._fed_s, self._block_s = self._heard_s, each.seconds
            yield Arrival(each.stream, fresh, each.received_s, each.decode_s, self._sequencer.epoch)

    def _completed(self, block: Block) -> Block:
        azimuth_deg = block.azimuth_deg
        if azimuth_deg is None and self._source.azimuth_deg is not None:
            azimuth_deg = np.full(len(block.samples), self._source.azimuth_deg, np.float32)
        layout = self._complete(block.layout)
        if layout is block.layout and azimuth_deg is block.azimuth_deg:
            return block
        return Block(layout, block.samples, block.first_pulse, block.time, azimuth_deg)

    def _compressed(self, block: Block) -> Block:
        if not block.layout.raw:
            return block
        if self._compression is None:
            from streamdet.frontend.compress import Compression  # Numba loads slowly

            self._compression = Compression()
        return self._compression(block)

    def trouble(self, stale_after_s: float) -> tuple[State, str | None] | None:
        """The status's state and its cause, unless usable blocks are coming."""
        now_s = time.monotonic()
        if now_s - self._fed_s < stale_after_s + self._block_s or self.pulses_held:
            return None
        if now_s - self._heard_s < stale_after_s:
            return State.BAD_FEED, self._message_fault
        never = self._fed_s == -math.inf
        return State.NO_FEED if never else State.STALE_FEED, self._connection.fault

    def maintain(self, stale_after_s: float) -> None:
        """Follows the connection's fortunes. Call it about once a second."""
        self._connection.maintain(stale_after_s + self._block_s)

    def close(self) -> None:
        self._connection.close()
