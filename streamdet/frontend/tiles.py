"""Runs of cells that are small enough to stay in cache, and the threads that work on them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise

_CHANNELS_PER_TILE = 56
_CHANNELS_PER_STRIP = 512


class Tiles:
    """A tile suits NumPy, whose every step passes over it. A strip suits a kernel that does not."""

    def __init__(self, cells: int, pols: int, threads: int = 1) -> None:
        self._cells, self._pols, self._threads = cells, pols, threads
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def each(self, work: Callable[[slice], object]) -> None:
        """Call `work` for every tile, and return when all are done."""
        self.share(work, self._cells, _CHANNELS_PER_TILE // self._pols)

    def each_strip(self, work: Callable[[slice], object]) -> None:
        self.share(work, self._cells, _CHANNELS_PER_STRIP // self._pols)

    def share(self, work: Callable[[slice], object], count: int, most: int) -> None:
        """The same for any `count` things, in even runs of at most `most`."""
        runs = _runs(count, most, self._threads)
        if self._pool is None:
            for run in runs:
                work(run)
            return
        waiting = iter(runs)

        def drain() -> None:
            for run in waiting:
                work(run)

        others = [self._pool.submit(drain) for _ in range(min(self._threads, len(runs)) - 1)]
        drain()
        for other in others:
            other.result()


@lru_cache(maxsize=1024)
def _runs(count: int, most: int, threads: int) -> list[slice]:
    runs = min(count, -(-count // (most * threads)) * threads)
    return [slice(*ends) for ends in pairwise(count * at // runs for at in range(runs + 1))]
