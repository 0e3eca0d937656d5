"""The store's alarms and spells as plain maps, chosen by time, place and review."""

import json
import math
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from streamdet.alarms.records import NOT_RUNNING, Alarm, Review, Seat, Spell
from streamdet.alarms.spells import SEEN_EVERY_S, STOPPED
from streamdet.alarms.store import Store

Plain = dict[str, Any]


@dataclass(frozen=True)
class Filters:
    since: float | None = None
    until: float | None = None
    zone: str | None = None
    review: str | None = None

    def spans(self, began: float, ended: float | None) -> bool:
        return (ended or math.inf) >= (self.since or 0) and began <= (self.until or math.inf)


def alarms(store: Store, filters: Filters) -> list[Plain]:
    reviews, found = {each.id: each for each in store.read(Review)}, []
    for alarm in _within(store, Alarm, filters):
        review = reviews.get(alarm.id, Review(alarm.id))
        words = ("acknowledged", review.verdict) if review.acknowledged else ("new",)
        zones = [name.casefold() for name in alarm.guard_zones]
        if filters.review in (None, *words) and (
            not filters.zone or filters.zone.casefold() in zones
        ):
            found.append(store.described(alarm, review))
    return found


def spells(store: Store, filters: Filters) -> list[Plain]:
    """If no daemon is running, the last one says so."""
    found, seats = _within(store, Spell, filters), store.read(Seat)
    if seats and len(_absent(store)) == len(seats):
        seen = max(seat.seen for seat in seats)
        if filters.spans(seen, None):
            found.append(Spell(id="", began=seen, seat=0, state=NOT_RUNNING, detail=STOPPED))
    return [{k: v for k, v in asdict(each).items() if k not in ("id", "seat")} for each in found]


def export(store: Store, alarm: Plain, folder: Path) -> Plain:
    """The alarm, with the paths of its copies."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in [*store.clip_files(alarm["id"]), *filter(None, [alarm["picture"]])]:
        shutil.copy(file, folder)
    names = {kind: alarm[kind] and Path(alarm[kind]).name for kind in ("clip", "picture")}
    (folder / f"{alarm['id']}.json").write_text(json.dumps(alarm | names, indent=1))
    return alarm | {kind: name and str(folder.absolute() / name) for kind, name in names.items()}


def _absent(store: Store) -> dict[int, float]:
    """When each daemon that has gone was last seen."""
    long_ago = time.time() - 3 * SEEN_EVERY_S
    return {s.id: s.seen for s in store.read(Seat) if s.stopped or s.seen < long_ago}


def _within[T: (Alarm, Spell)](store: Store, kind: type[T], filters: Filters) -> list[T]:
    """What a daemon left open when it was killed ends there."""
    clauses, absent = "WHERE IFNULL(ended, 9e99) >= ? ORDER BY began", _absent(store)
    found = [
        replace(each, ended=max(absent[each.seat], each.began))
        if each.ended is None and each.seat in absent
        else each
        for each in store.read(kind, clauses, filters.since or 0)
    ]
    return [each for each in found if filters.spans(each.began, each.ended)]
