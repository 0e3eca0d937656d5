"""The alarm store: one SQLite file, and beside it each alarm's picture and clip."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from platformdirs import user_state_path

from streamdet.alarms.records import Alarm, Letter, Record, Review, Seat, Spell, summary
from streamdet.errors import StreamdetError

VERSION = 1
BUSY_S = 5.0
_TABLES: dict[type[msgspec.Struct], str] = {
    Alarm: "alarms",
    Review: "reviews",
    Spell: "spells",
    Letter: "letters",
    Seat: "seats",
}
_LISTS = ("guard_zones", "path")  # columns of JSON


def default_folder() -> Path:
    """systemd's StateDirectory, or else the user's state folder."""
    given = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(given) if given else user_state_path("streamdet")


class Store:
    """Each call opens the file anew, so any thread or process may make it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.file = self.folder / "alarms.sqlite"
        self.clips, self.pictures = self.folder / "clips", self.folder / "pictures"

    def clip(self, id: str) -> Path:
        return self.clips / f"{id}.sigmf-meta"

    def clip_files(self, id: str) -> list[Path]:
        return sorted(self.clips.glob(f"{id}.sigmf-*"))

    def picture(self, id: str) -> Path:
        return self.pictures / f"{id}.png"

    def create(self) -> None:
        """Whatever is not there yet."""
        for folder in (self.clips, self.pictures):
            folder.mkdir(parents=True, exist_ok=True)
        with self._open("rwc") as db:
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN IMMEDIATE")
            for kind, table in _TABLES.items():
                columns = ", ".join(kind.__struct_fields__[1:])
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} (id PRIMARY KEY, {columns})")
            for table in ("alarms", "spells"):
                db.execute(f"CREATE INDEX IF NOT EXISTS {table}_by_time ON {table} (began)")
            db.execute(f"PRAGMA user_version = {VERSION}")

    def write(
        self, records: Iterable[Record], gone: Iterable[tuple[type[Record], Any]] = ()
    ) -> None:
        """All or nothing. A record replaces the one of its id."""
        with self._open("rw") as db:
            for record in records:
                fields = msgspec.structs.asdict(record)
                values = [
                    msgspec.json.encode(v).decode() if k in _LISTS else v for k, v in fields.items()
                ]
                marks = ", ".join("?" * len(values))
                db.execute(
                    f"INSERT OR REPLACE INTO {_TABLES[type(record)]} VALUES ({marks})", values
                )
            for kind, id in gone:
                db.execute(f"DELETE FROM {_TABLES[kind]} WHERE id = ?", [id])

    def read[R: Record](self, kind: type[R], clauses: str = "", *values: Any) -> list[R]:
        """`clauses` is SQL of the caller's own, with a ? for each value."""
        with self._open("rw") as db:  # which SQLite opens for reading alone, if it must
            rows = db.execute(f"SELECT * FROM {_TABLES[kind]} {clauses}", values).fetchall()
        names = kind.__struct_fields__
        maps = (
            {
                k: msgspec.json.decode(v) if k in _LISTS else v
                for k, v in zip(names, row, strict=True)
            }
            for row in rows
        )
        return [msgspec.convert(each, kind, strict=False) for each in maps]

    def described(self, alarm: Alarm, review: Review | None) -> dict[str, Any]:
        """An alarm as users get it: with its latest place, its review and its files."""
        review = review or Review(alarm.id)
        files = {"clip": self.clip(alarm.id), "picture": self.picture(alarm.id)}
        return {
            **summary(alarm),
            "acknowledged": review.acknowledged,
            "verdict": review.verdict,
            **{name: str(path) if os.path.exists(path) else None for name, path in files.items()},
            "path": msgspec.to_builtins(alarm.path),
        }

    @contextmanager
    def _open(self, mode: str) -> Iterator[sqlite3.Connection]:
        if mode != "rwc" and not self.file.exists():
            raise StreamdetError(f"{self.folder} holds no alarm store: `streamdet run` makes one")
        try:
            address = f"{self.file.as_uri()}?mode={mode}"
            with closing(sqlite3.connect(address, timeout=BUSY_S, uri=True)) as db, db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise StreamdetError(
                        f"{self.file} has version {version}, and needs a later release"
                    )
                yield db
        except sqlite3.Error as error:
            raise StreamdetError(f"{self.file}: {error}") from None
