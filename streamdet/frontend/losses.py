"""Which of the latest pulses really came, and what a window that lacks some is good for."""

from collections import deque

import numpy as np

from streamdet.frontend.bridge import bridge, unsettled
from streamdet.frontend.hops import FRAMED_HOPS, Hop
from streamdet.frontend.periodogram import hann
from streamdet.frontend.ring import Ring
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel

LEAST_PULSES = 8  # of a hop, to judge its level by
FILL_CHANNELS = 8  # so many are never all zero by chance
RECENT_HOPS = 16
LEARNED_SHARE = 0.5  # of the fullest recent window


class Losses:
    """`thin` says that the latest spectrum's window is too empty to learn the sea from."""

    def __init__(self, hop_pulses: int) -> None:
        self.thin = False
        self._hop_pulses, self._weights = hop_pulses, hann(WINDOW_HOPS * hop_pulses) ** 2
        self._present = np.ones(WINDOW_HOPS * hop_pulses, bool)
        self._shares: deque[float] = deque(maxlen=RECENT_HOPS)
        self._whole_hops = RECENT_HOPS  # since the last loss
        self._empty_hops = 0

    def take(self, hop: Hop) -> np.ndarray | None:
        """The indices of the hop's pulses to use, or None for them all.

        Pulses that a capture tool filled in are lost too, but fill that goes on is a dead feed.
        """
        present = hop.present.copy()
        count = drop_fill(hop.samples, present)
        self._empty_hops = 0 if count >= LEAST_PULSES else self._empty_hops + 1
        if self._empty_hops > FRAMED_HOPS:
            present = hop.present
            count = int(present.sum())
        self._whole_hops = self._whole_hops + 1 if count == len(present) else 0
        if self._whole_hops > RECENT_HOPS:
            return None
        present = present & (count >= LEAST_PULSES)
        self._present = np.append(self._present[len(present) :], present)
        self._shares.append(float(self._weights @ self._present))
        self.thin = self._shares[-1] <= LEARNED_SHARE * max(self._shares)
        return None if self._whole_hops else np.flatnonzero(present)

    def mend(self, ring: Ring, tiles: Tiles) -> None:
        """Fill what is lost of the hop that was just added, and what led up to it."""
        if self._whole_hops > 1 or not len(lost := unsettled(self._present, self._hop_pulses)):
            return
        store, start = ring.span(len(self._present))

        def fill(cells: slice) -> None:
            ring.put(cells, start + lost, bridge(store[cells], start, self._present, lost))

        tiles.each_strip(fill)


@kernel
def drop_fill(raw: np.ndarray, present: np.ndarray) -> int:
    """Unmark the pulses of raw [pulse, pol, cell] that are zero or not finite. Count the rest."""
    for n in range(len(raw) * (raw[0].size >= FILL_CHANNELS)):
        heard = False
        for x in raw[n].flat:
            if 0 < abs(x.real) + abs(x.imag) < np.inf:
                heard = True
                break
        present[n] &= heard
    return int(present.sum())
