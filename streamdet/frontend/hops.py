"""Cuts a stream into hops. All later work is on whole hops, so the blocks' sizes cannot matter."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout

BRIDGED_HOPS = 3  # the longest gap that windows may span
FRAMED_HOPS, FRAME_HOPS = 6, 16  # the same for a gap that begins so soon after another


@dataclass(frozen=True, slots=True)
class Hop:
    """Its arrays are the cutter's own, and the next hop overwrites them."""

    samples: np.ndarray  # complex64 [pulse, pol, cell]: anything where a pulse is not present
    azimuth_deg: np.ndarray  # float64 [pulse]: NaN where the stream does not say
    first_pulse: int
    present: np.ndarray  # bool [pulse]

    @property
    def end_pulse(self) -> int:
        return self.first_pulse + len(self.samples)


class HopCutter:
    """Hops run on through a short gap, and are handed out when the pulses after it come.

    A long gap discards the hop that was being filled, and the next starts where the gap ends.
    """

    def __init__(self, layout: Layout) -> None:
        self.first_pulse = 0  # of the hop that is being filled
        self._filled = self._lost = 0
        self._bridged = 0  # the most pulses that may be lost now
        self._begun, self._gap_end = False, -math.inf
        self._samples = np.empty((layout.hop_pulses, len(layout.pols), layout.cells), np.complex64)
        self._azimuth_deg = np.empty(layout.hop_pulses)
        self._present = np.empty(layout.hop_pulses, bool)

    @property
    def end_pulse(self) -> int:
        """Pulses of the stream so far, gaps included."""
        return self.cut_pulse + self._lost

    @property
    def cut_pulse(self) -> int:
        """No hop that is still to come ends before this."""
        return self.first_pulse + self._filled

    def skip(self, pulses: int) -> None:
        if pulses < 0:
            raise StreamdetError(f"cannot skip {pulses} pulses: a stream does not go backwards")
        self._lost += pulses
        if pulses and self._begun:
            self._gap_end = self.end_pulse
        if self._lost > self._bridged:
            self.first_pulse = self.end_pulse
            self._filled = self._lost = self._bridged = 0

    def cut(self, block: Block) -> Iterator[Hop]:
        """The hops that this block completes. It may follow a gap."""
        self.skip(block.first_pulse - self.end_pulse)
        if not len(block.samples):
            return
        self._begun, hop_pulses = True, len(self._samples)
        while self._lost:
            place = slice(self._filled, min(self._filled + self._lost, hop_pulses))
            self._azimuth_deg[place] = self._azimuth_deg[self._filled - 1]
            self._present[place] = False
            self._lost -= place.stop - place.start
            yield from self._fill_to(place.stop)
        start = 0
        while start < len(block.samples):
            count = min(len(block.samples) - start, hop_pulses - self._filled)
            source, place = slice(start, start + count), slice(self._filled, self._filled + count)
            self._samples[place], self._present[place] = block.samples[source], True
            known = block.azimuth_deg
            self._azimuth_deg[place] = np.nan if known is None else known[source]
            start = source.stop
            yield from self._fill_to(place.stop)
        framed = self.end_pulse - self._gap_end <= FRAME_HOPS * hop_pulses
        self._bridged = (FRAMED_HOPS if framed else BRIDGED_HOPS) * hop_pulses

    def cut_again(self, start: int) -> None:
        """Begin the next hop at this pulse of the one that was just handed out."""
        self._filled = len(self._samples) - start
        self.first_pulse -= self._filled
        for array in (self._samples, self._azimuth_deg, self._present):
            array[: self._filled] = array[start:]

    def _fill_to(self, filled: int) -> Iterator[Hop]:
        self._filled = filled
        if filled == len(self._samples):
            hop = Hop(self._samples, self._azimuth_deg, self.first_pulse, self._present)
            self.first_pulse, self._filled = hop.end_pulse, 0
            yield hop
