"""Takes letters to one destination, in order, until each has arrived."""

import threading
from collections import deque

import structlog

from streamdet.alarms.destinations import Destination, Undelivered
from streamdet.alarms.journal import MOST_WAITING, Journal
from streamdet.alarms.records import Letter

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10.0

log = structlog.get_logger()


class Courier:
    """It works from memory, so a broken disk stops no message. The store serves a restart."""

    def __init__(self, destination: Destination, journal: Journal) -> None:
        self.destination, self._journal = destination, journal
        self.trouble: str | None = None
        self.dropped = 0
        self.waiting = deque(
            journal.read(Letter, "WHERE destination = ? ORDER BY rowid", destination.key)
        )
        self._changed, self._closed = threading.Condition(), False
        threading.Thread(target=self._run, daemon=True).start()

    def post(self, letter: Letter) -> None:
        with self._changed:
            if len(self.waiting) >= MOST_WAITING:  # the first may be on its way
                self._journal.remove(self.waiting[1])
                del self.waiting[1]
                self.dropped += 1
            self.waiting.append(letter)
            self._changed.notify_all()

    def close(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.waiting or self.trouble, timeout_s)
            self._closed = True
            self._changed.notify_all()
        self.destination.close()

    def _run(self) -> None:
        retry_s = 0.0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed, retry_s)
                self._changed.wait_for(lambda: self.waiting or self._closed)
                if self._closed:
                    return
            try:
                self.destination.deliver(self.waiting[0])
            except Undelivered as error:
                if self.trouble != str(error):
                    log.warning(f"cannot deliver to {self.destination.name}", cause=str(error))
                self.trouble = str(error)
                retry_s = min(max(2 * retry_s, FIRST_RETRY_S), LONGEST_RETRY_S)
                continue
            with self._changed:
                self._journal.remove(self.waiting.popleft())
                self.trouble, retry_s = None, 0.0
                self._changed.notify_all()
