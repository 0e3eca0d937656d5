"""Hands work to a thread of its own, so that a slow disk or reader holds nobody up."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class Spool[T]:
    """Calls `work` with each item in turn. Beyond `most` waiting items, new ones are `dropped`."""

    def __init__(self, work: Callable[[T], object], most: int) -> None:
        self.dropped = 0
        self._work, self._most = work, most
        self._queue: SimpleQueue[T | threading.Event | None] = SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def put(self, item: T) -> bool:
        """Whether there was room for it."""
        if room := self._queue.qsize() < self._most:
            self._queue.put(item)
        self.dropped += not room
        return room

    def flush(self, timeout_s: float) -> bool:
        """Whether all that was put has been done, within the time."""
        self._queue.put(done := threading.Event())
        return done.wait(timeout_s)

    def close(self, timeout_s: float) -> bool:
        """The same, and the thread then ends."""
        done = self.flush(timeout_s)
        self._queue.put(None)
        return done

    def _run(self) -> None:
        while (item := self._queue.get()) is not None:
            if isinstance(item, threading.Event):
                item.set()
            else:
                self._work(item)
