"""Turns confirmed tracks into alarms, and sees that each is stored and told of."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import structlog
from msgspec.structs import replace

from streamdet.alarms.clip import Clip
from streamdet.alarms.courier import Courier
from streamdet.alarms.destinations import Destination
from streamdet.alarms.journal import Journal
from streamdet.alarms.media import Media
from streamdet.alarms.records import Alarm, Letter, Point, new_id, summary
from streamdet.alarms.room import Room
from streamdet.alarms.spells import Spells
from streamdet.alarms.store import Store, default_folder
from streamdet.errors import StreamdetError
from streamdet.outputs.recent import Recent
from streamdet.states import TrackState
from streamdet.transport.messages import Status, TrackReport

MESSAGE_VERSION = 1
MOST_POINTS = 256  # of a path: then every other one goes
STORE_EVERY_S, CLOSING_S = 5.0, 0.25

log = structlog.get_logger()


class Keeper:
    """Nothing here waits for a disk or a network, once it is made.

    A `folder` that cannot be used is an error. The default one only leaves alarms in memory,
    since a daemon that does not start raises none.
    """

    def __init__(self, folder: Path | None, most_bytes: int, to: Sequence[Destination]) -> None:
        store = Store(folder or default_folder())
        room = Room(store, most_bytes)
        self.journal = journal = Journal(store, room)
        try:
            journal.open()
        except (StreamdetError, OSError) as error:
            if folder is not None and not store.file.exists():
                journal.close(0)
                raise StreamdetError(f"cannot keep alarms in {folder}: {error}") from None
        self.changes = 0  # of what the page's history shows
        self._couriers = [Courier(destination, journal) for destination in to]
        self._media = Media(store, room)
        self._open: dict[int, Alarm] = {}  # by track
        self._stored: dict[int, tuple[float, int]] = {}  # when, and the pulses between two points
        for alarm in journal.read(Alarm, "WHERE seat = ? AND ended IS NULL", journal.seat):
            self._keep(replace(alarm, ended=alarm.updated), "ended")
        self._spells = Spells(journal, self._tell, time.time())

    @property
    def open_alarms(self) -> list[Alarm]:
        return list(self._open.values())

    def take_track(self, track: TrackReport, recent: Recent, doppler_sign: int) -> None:
        now, old, ended = time.time(), self._open.get(track.id), track.state is TrackState.ENDED
        if old is None and not (track.alarm and not ended):
            return
        alarm = old or Alarm(
            id=new_id(now), began=now, updated=now, seat=self.journal.seat, track=track.id
        )
        stored, step = self._stored.get(track.id, (now, 0))
        path, step = _extended(alarm.path, _point(track, now), step)
        strengths = [db for db in (alarm.strength_db, track.strength_db) if db is not None]
        self._open[track.id] = alarm = replace(
            alarm,
            ended=now if ended else None,
            updated=now,
            guard_zones=tuple(dict.fromkeys([*alarm.guard_zones, *track.guard_zones])),
            strength_db=max(strengths, default=None),
            length_m=track.length_m,
            course_deg=track.course_deg,
            speed_mps=track.speed_mps,
            path=path,
        )
        self._media.update(alarm)
        if due := old is None or ended or now - stored >= STORE_EVERY_S:
            self._keep(alarm, "began" if old is None else "ended" if ended else None)
        self._stored[track.id] = now if due else stored, step
        if old is None:
            self._media.recent = recent
            self._media.begin(Clip(alarm, track, recent, doppler_sign))
        if ended:
            del self._open[track.id], self._stored[track.id]

    def take_status(self, status: Status, recent: Recent | None) -> None:
        self._media.recent = recent if status.state.fed else None
        self.changes += self._spells.take(status)

    @property
    def lost(self) -> int:
        """Records, messages, clips and pictures."""
        return self.journal.dropped + self._media.dropped + sum(c.dropped for c in self._couriers)

    def remarks(self) -> list[str]:
        trouble = self.journal.trouble
        return [f"Alarms are not being stored: {trouble}."] * bool(trouble) + [
            f"Messages wait for {each.destination.name}: {each.trouble}."
            for each in self._couriers
            if each.trouble
        ]

    def close(self) -> None:
        self._spells.close(time.time())
        deadline_s = time.monotonic() + CLOSING_S
        self._media.close(CLOSING_S)
        for courier in self._couriers:
            courier.close(max(deadline_s - time.monotonic(), 0))
        self.journal.close(CLOSING_S)

    def _keep(self, alarm: Alarm, event: str | None) -> None:
        self.journal.put(alarm)
        if event is not None:
            log.info(f"alarm {event}", id=alarm.id, track=alarm.track, cell=alarm.path[-1].cell)
            self.changes += 1
            if self._couriers:
                self._tell(event, summary(alarm))

    def _tell(self, event: str, facts: dict[str, Any]) -> None:
        now, topic = time.time(), "alarm" if event in ("began", "ended") else "radar"
        head = {"version": MESSAGE_VERSION, "event": event, "event_id": new_id(now), "time": now}
        body = msgspec.json.encode(head | facts).decode()
        for courier in self._couriers:
            key = courier.destination.key
            self.journal.put(letter := Letter(f"{head['event_id']}-{key}", now, key, topic, body))
            courier.post(letter)


def _point(track: TrackReport, now: float) -> Point:
    return Point(track.time or now, *(getattr(track, name) for name in Point.__struct_fields__[1:]))


def _extended(path: tuple[Point, ...], point: Point, step: int) -> tuple[tuple[Point, ...], int]:
    """The path with its newest point, and the pulses that the others are at least apart."""
    if len(path) > 1 and path[-1].end_pulse - path[-2].end_pulse < step:
        path = path[:-1]
    if len(path) >= MOST_POINTS:
        path = path[::2]
        step = (path[-1].end_pulse - path[0].end_pulse) // len(path)
    return (*path, point), step
