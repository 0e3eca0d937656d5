"""Writes records on a thread of its own, and holds them for as long as the disk will not."""

import fcntl
import threading
from contextlib import suppress
from io import FileIO
from itertools import count
from typing import Any

import structlog

from streamdet.alarms.records import Record
from streamdet.alarms.room import Room
from streamdet.alarms.store import Store
from streamdet.errors import StreamdetError

RETRY_S = 0.5
MOST_WAITING = 20_000  # records

log = structlog.get_logger()


class Journal:
    """`put` and `remove` never wait. Each daemon that shares the store has a `seat` of its own."""

    def __init__(self, store: Store, room: Room) -> None:
        self.store, self.seat, self.dropped = store, 0, 0
        self.trouble: str | None = None  # why the latest write failed
        self._room = room
        self._waiting: dict[tuple[type[Record], Any], Record | None] = {}
        self._changed, self._closed = threading.Condition(), False
        self._seat_file: FileIO | None = None
        threading.Thread(target=self._run, daemon=True).start()

    def open(self) -> None:
        """Make the store if it is not there, and take the first free seat."""
        self.store.create()
        for seat in () if self._seat_file else count(1):
            file = FileIO(self.store.folder / f"seat-{seat}.lock", "a")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
            else:
                self.seat, self._seat_file = seat, file
                return

    def put(self, *records: Record) -> None:
        """These are written together."""
        with self._changed:
            for record in records:
                key = type(record), record.id
                if key in self._waiting or len(self._waiting) < MOST_WAITING:
                    self._waiting[key] = record
                else:
                    self.dropped += 1
            self._changed.notify_all()

    def remove(self, record: Record) -> None:
        with self._changed:
            self._waiting[type(record), record.id] = None
            self._changed.notify_all()

    def read[R: Record](self, kind: type[R], clauses: str = "", *values: Any) -> list[R]:
        """The stored records that these clauses pick, and then every one that waits."""
        with self._changed:
            waiting = {id: each for (of, id), each in self._waiting.items() if of is kind}
        stored: list[R] = []
        with suppress(StreamdetError, OSError):  # the writer names the trouble
            stored = self.store.read(kind, clauses, *values)
        found = {each.id: each for each in stored} | waiting
        return [each for each in found.values() if isinstance(each, kind)]

    def close(self, timeout_s: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting, timeout_s):
                log.error("records were not stored", records=len(self._waiting), cause=self.trouble)
            self._closed = True
            self._changed.notify_all()
        if self._seat_file is not None:
            self._seat_file.close()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                batch = dict(self._waiting)
            failed_before, written = self.trouble is not None, self._write(batch)
            with self._changed:
                for key in (key for key in batch if written and self._waiting[key] is batch[key]):
                    del self._waiting[key]
                self._changed.notify_all()
                if failed_before and not written:
                    self._changed.wait_for(lambda: self._closed, RETRY_S)

    def _write(self, batch: dict[tuple[type[Record], Any], Record | None]) -> bool:
        try:
            if self.trouble is not None:
                self.open()  # it may have been removed
            gone = [key for key, record in batch.items() if record is None]
            self.store.write([record for record in batch.values() if record is not None], gone)
        except (StreamdetError, OSError) as error:
            if self.trouble is None:
                log.error("cannot store alarms; they wait in memory", cause=str(error))
            self.trouble = str(error)
            with suppress(OSError):
                if "full" in self.trouble or "disk I/O" in self.trouble:
                    self._room.relieve()
            return False
        self.trouble = None
        return True
