"""Recordings as a radar's feed."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import structlog
from rich.console import Console
from rich.progress import Progress

from streamdet.service.sender import FeedSender, Pace

if TYPE_CHECKING:
    from streamdet.recordings import Recording

log = structlog.get_logger()


def replay(
    recordings: "Sequence[Recording]",
    sender: FeedSender,
    stop: threading.Event,
    *,
    speed: float = 1.0,
    loop: bool = False,
    progress: bool = False,
) -> None:
    """Waits for a subscriber, then sends each recording as a new stream, until `stop` is set."""
    if not sender.wait_for_subscriber(0.5):
        log.info("waiting for a daemon to connect", feed=sender.endpoint)
    while not (sender.wait_for_subscriber(0.2) or stop.is_set()):
        pass
    pace, console = Pace(speed, stop), Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not (progress and console.is_terminal)
    ) as bar:
        task = bar.add_task("Replaying")
        while not stop.is_set():
            for recording in recordings:
                bar.reset(task, total=recording.pulses)
                log.info("replaying", name=recording.name, seconds=round(recording.seconds, 1))
                sender.new_stream()
                for block in pace(recording.blocks()):
                    sender.send_block(block)
                    bar.advance(task, len(block.samples))
                if stop.is_set():
                    return
            if not loop:
                return
