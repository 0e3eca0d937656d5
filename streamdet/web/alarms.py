"""The page's history of alarms, their files, and an operator's word on them."""

import io
import math
import tarfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from streamdet.alarms.keeper import Keeper
from streamdet.alarms.records import Alarm, Review, Spell, Verdict
from streamdet.web.server import Reply, Route

PAGE = 30  # alarms, and as many spells
_NO_ALARM = Reply("There is no such alarm, or it has been dropped.\n", code=404)


class _Change(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    verdict: Verdict | UnsetType | None = UNSET


class AlarmRoutes:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._journal, self._store = keeper, keeper.journal, keeper.journal.store
        self._reviews = 0
        self.routes = {
            "/alarms": Route(self._history),
            "/alarms/picture": Route(self._picture),
            "/alarms/clip": Route(self._clip),
            "/alarms/review": Route(self._review, writes=True),
        }

    def state(self) -> dict[str, Any]:
        """A number that changes whenever the history does."""
        return {"version": self._keeper.changes + self._reviews}

    def _history(self, query: Mapping[str, str]) -> Reply:
        """The newest page before a time. The first also has every alarm that is open."""
        before = float(query.get("before", math.inf))
        newest = f"WHERE began < ? ORDER BY began DESC LIMIT {PAGE + 1}"
        found: list[Alarm | Spell] = [
            *self._journal.read(Alarm, newest, before),
            *self._journal.read(Spell, newest, before),
        ]
        found = sorted((each for each in found if each.began < before), key=lambda e: -e.began)
        alarms = {each.id: each for each in found[:PAGE] if isinstance(each, Alarm)}
        alarms |= {each.id: each for each in self._keeper.open_alarms if each.began < before}
        among = f"WHERE id IN ({', '.join('?' * len(alarms))})"
        reviews = {each.id: each for each in self._journal.read(Review, among, *alarms)}
        answer = {
            "alarms": [self._described(each, reviews.get(id)) for id, each in alarms.items()],
            "spells": [each for each in found[:PAGE] if isinstance(each, Spell)],
            "before": found[PAGE - 1].began if len(found) > PAGE else None,
        }
        return Reply(msgspec.json.encode(answer), "application/json")

    def _described(self, alarm: Alarm, review: Review | None) -> dict[str, Any]:
        """In place of paths: whether there is a clip, and when the picture was drawn."""
        facts, drawn = self._store.described(alarm, review), None
        with suppress(OSError):
            drawn = self._store.picture(alarm.id).stat().st_mtime
        return facts | {"clip": facts["clip"] is not None, "picture": drawn}

    def _alarm(self, id: str) -> Alarm | None:
        """Only a stored id ever names a file."""
        return next((a for a in self._journal.read(Alarm, "WHERE id = ?", id) if a.id == id), None)

    def _picture(self, query: Mapping[str, str]) -> Reply:
        alarm = self._alarm(query.get("id", ""))
        try:
            return (
                Reply(self._store.picture(alarm.id).read_bytes(), "image/png")
                if alarm
                else _NO_ALARM
            )
        except FileNotFoundError:
            return _NO_ALARM

    def _clip(self, query: Mapping[str, str]) -> Reply:
        """As a SigMF archive."""
        if (alarm := self._alarm(query.get("id", ""))) is None:
            return _NO_ALARM
        if not (files := self._store.clip_files(alarm.id)):
            return _NO_ALARM
        with tarfile.open(fileobj=(body := io.BytesIO()), mode="w") as archive:
            for file in files:
                member, content = tarfile.TarInfo(f"{alarm.id}/{file.name}"), file.read_bytes()
                member.size, member.mtime = len(content), int(alarm.began)
                archive.addfile(member, io.BytesIO(content))
        return Reply(body.getvalue(), "application/x-tar", save_as=f"{alarm.id}.sigmf")

    def _review(self, query: Mapping[str, str]) -> Reply:
        """Any word on an alarm acknowledges it."""
        change = msgspec.json.decode(query["body"], type=_Change)
        if self._alarm(change.id) is None:
            return _NO_ALARM
        stored = self._journal.read(Review, "WHERE id = ?", change.id)
        review = next((each for each in stored if each.id == change.id), Review(change.id))
        verdict = review.verdict if change.verdict is UNSET else change.verdict
        review = replace(review, acknowledged=review.acknowledged or time.time(), verdict=verdict)
        self._journal.put(review)
        self._reviews += 1
        return Reply(msgspec.json.encode(review), "application/json")
