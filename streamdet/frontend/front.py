"""From raw pulses to corrected windows, one hop at a time."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamdet.frontend.channels import ripe_channels
from streamdet.frontend.coherence import CoherenceWatch
from streamdet.frontend.correction import Correction
from streamdet.frontend.gain import GainWatch
from streamdet.frontend.hops import Hop, HopCutter
from streamdet.frontend.losses import Losses
from streamdet.frontend.references import References
from streamdet.frontend.repair import Repair
from streamdet.frontend.ring import Ring
from streamdet.frontend.spectrum import WINDOW_HOPS, DopplerSpectrum, SeaMemory
from streamdet.frontend.tiles import Tiles
from streamdet.pulses import Block, Layout

MIN_LEARNED_HOPS = 24  # for a channel's clutter spectrum to settle
RESCALE_HOPS = 16  # with no live channel for so long, the stream's scale may have changed


@dataclass
class FrontMemory:
    """What the front end keeps of a bearing while the antenna is away."""

    start: int  # how often learning had begun: what was learned before has another gain
    sea: SeaMemory
    levels: np.ndarray
    means: np.ndarray


class FrontEnd:
    """What every model's features start from, in the detector and in training alike."""

    def __init__(self, layout: Layout, history_pulses: int, threads: int = 1) -> None:
        cells, pols, hop = layout.cells, len(layout.pols), layout.hop_pulses
        self.layout = layout
        self.tiles = Tiles(cells, pols, threads)
        self.references = References(layout)
        self._starts = 0
        self._start_learning()
        self.ring = Ring(cells, pols, max(history_pulses, self.spectrum.window_pulses), hop)
        self.run_hops = np.zeros((cells, pols), np.int64)  # live hops since the last break
        self.hops = 0
        self.unbroken_hops = 0  # since the last gap
        self.dwell_hops = sys.maxsize  # the most that a score may span, under a moving beam
        self._least_learned = MIN_LEARNED_HOPS
        self.end_pulse = 0  # of the latest hop
        self._repair = Repair(cells, pols, self.tiles)
        self._dead_hops = RESCALE_HOPS - 1  # so that the first hop sets the scale
        self.losses, self.coherence = Losses(hop), CoherenceWatch(cells, pols)
        self._hop = np.empty((cells, pols, hop), np.complex64)
        self.live = np.zeros((cells, pols), bool)

    def advance(self, hop: Hop) -> None:
        """Repair, correct and store a hop. A long gap restarts the windows, and the rest stays."""
        if hop.first_pulse != self.end_pulse:
            self.run_hops[:] = self.unbroken_hops = 0
        self.end_pulse = hop.end_pulse
        self.hops += 1
        self.unbroken_hops += 1
        if (kept := self.losses.take(hop)) is None:
            self._clean(hop.samples, self._hop)
        else:
            self._hop[:] = 0
            if len(kept):
                some = np.empty((*self.live.shape, len(kept)), np.complex64)
                self._hop[:, :, kept] = self._clean(hop.samples[kept], some)
        self.ring.append(self._hop, self.tiles)
        self.losses.mend(self.ring, self.tiles)
        self.run_hops += 1
        self.run_hops *= self.live
        self.spectrum.advance(self.ring, self.run_hops, learn=not self.losses.thin)
        if not (self.references.alone or self.losses.thin) and self._gain.stepped(
            self.spectrum, self.usable(WINDOW_HOPS)
        ):
            self._start_learning()

    @property
    def heard(self) -> bool:
        """Whether any channel of the latest hop was live."""
        return not self._dead_hops

    def restart(self) -> None:
        """The antenna has stepped, so no window goes on."""
        self.run_hops[:] = self.unbroken_hops = 0
        self.spectrum.restart()

    def remember(self) -> FrontMemory:
        levels, means = self._repair.last.copy(), self._correction.remember()
        return FrontMemory(self._starts, self.spectrum.remember(), levels, means)

    def recall(self, memory: FrontMemory | None, away_s: float) -> None:
        """Turn to a bearing. Its reference cells serve from the first window on."""
        memory = memory if memory and memory.start == self._starts else None
        self.spectrum.recall(memory.sea if memory else None, away_s)
        self._correction.recall(memory.means if memory else None)
        if not self.unbroken_hops:  # or land would be a glitch at every step onto it
            self._repair.last[:] = memory.levels if memory else 0
        self._least_learned = MIN_LEARNED_HOPS if self.references.alone else 1

    def _clean(self, raw: np.ndarray, out: np.ndarray) -> np.ndarray:
        """raw [pulse, pol, cell] -> out [cell, pol, pulse], repaired and corrected."""
        if self._dead_hops % RESCALE_HOPS == RESCALE_HOPS - 1 and self._repair.fit_scale(raw):
            self._start_learning()
        self._repair.apply(raw, out, self.live)
        self._dead_hops = 0 if np.count_nonzero(self.live) else self._dead_hops + 1
        self._correction.apply(out, self.live, self.spectrum.noise_power, self.tiles)
        self.coherence.note(out, self.live)
        return out

    def follow(self, blocks: Iterable[Block]) -> Iterator[None]:
        """Advance through a whole stream, and turn once after each hop."""
        cutter = HopCutter(self.layout)
        for block in blocks:
            for hop in cutter.cut(block):
                self.advance(hop)
                yield

    def usable(self, span_hops: int) -> np.ndarray:
        """bool [cell, pol]: the channels with a whole window so long, and a settled spectrum."""
        return ripe_channels(
            self.run_hops, span_hops, self.spectrum.learned_hops, self._least_learned
        )

    def _start_learning(self) -> None:
        self._gain, self._starts = GainWatch(), self._starts + 1
        self.spectrum = DopplerSpectrum(self.layout, self.references, self.tiles)
        self._correction = Correction(self.layout.cells, len(self.layout.pols), self.references)
