"""`streamdet replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._files import fail_if_passed_over, file_options, files_argument, open_files
from streamdet.cli._options import given
from streamdet.cli._service import flags, speed_option

if TYPE_CHECKING:
    from streamdet.service.process import Requests


@click.command()
@files_argument
@flags("feed")
@speed_option
@click.option("--loop", is_flag=True, help="Start again after the last file, until stopped.")
@file_options
@flags("key", "allowed-keys", "allow-insecure")
def command(
    files: tuple[Path, ...],
    hints: dict[str, Any],
    speed: float,
    loop: bool,
    feed: str | None,
    **access: Any,
) -> None:
    """Play recordings as a radar's feed, each as a new stream.

    The first block waits until a daemon is listening.
    """
    from streamdet.service.process import supervise

    def play(requests: Requests) -> None:
        from streamdet.cli._progress import progress
        from streamdet.service.replay import replay
        from streamdet.transport.sender import FeedSender

        recordings = [recording for _, recording in open_files(files, hints)]
        with FeedSender(**given(endpoint=feed, **access)) as sender:
            if loop:
                replay(recordings, sender, requests.stop, speed=speed, loop=True)
            else:
                with progress("replay", sum(each.pulses for each in recordings)) as advance:
                    replay(recordings, sender, requests.stop, speed=speed, advance=advance)
        fail_if_passed_over()

    supervise(play)
