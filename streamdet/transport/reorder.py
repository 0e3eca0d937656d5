"""Undoes brief reordering: a block that comes early waits for the one that it overtook."""

import math
from bisect import insort
from collections.abc import Iterator

from streamdet.transport.arrival import Arrival
from streamdet.transport.sequence import Sequencer

WAIT_S = 0.25  # of pulses or of time, beyond one block
VAIN_WAITS = 4  # in a row show a feed that only loses, and whose decisions need not be delayed


class Reorderer:
    """Whoever takes a block from it must give that to the sequencer before taking the next."""

    def __init__(self, sequencer: Sequencer) -> None:
        self.pulses = 0  # that wait
        self._sequencer = sequencer
        self._held: list[Arrival] = []
        self._vain_waits = 0
        self._last_hole = range(0)

    @property
    def due_s(self) -> float:
        """When it will give up waiting, on time.monotonic()."""
        if not self._held:
            return math.inf
        return self._held[0].received_s + self._held[0].seconds + WAIT_S

    def add(self, arrival: Arrival) -> Iterator[Arrival]:
        """The blocks that may now go on."""
        block, same = arrival.block, arrival.stream == self._sequencer.stream
        ahead = block.first_pulse - self._sequencer.next_pulse
        if same and ahead == 0 and not self._held:
            yield arrival
            return
        if block.first_pulse in self._last_hole:
            self._vain_waits = 0
        if not same or abs(ahead) / block.layout.prf_hz > 2 * (WAIT_S + arrival.seconds):
            yield from self.release(math.inf)
            yield arrival
            return
        if ahead == 0:
            self._vain_waits = 0
        insort(self._held, arrival, key=lambda each: each.block.first_pulse)
        self.pulses += len(block.samples)
        yield from self.release(arrival.received_s)

    def release(self, now_s: float) -> Iterator[Arrival]:
        """Those whose turn has come, or that have waited long enough."""
        while self._held:
            first = self._held[0].block
            if hole := range(self._sequencer.next_pulse, first.first_pulse):
                behind_s = (self.pulses - len(first.samples)) / first.layout.prf_hz
                if self._vain_waits < VAIN_WAITS and behind_s < WAIT_S and now_s < self.due_s:
                    return
                self._vain_waits, self._last_hole = self._vain_waits + 1, hole
            self.pulses -= len(first.samples)
            yield self._held.pop(0)
