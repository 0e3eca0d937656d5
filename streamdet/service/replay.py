"""Recordings as a radar's feed."""

import threading
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import structlog

from streamdet.service.notify import Notifier
from streamdet.transport.sender import FeedSender, Pace

if TYPE_CHECKING:
    from streamdet.recordings import Recording

log = structlog.get_logger()


def replay(
    recordings: Sequence[Recording],
    sender: FeedSender,
    stop: threading.Event,
    *,
    speed: float = 1.0,
    loop: bool = False,
    advance: Callable[[int], None] = lambda pulses: None,
) -> None:
    """Waits for a subscriber, then sends each recording as a new stream, until `stop` is set."""
    notifier, pace = Notifier(), Pace(speed, stop)
    notifier.send("READY=1")
    if not sender.wait_for_subscriber(0.5):
        log.info("waiting for a daemon to connect", feed=sender.endpoint)
    while not (sender.wait_for_subscriber(0.2) or stop.is_set()):
        notifier.alive()
    for recording in cycle(recordings) if loop else recordings:
        if stop.is_set():
            break
        log.info("replaying", name=recording.name, seconds=round(recording.seconds, 1))
        sender.new_stream()
        for block in pace(recording.blocks()):
            sender.send_block(block)
            advance(len(block.samples))
            notifier.alive()
    notifier.send("STOPPING=1")
