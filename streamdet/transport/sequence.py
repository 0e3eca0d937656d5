"""Follows a feed's numbering: counts gaps, drops repeats, and notices a restarted radar."""

from dataclasses import replace

import structlog

from streamdet.geometry import at_site_of, changed_field
from streamdet.pulses import Block, Layout
from streamdet.transport.messages import Counters

log = structlog.get_logger()

# A stray old block is a repeat. This long a run of them is a radar that restarted under its old id.
RESTART_AFTER_S = 1.0


class Sequencer:
    """The blocks it lets through never go backwards within one `epoch`."""

    def __init__(self, counters: Counters) -> None:
        self.stream: str | None = None
        self.next_pulse = 0
        self.changed = ""  # the header's field that began this epoch
        self._counters = counters
        self._previous_stream: str | None = None
        self._layout: Layout
        self._late_s = 0.0  # of blocks that were dropped since the last good one

    @property
    def epoch(self) -> int:
        """Changes whenever the windows and references must start afresh."""
        return self._counters.streams

    def admit(self, stream: str, block: Block) -> Block | None:
        """The pulses of the block that are new, if any, in the stream's steady geometry."""
        counters = self._counters
        if changed := self._restarting_field(stream, block):
            self._start(stream, block, changed)
        elif stream != self.stream or block.end_pulse <= self.next_pulse:
            counters.pulses_late += len(block.samples)
            self._late_s += len(block.samples) / block.layout.prf_hz
            log.warning("dropped a repeated or late block", first_pulse=block.first_pulse)
            return None
        if block.layout is not self._layout and block.layout != self._layout:
            self._layout = at_site_of(self._layout, block.layout)
            block = replace(block, layout=self._layout)
        ahead = block.first_pulse - self.next_pulse
        if ahead > 0:
            counters.gaps += 1
            counters.pulses_missed += ahead
            log.warning("gap in the feed", first_pulse=self.next_pulse, pulses=ahead)
        elif ahead < 0:
            counters.pulses_late -= ahead
            block = block.part(-ahead)
        self.next_pulse, self._late_s = block.end_pulse, 0.0
        return block

    def _restarting_field(self, stream: str, block: Block) -> str | None:
        same = stream == self.stream
        if same:
            layout = block.layout
            if layout is not self._layout and (changed := changed_field(self._layout, layout)):
                return changed
            if block.end_pulse > self.next_pulse:
                return None
        elif stream != self._previous_stream:
            return "stream"
        long_past = self.next_pulse - block.end_pulse >= block.layout.pulses(RESTART_AFTER_S)
        back_at_zero = block.first_pulse == 0 and (long_past or not same)
        if back_at_zero or self._late_s >= RESTART_AFTER_S:
            return "first_pulse" if same else "stream"
        return None

    def _start(self, stream: str, block: Block, changed: str) -> None:
        if stream != self.stream:
            self._previous_stream, self.stream = self.stream, stream
        self._layout, self.next_pulse, self.changed = block.layout, block.first_pulse, changed
        self._counters.streams += 1
        log.info(
            "new stream",
            stream=stream,
            changed=changed,
            first_pulse=block.first_pulse,
            prf_hz=block.layout.prf_hz,
            cells=block.layout.cells,
            pols=",".join(block.layout.pols),
        )
