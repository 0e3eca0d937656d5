"""A feed saved as SigMF."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, groupby
from pathlib import Path

import structlog

from streamdet.recordings.sigmf_writer import SigmfWriter
from streamdet.service.settings import Settings
from streamdet.transport.arrival import Arrival
from streamdet.transport.feed import Feed
from streamdet.transport.messages import Counters

log = structlog.get_logger()

_STALE_S = 2.0


def record(
    settings: Settings, out: Path, stop: threading.Event, seconds: float = math.inf
) -> Iterator[Path]:
    """Saves each stream, gaps included, and yields each recording's path when it is complete.

    The first is `out`, and later ones are numbered: out-2, out-3.
    """
    counters = Counters()
    writer = SigmfWriter(out)  # now, so that a bad path is refused before any wait
    later_paths = _numbered(writer.path)
    with closing(writer), closing(Feed(settings.feed_source(), counters)) as feed:
        feed.connect()
        log.info("recording", feed=settings.feed, to=str(writer.path))
        for _, arrivals in groupby(_arrivals(feed, stop, seconds), lambda arrival: arrival.epoch):
            if writer.pulses:
                writer = SigmfWriter(next(later_paths))
            with writer:
                for arrival in arrivals:
                    writer.write(arrival.block)
            yield writer.path
    log.info("recorded", pulses=counters.pulses_received, missed=counters.pulses_missed)


def _numbered(first: Path) -> Iterator[Path]:
    paths = (first.with_stem(f"{first.stem}-{n}") for n in count(2))
    return (path for path in paths if not path.exists())


def _arrivals(feed: Feed, stop: threading.Event, seconds: float) -> Iterator[Arrival]:
    """Until `seconds` of pulses have come, or that long has passed and the feed has stopped."""
    recorded_s, deadline_s = 0.0, math.inf
    while not stop.is_set():
        feed.maintain(_STALE_S)
        for arrival in feed.receive(0.25):
            yield arrival
            deadline_s = min(deadline_s, arrival.received_s + seconds)
            recorded_s += arrival.seconds
            if recorded_s >= seconds:
                return
        if time.monotonic() > deadline_s and feed.trouble(_STALE_S):
            break
    yield from feed.flush()
