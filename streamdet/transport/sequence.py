"""Puts a feed's blocks in order: counts gaps, drops repeats, and notices a restarted radar."""

import structlog

from streamdet.pulses import Block, Layout
from streamdet.transport.messages import Counters

log = structlog.get_logger()

# A stray old block is a repeat. This long a run of them is a radar that restarted under its old id.
RESTART_AFTER_S = 1.0


class Sequencer:
    """The blocks it lets through never go backwards within one `epoch`."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._stream: str | None = None
        self._previous_stream: str | None = None
        self._layout: Layout | None = None
        self._next_pulse = 0
        self._late_s = 0.0  # of blocks that were dropped since the last good one

    @property
    def epoch(self) -> int:
        """Changes whenever the windows and references must start afresh."""
        return self._counters.streams

    def admit(self, stream: str, block: Block) -> Block | None:
        """The pulses of the block that are new, if any."""
        counters = self._counters
        counters.pulses_received += len(block.samples)
        if self._starts_afresh(stream, block):
            self._start(stream, block)
        elif stream != self._stream or block.end_pulse <= self._next_pulse:
            counters.pulses_late += len(block.samples)
            self._late_s += len(block.samples) / block.layout.prf_hz
            log.warning("dropped a repeated or late block", first_pulse=block.first_pulse)
            return None
        ahead = block.first_pulse - self._next_pulse
        if ahead > 0:
            counters.gaps += 1
            counters.pulses_missed += ahead
            log.warning("gap in the feed", first_pulse=self._next_pulse, pulses=ahead)
        elif ahead < 0:
            counters.pulses_late -= ahead
            block = block.part(-ahead)
        self._next_pulse, self._late_s = block.end_pulse, 0.0
        return block

    def _starts_afresh(self, stream: str, block: Block) -> bool:
        if stream == self._stream:
            if block.layout is not self._layout and block.layout != self._layout:
                return True
            if block.end_pulse > self._next_pulse:
                return False
        elif stream != self._previous_stream:
            return True
        long_past = self._next_pulse - block.end_pulse >= block.layout.pulses(RESTART_AFTER_S)
        back_at_zero = block.first_pulse == 0 and (long_past or stream != self._stream)
        return back_at_zero or self._late_s >= RESTART_AFTER_S

    def _start(self, stream: str, block: Block) -> None:
        if stream != self._stream:
            self._previous_stream, self._stream = self._stream, stream
        self._layout, self._next_pulse = block.layout, block.first_pulse
        self._counters.streams += 1
        log.info(
            "new stream",
            stream=stream,
            first_pulse=block.first_pulse,
            prf_hz=block.layout.prf_hz,
            cells=block.layout.cells,
            pols=",".join(block.layout.pols),
        )
