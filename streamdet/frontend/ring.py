"""The recent past of every cell and polarization."""

import numpy as np

from streamdet.frontend.tiles import Tiles


class Ring:
    """The latest pulses, [cell, pol, pulse], written one hop at a time.

    Each hop is stored twice, a capacity apart, so that any window is one view and never wraps.
    """

    def __init__(self, cells: int, pols: int, history_pulses: int, hop_pulses: int) -> None:
        self._hop = hop_pulses
        self._capacity = -(-history_pulses // hop_pulses) * hop_pulses
        # The padding keeps channels from landing in the same cache sets.
        self._store = np.zeros((cells, pols, 2 * self._capacity + 8), np.complex64)
        self._head = 0

    def append(self, hop: np.ndarray, tiles: Tiles) -> None:
        """Add complex64 [cell, pol, hop_pulses]."""

        def copy(cells: slice) -> None:
            for start in (self._head, self._head + self._capacity):
                self._store[cells, :, start : start + self._hop] = hop[cells]

        tiles.each_strip(copy)
        self._head = (self._head + self._hop) % self._capacity

    def put(self, cells: slice, places: np.ndarray, samples: np.ndarray) -> None:
        """Replace what is at some places of the store by samples [cell, pol, place]."""
        for start in (0, self._capacity):
            self._store[cells, :, start + places % self._capacity] = samples

    def span(self, pulses: int) -> tuple[np.ndarray, int]:
        """The contiguous store, and where in it the latest pulses start.

        A kernel that indexes the store vectorises, where one given a strided view may not.
        """
        if pulses > self._capacity:
            raise IndexError(f"the ring holds {self._capacity} pulses, not {pulses}")
        return self._store, self._head + self._capacity - pulses

    def latest(self, pulses: int) -> np.ndarray:
        """A view of the latest pulses, oldest first."""
        store, start = self.span(pulses)
        return store[..., start : start + pulses]
