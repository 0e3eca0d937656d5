"""The queue between the feed and the detector, and what happens when it grows."""

from collections import deque
from dataclasses import replace

import structlog

from streamdet.pulses import Block
from streamdet.transport.arrival import Arrival
from streamdet.transport.messages import Counters

log = structlog.get_logger()

MAX_BYTES = 128 << 20
_BLOCK_OVERHEAD_BYTES = 1000  # the Python objects, which outweigh a tiny block's samples
_TINY_BYTES = 1 << 16
_MOST_HOPS, _MOST_SAMPLES = 4, 1 << 20  # in one turn of the daemon's loop; a hop at least


class Backlog:
    """Under overload it drops everything at once: one long gap costs one window, where many
    short ones would leave no whole window to decide on.
    """

    def __init__(self, counters: Counters) -> None:
        self.pulses = 0
        self.skipped_s: float | None = None  # when it last dropped anything, on time.monotonic()
        self._counters = counters
        self._queue: deque[Arrival] = deque()
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._queue)

    def lag_s(self, now_s: float) -> float:
        """How long the oldest block has waited."""
        return now_s - self._queue[0].received_s if self._queue else 0.0

    def add(self, arrival: Arrival, max_lag_s: float) -> None:
        """Queues a block, in place of all the others if they are too old or too large."""
        lag_s = self.lag_s(arrival.received_s)
        if lag_s > max_lag_s or self._bytes > MAX_BYTES:
            log.warning(
                "overloaded: skipping to fresh data", pulses=self.pulses, lag_s=round(lag_s, 2)
            )
            self._counters.pulses_skipped += self.pulses
            self._queue.clear()
            self.pulses = self._bytes = 0
            self.skipped_s = arrival.received_s
        block = arrival.block
        hop = block.layout.hop_pulses
        most_pulses = hop * max(min(_MOST_HOPS, _MOST_SAMPLES // (hop * block.samples[0].size)), 1)
        if len(block.samples) <= most_pulses:
            self._append(arrival)
        else:
            for piece in block.pieces(most_pulses):
                self._append(replace(arrival, block=piece))

    def take(self) -> Arrival:
        """The oldest block. Tiny ones that wait are joined, as each costs a turn of the loop."""
        taken, queue = [self._queue.popleft()], self._queue
        first = taken[0].block
        while (
            queue
            and queue[0].block.samples.nbytes < _TINY_BYTES
            and queue[0].block.end_pulse - first.first_pulse <= first.layout.hop_pulses
            and queue[0].epoch == taken[0].epoch
            and queue[0].block.follows(taken[-1].block)
        ):
            taken.append(queue.popleft())
        for arrival in taken:
            self._count(arrival, -1)
        if len(taken) == 1:
            return taken[0]
        return replace(taken[0], block=Block.joined([arrival.block for arrival in taken]))

    def _append(self, arrival: Arrival) -> None:
        self._queue.append(arrival)
        self._count(arrival, 1)

    def _count(self, arrival: Arrival, sign: int) -> None:
        self.pulses += sign * len(arrival.block.samples)
        self._bytes += sign * (arrival.block.samples.nbytes + _BLOCK_OVERHEAD_BYTES)
