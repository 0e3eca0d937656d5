"""Keeps the store within its size: old clips go first, and only then old records."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from streamdet.alarms.records import Alarm, Letter, Record, Review, Spell
from streamdet.alarms.store import Store

RESERVE_BYTES = 4 << 20  # given up when the disk is full, which leaves room for many records
RECOUNT_S = 300.0  # between two counts of the pictures, which may be many
DROPPED_SHARE = 0.1  # of the records, at a time
_OURS = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}\.(png|sigmf-\w+)")


class Room:
    def __init__(self, store: Store, most_bytes: int) -> None:
        self.most_bytes, self._store = most_bytes, store
        self._reserve = store.folder / "reserve"
        self._reserve_bytes = min(RESERVE_BYTES, most_bytes // 20)
        self._picture_bytes, self._counted_s = 0, -RECOUNT_S

    def note_picture(self, size: int) -> None:
        self._picture_bytes += size

    def fit(self, writing: Collection[str], coming_bytes: int) -> None:
        """Leave so much room for the clips that are being written."""
        if time.monotonic() - self._counted_s > RECOUNT_S:
            self._count_pictures()
            with suppress(OSError):
                if not self._reserve.exists():
                    self._reserve.write_bytes(bytes(self._reserve_bytes))
        clips = {id: size for id, size in _sizes(self._store.clips).items() if id not in writing}
        over = sum(clips.values()) + coming_bytes + self._record_bytes() - self.most_bytes
        for id in sorted(clips):
            if over > 0:
                self._drop_clip(id)
                over -= clips[id]
        if self._record_bytes() > self.most_bytes:
            self._count_pictures()
        while self._record_bytes() > self.most_bytes and self._drop_records():
            self._count_pictures()

    def relieve(self) -> None:
        """The disk is full."""
        if self._reserve.exists():
            self._reserve.unlink()
        else:
            self.drop_oldest_clip()

    def drop_oldest_clip(self) -> None:
        if clips := _sizes(self._store.clips):
            self._drop_clip(min(clips))

    def _record_bytes(self) -> int:
        return self._picture_bytes + self._reserve_bytes + self._store.file.stat().st_size

    def _count_pictures(self) -> None:
        self._picture_bytes = sum(_sizes(self._store.pictures).values())
        self._counted_s = time.monotonic()

    def _drop_clip(self, id: str) -> None:
        for file in self._store.clip_files(id):
            file.unlink(missing_ok=True)

    def _drop_records(self) -> bool:
        """Some of the oldest that have ended. Whether there were any."""
        store, ended = self._store, "WHERE ended IS NOT NULL"
        gone: list[tuple[type[Record], str]] = []
        for kind, table in ((Alarm, "alarms"), (Spell, "spells"), (Letter, "letters")):
            some = f"LIMIT (SELECT CAST(COUNT(*) * {DROPPED_SHARE} AS INT) + 1 FROM {table})"
            if kind is not Letter or not gone:
                oldest = "ORDER BY time" if kind is Letter else f"{ended} ORDER BY began"
                gone += [(kind, each.id) for each in store.read(kind, f"{oldest} {some}")]  # type: ignore
        store.write([], gone + [(Review, id) for _, id in gone])
        for _, id in gone:
            store.picture(id).unlink(missing_ok=True)
        return bool(gone)


def _sizes(folder: Path) -> Counter[str]:
    """By alarm. Whatever else a user has put there is left alone."""
    sizes: Counter[str] = Counter()
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if _OURS.fullmatch(entry.name):
                    sizes[entry.name.partition(".")[0]] += entry.stat().st_size
    return sizes
