"""When the sea was not watched, from the daemon's statuses and from its absences."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from streamdet.alarms.journal import Journal
from streamdet.alarms.records import NOT_RUNNING, Seat, Spell, new_id
from streamdet.states import State
from streamdet.transport.messages import Status

SEEN_EVERY_S = 5.0
START_S = 10.0  # once it is ready, for a feed to come, before anybody is told that there is none
STOPPED = "The daemon was not running."

Tell = Callable[[str, dict[str, Any]], None]


class Spells:
    """A change of state within a blind time begins a new spell, but is no news."""

    def __init__(self, journal: Journal, tell: Tell, now: float) -> None:
        self._journal, self._tell = journal, tell
        self._spell: Spell | None = None
        self._blind_since: float | None = None
        self._quiet_until = now + START_S
        seat = journal.seat
        self._seat = next(iter(journal.read(Seat, "WHERE id = ?", seat)), Seat(seat, now))
        if (seen := self._seat.seen) < now:
            left_open = journal.read(Spell, "WHERE seat = ? AND ended IS NULL", seat)
            journal.put(*(replace(each, ended=max(seen, each.began)) for each in left_open))
            self._begin(seen, NOT_RUNNING, STOPPED)
            self._blind_since = seen
        self._note_seat(now)

    def take(self, status: Status) -> bool:
        """Whether a spell began or ended."""
        now, state, before = status.time, status.state, self._spell
        if state == State.STARTING:
            self._quiet_until = now + START_S
        if status.healthy and state != State.WARMING_UP:
            self._end(now)
            if self._seat.told_blind:
                self._news("recovered", status.state, status.detail, now)
            self._blind_since, self._quiet_until = None, 0.0
        elif self._spell is not None or not status.healthy:
            if self._spell is None or self._spell.state != state:
                stale = self._spell is None and state == State.STALE_FEED
                self._begin(now - (status.feed_age_s or 0) * stale, state, status.detail)
            if not (status.healthy or self._seat.told_blind) and now >= self._quiet_until:
                self._news("blind", state, status.detail, now)
        if now - self._seat.seen >= SEEN_EVERY_S:
            self._note_seat(now)
        return self._spell is not before

    def close(self, now: float) -> None:
        self._end(now)
        if not self._seat.told_blind:
            self._blind_since = self._blind_since or now
            self._news("blind", NOT_RUNNING, "The daemon has been stopped.", now)
        self._note_seat(now, stopped=True)

    def _begin(self, now: float, state: str, detail: str) -> None:
        self._end(now)
        seat, self._blind_since = self._journal.seat, self._blind_since or now
        self._spell = Spell(id=new_id(now), began=now, seat=seat, state=str(state), detail=detail)
        self._journal.put(self._spell)

    def _end(self, now: float) -> None:
        if self._spell is not None:
            self._journal.put(replace(self._spell, ended=now))
        self._spell = None

    def _news(self, event: str, state: str, detail: str, now: float) -> None:
        self._seat = replace(self._seat, told_blind=event == "blind")
        self._tell(event, {"state": state, "detail": detail, "since": self._blind_since})
        self._note_seat(now)

    def _note_seat(self, now: float, stopped: bool = False) -> None:
        self._seat = replace(self._seat, seen=now, stopped=stopped)
        self._journal.put(self._seat)
