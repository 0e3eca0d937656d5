"""The thread that makes clips and pictures. It fetches what it needs, so nothing waits for it."""

import errno
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from streamdet.alarms import picture
from streamdet.alarms.clip import Clip
from streamdet.alarms.records import Alarm
from streamdet.alarms.room import Room
from streamdet.alarms.store import Store
from streamdet.errors import StreamdetError
from streamdet.outputs.recent import Recent
from streamdet.recordings.drafts import replacing

GATHER_S, TIDY_S = 4.0, 60.0
NICENESS = 10  # so that on a busy core it works between the hops
MOST_CLIPS = 128  # at once
WRITING_SHARE = 0.75  # of the store's size, for the clips that are being written

log = structlog.get_logger()


class Media:
    def __init__(self, store: Store, room: Room) -> None:
        self.recent: Recent | None = None  # of the stream that is coming, if one is
        self.dropped = 0  # clips and pictures that could not be made
        self._store, self._room = store, room
        self._new: deque[Clip] = deque()
        self._clips: dict[str, Clip] = {}
        self._wake, self._closing, self._tidied_s = threading.Event(), False, -TIDY_S
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def begin(self, clip: Clip) -> None:
        if len(self._clips) >= MOST_CLIPS:
            self.dropped += 1
            return
        self._clips[clip.alarm.id] = clip
        self._new.append(clip)
        self._wake.set()

    def update(self, alarm: Alarm) -> None:
        if clip := self._clips.get(alarm.id):
            clip.alarm = alarm

    def close(self, timeout_s: float) -> None:
        self.recent, self._closing = None, True
        self._wake.set()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        begun: list[Clip] = []
        picture.rehearse()
        if sys.platform == "linux":  # elsewhere a priority is the whole process's
            with suppress(OSError):
                os.nice(NICENESS)
        while self._clips or not self._closing:
            self._wake.wait(GATHER_S)
            self._wake.clear()
            fresh = [self._new.popleft() for _ in range(len(self._new))]
            for clip in fresh:
                self._record(clip, begun)
                begun.append(clip)
            for clip in list(begun):
                if self._gather(clip, clip in fresh):
                    begun.remove(self._clips.pop(clip.alarm.id))
                    self._tidied_s = -TIDY_S
            if time.monotonic() - self._tidied_s > TIDY_S:
                self._tidy(begun)

    def _record(self, clip: Clip, begun: list[Clip]) -> None:
        coming = sum(each.bytes for each in begun if each.writer) + clip.bytes
        if coming > WRITING_SHARE * self._room.most_bytes:
            self.dropped += 1
            log.warning("an alarm has no clip: alarms-mb leaves no room for it")
            return
        with self._trying("clip"):
            clip.record_to(self._store.clip(clip.alarm.id))
        self._tidy([*begun, clip])

    def _gather(self, clip: Clip, fresh: bool) -> bool:
        """Whether it is finished."""
        done, written = not clip.belongs_to(self.recent), False
        with self._trying("clip"):
            done, written = clip.gather() or done, True
        if done or not written:
            with suppress(OSError):
                clip.stop_recording()
        if fresh or done:
            with self._trying("picture"), replacing(self._store.picture(clip.alarm.id)) as draft:
                picture.draw(clip, draft)
                self._room.note_picture(draft.stat().st_size * done)
        return done

    def _tidy(self, begun: list[Clip]) -> None:
        self._tidied_s = time.monotonic()
        with suppress(StreamdetError, OSError):  # the journal names what is wrong with the store
            writing = {each.alarm.id: each.bytes for each in begun if each.writer}
            self._room.fit(writing, sum(writing.values()))

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except (StreamdetError, OSError) as error:
            self.dropped += 1
            log.warning(f"cannot store an alarm's {what}", cause=str(error))
            if getattr(error, "errno", None) == errno.ENOSPC:
                with suppress(OSError):
                    self._room.drop_oldest_clip()
