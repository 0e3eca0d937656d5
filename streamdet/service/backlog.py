"""The queue between the feed and the detector, and what happens when it grows."""

from collections import deque
from dataclasses import replace

import structlog

from streamdet.transport.feed import Arrival
from streamdet.transport.messages import Counters

log = structlog.get_logger()

MAX_BYTES = 128 << 20
_BLOCK_OVERHEAD_BYTES = 1000  # the Python objects, which outweigh a tiny block's samples
_MOST_HOPS = 4  # in one turn of the daemon's loop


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
        """Queues a block, in place of all the others if they are too old or too many."""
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
        most_pulses = _MOST_HOPS * block.layout.hop_pulses
        if len(block.samples) <= most_pulses:
            self._append(arrival)
        else:
            for piece in block.pieces(most_pulses):
                self._append(replace(arrival, block=piece))

    def take(self) -> Arrival:
        """The oldest block."""
        arrival = self._queue.popleft()
        self._count(arrival, -1)
        return arrival

    def _append(self, arrival: Arrival) -> None:
        self._queue.append(arrival)
        self._count(arrival, 1)

    def _count(self, arrival: Arrival, sign: int) -> None:
        self.pulses += sign * len(arrival.block.samples)
        self._bytes += sign * (arrival.block.samples.nbytes + _BLOCK_OVERHEAD_BYTES)
