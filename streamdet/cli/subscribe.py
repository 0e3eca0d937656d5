"""`streamdet subscribe`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamdet.cli._options import given
from streamdet.cli._service import flags, message_options, print_message, seconds_option

if TYPE_CHECKING:
    from streamdet.service.process import Requests


@click.command()
@flags("publish")
@message_options
@seconds_option
@flags("key", "publish-key")
def command(
    publish: str | None,
    topics: tuple[str, ...],
    as_json: bool,
    seconds: float | None,
    key: Path | None,
    publish_key: Path | None,
) -> None:
    """Print a daemon's detections, tracks and status."""
    from streamdet.service.process import supervise

    options = given(endpoint=publish, topics=topics or None, key=key, publish_key=publish_key)

    def follow(requests: Requests) -> None:
        from streamdet.transport.subscriber import Subscriber

        end_s = time.monotonic() + (seconds or float("inf"))
        with Subscriber(**options) as subscriber:
            while not requests.stop.is_set() and time.monotonic() < end_s:
                if message := subscriber.receive(0.2):
                    print_message(message, as_json)

    supervise(follow)
