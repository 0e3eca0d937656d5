"""From raw pulses to corrected windows, one hop at a time."""

from collections.abc import Iterator

import numpy as np

from streamdet.features.correction import Correction
from streamdet.features.references import References
from streamdet.features.ring import Ring
from streamdet.features.screening import screen
from streamdet.features.spectrum import DopplerSpectrum
from streamdet.features.tiles import Tiles
from streamdet.pulses import Layout


class FrontEnd:
    """What every model's features start from, in the detector and in training alike.

    All work is done on whole hops, so how the stream was cut into blocks cannot matter.
    """

    def __init__(self, layout: Layout, history_pulses: int, threads: int = 1) -> None:
        cells, pols, hop = layout.cells, len(layout.pols), layout.hop_pulses
        self.layout = layout
        self.tiles = Tiles(cells, pols, threads)
        self.references = References(layout)
        self.spectrum = DopplerSpectrum(layout, self.references, self.tiles)
        self.ring = Ring(cells, pols, max(history_pulses, self.spectrum.window_pulses), hop)
        self.run_hops = np.zeros((cells, pols), np.int64)  # live hops since the last break
        self.end_pulse = 0  # where the latest whole hop ends
        self.waiting_pulses = 0  # pulses of the hop that is not yet whole
        self._correction = Correction(cells, pols, self.references)
        self._raw = np.empty((hop, pols, cells), np.complex64)
        self._hop = np.empty((cells, pols, hop), np.complex64)
        self._live = np.empty((cells, pols), bool)

    def hops(self, samples: np.ndarray) -> Iterator[None]:
        """Take [pulse, pol, cell], and turn once for each hop that it completes."""
        while len(samples):
            count = min(len(samples), len(self._raw) - self.waiting_pulses)
            self._raw[self.waiting_pulses : self.waiting_pulses + count] = samples[:count]
            self.waiting_pulses += count
            samples = samples[count:]
            if self.waiting_pulses == len(self._raw):
                self._advance()
                yield

    def skip(self, pulses: int) -> None:
        """Pass over a gap. The windows restart, and what is known of the sea stays."""
        self.end_pulse += self.waiting_pulses + pulses
        self.waiting_pulses = 0
        self.run_hops[:] = 0

    def skip_to(self, first_pulse: int) -> None:
        """Pass over the gap, if there is one, before a block that starts at `first_pulse`."""
        if gap := first_pulse - self.end_pulse - self.waiting_pulses:
            self.skip(gap)

    def _advance(self) -> None:
        self.end_pulse += self.waiting_pulses
        self.waiting_pulses = 0
        self.tiles.each(
            lambda cells: screen(self._raw, cells.start, self._hop[cells], self._live[cells])
        )
        self._correction.apply(self._hop, self._live, self.spectrum.noise_power)
        self.ring.append(self._hop)
        self.run_hops += 1
        self.run_hops *= self._live
        self.spectrum.advance(self.ring, self.run_hops)
