"""`streamdet record`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._options import geometry_options, given
from streamdet.cli._service import feed_flags, flags, seconds_option

if TYPE_CHECKING:
    from streamdet.service.process import Requests


@click.command(short_help="Save a feed as SigMF.")
@click.argument("out", type=click.Path(path_type=Path))
@flags("config", "feed")
@seconds_option
@geometry_options
@feed_flags
def command(out: Path, config: Path | None, seconds: float | None, **options: Any) -> None:
    """Save a feed as SigMF, gaps included, until Ctrl-C or for --seconds of pulses.

    Each new stream goes to a recording of its own: OUT, then OUT-2 and so on.
    """
    from streamdet.service.process import supervise

    def save(requests: Requests) -> None:
        from streamdet.logs import configure_logs
        from streamdet.service.recorder import record
        from streamdet.service.settings_file import load_settings

        configure_logs(service=True)
        settings = load_settings(config, given(**options))
        for path in record(settings, out, requests.stop, seconds or math.inf):
            click.echo(path)

    supervise(save)
