"""Runs of cells that are small enough to stay in cache, and the threads that work on them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

_CHANNELS_PER_TILE = 56


class Tiles:
    """Splits the cells into even tiles."""

    def __init__(self, cells: int, pols: int, threads: int = 1) -> None:
        count = -(-cells * pols // _CHANNELS_PER_TILE)
        count = min(cells, -(-count // threads) * threads)
        edges = [cells * index // count for index in range(count + 1)]
        self.slices = [slice(start, stop) for start, stop in pairwise(edges)]
        self._threads = min(threads, count)
        self._pool = ThreadPoolExecutor(self._threads - 1) if self._threads > 1 else None

    def each(self, work: Callable[[slice], object]) -> None:
        """Call `work` for every tile, and return when all are done."""
        waiting = iter(self.slices)

        def drain() -> None:
            for cells in waiting:
                work(cells)

        others = [self._pool.submit(drain) for _ in range(self._threads - 1) if self._pool]
        drain()
        for other in others:
            other.result()
