"""`streamdet demo`."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._options import detector_options, given
from streamdet.cli._service import (
    flags,
    message_options,
    print_message,
    seconds_option,
    speed_option,
)

if TYPE_CHECKING:
    from streamdet.service.process import Requests

_PULSES_PER_S = 1000
_SECTOR = "A simulated sector, with a small floating target and a boat that crosses it."


@click.command(short_help="Watch a simulated radar through the daemon and its page.")
@seconds_option
@speed_option
@click.option("--no-browser", is_flag=True, help="Do not open the live page.")
@click.option("--scan", is_flag=True, help="Watch a sector, with a beam that steps across it.")
@message_options
@detector_options
@flags("publish", "http", "alarms")
def command(
    seconds: float | None,
    speed: float,
    no_browser: bool,
    scan: bool,
    topics: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """A simulated radar, the daemon and its output, on free ports, until Ctrl-C.

    The readable output has at most one detection a second for each cell. --json has them all.
    """
    from streamdet.service.process import supervise

    def show(requests: Requests) -> None:
        from streamdet.logs import configure_logs
        from streamdet.service.demo import TARGET_CELL, demo

        configure_logs(level="warning", service=True)
        scene = f"A simulated sea, with a small floating target in cell {TARGET_CELL}."
        with demo(given(**options), requests, seconds, speed, scan) as running:
            click.echo(
                f"{_SECTOR if scan else scene}\n"
                f"Live page: {running.page_url}\n"
                f"Messages:  streamdet subscribe --publish {running.publish}\n"
                "The first run compiles kernels before it starts. Ctrl-C stops.",
                err=True,
            )
            if running.page_url and not no_browser:
                _open_page(running.page_url)
            for message in running.messages if as_json else _thinned(running.messages):
                if not topics or message["type"] in topics:
                    print_message(message, as_json)

    supervise(show)


def _open_page(url: str) -> None:
    import webbrowser

    from streamdet.service.process import in_background

    # With no desktop, a text browser would take over the terminal.
    if sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        in_background(lambda: webbrowser.open(url))


def _thinned(messages: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Leaves out a status that repeats the state, and a cell's further detections in a second."""
    state = None
    shown: dict[int, int] = {}
    for message in messages:
        if message["type"] == "status":
            if message["state"] == state:
                continue
            state = message["state"]
        elif message["type"] == "detection":
            second = message["end_pulse"] // _PULSES_PER_S
            if shown.get(message["cell"]) == second:
                continue
            shown[message["cell"]] = second
        yield message
