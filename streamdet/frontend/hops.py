"""Cuts a stream into hops. All later work is on whole hops, so the blocks' sizes cannot matter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout


@dataclass(frozen=True, slots=True)
class Hop:
    """Its arrays are the cutter's own, and the next hop overwrites them."""

    samples: np.ndarray  # complex64 [pulse, pol, cell]
    azimuth_deg: np.ndarray  # float64 [pulse]: NaN where the stream does not say
    first_pulse: int

    @property
    def end_pulse(self) -> int:
        return self.first_pulse + len(self.samples)


class HopCutter:
    """A gap discards the hop that was being filled, and the next one starts where the gap ends."""

    def __init__(self, layout: Layout) -> None:
        self.first_pulse = 0  # of the hop that is being filled
        self._filled = 0
        self._samples = np.empty((layout.hop_pulses, len(layout.pols), layout.cells), np.complex64)
        self._azimuth_deg = np.empty(layout.hop_pulses)

    @property
    def end_pulse(self) -> int:
        """Pulses of the stream so far, gaps included."""
        return self.first_pulse + self._filled

    def skip(self, pulses: int) -> None:
        if pulses < 0:
            raise StreamdetError(f"cannot skip {pulses} pulses: a stream does not go backwards")
        if pulses:
            self.first_pulse, self._filled = self.end_pulse + pulses, 0

    def cut(self, block: Block) -> Iterator[Hop]:
        """The hops that this block completes. It may follow a gap."""
        self.skip(block.first_pulse - self.end_pulse)
        start, hop_pulses = 0, len(self._samples)
        while start < len(block.samples):
            count = min(len(block.samples) - start, hop_pulses - self._filled)
            source, place = slice(start, start + count), slice(self._filled, self._filled + count)
            self._samples[place] = block.samples[source]
            known = block.azimuth_deg
            self._azimuth_deg[place] = np.nan if known is None else known[source]
            start, self._filled = source.stop, place.stop
            if self._filled == hop_pulses:
                hop = Hop(self._samples, self._azimuth_deg, self.first_pulse)
                self.first_pulse, self._filled = hop.end_pulse, 0
                yield hop
