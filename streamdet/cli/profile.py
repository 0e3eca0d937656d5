"""`streamdet profile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._files import file_options, open_files
from streamdet.cli._options import detector_options, given
from streamdet.cli._service import flags
from streamdet.errors import StreamdetError
from streamdet.transport.endpoints import DEFAULT_PUBLISH

if TYPE_CHECKING:
    from streamdet.recordings import Recording
    from streamdet.service.profiling import Profile


@click.command(short_help="Find whether this machine keeps up with a radar.")
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@detector_options
@click.option("--seconds", type=float, default=20, metavar="N", help="Time it for.  [default: 20]")
@click.option("--speed", type=float, metavar="X", help="Feed at times real time.  [default: 1]")
@click.option(
    "--attach",
    is_flag=False,
    flag_value=DEFAULT_PUBLISH,
    metavar="[ENDPOINT]",
    help=f"Time a running daemon instead.  [default: {DEFAULT_PUBLISH}]",
)
@flags("key", "publish-key")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON map, not the table.")
@click.option("--plot", type=click.Path(path_type=Path), metavar="OUT.png", help="Draw the times.")
@file_options
def command(as_json: bool, plot: Path | None, **options: Any) -> None:
    """Will this machine keep up? Time the real daemon, stage by stage.

    The daemon is fed FILE, or a simulated radar of --cells, --pol and --prf (by default 14 cells
    and four polarizations at 1000 Hz).
    """
    import json

    from rich.console import Console

    from streamdet.cli._results import prepare_output
    from streamdet.recordings.drafts import replacing
    from streamdet.service.profiling.report import report

    if plot:
        prepare_output(plot, "--plot")
    profile = _measure(**given(**options))
    if as_json:
        click.echo(json.dumps(profile.summary()))
    else:
        Console().print(report(profile))
    if plot:
        from streamdet.service.profiling.picture import save_picture

        with replacing(plot) as draft:
            save_picture(profile, draft)


def _measure(
    seconds: float, hints: dict[str, Any], attach: str | None = None, **options: Any
) -> Profile:
    from streamdet.cli._progress import progress
    from streamdet.service.profiling import profile_attached, profile_daemon

    keys = given(key=options.pop("key", None), publish_key=options.pop("publish_key", None))
    if attach is None:
        _refuse(keys, "is for --attach")
        file, cells = (
            options.pop("file", None),
            None if "sample_type" in hints else hints.pop("cells", None),
        )
        recording = _radar(file, cells, options.get("pol"), hints)
        with progress("Timing", seconds) as advance:
            return profile_daemon(recording, seconds, progress=advance, **options)
    _refuse({**options, **hints}, "cannot go with --attach: that daemon has its own settings")
    with progress("Timing", seconds) as advance:
        return profile_attached(attach, seconds, advance, **keys)


def _radar(
    file: Path | None, cells: int | None, pols: tuple[str, ...] | None, hints: dict[str, Any]
) -> Recording:
    from streamdet.pulses import ASSUMED_CARRIER_HZ, ASSUMED_SPACING_M, POLARIZATIONS, Layout
    from streamdet.service.profiling import simulated_radar

    if file is not None:
        _refuse(given(cells=cells), "is for a simulated radar, not for a file")
        return open_files([file], hints)[0][1]
    hints = dict(hints)
    layout = Layout(
        hints.pop("prf", 1000.0),
        14 if cells is None else cells,
        pols or POLARIZATIONS,
        hints.pop("first_range", 2574.0),
        hints.pop("spacing", ASSUMED_SPACING_M),
        hints.pop("carrier", ASSUMED_CARRIER_HZ),
    )
    _refuse(hints, "describes a file, and none is given")
    return simulated_radar(layout)


def _refuse(options: dict[str, Any], why: str) -> None:
    for name in options:
        raise StreamdetError(f"{'FILE' if name == 'file' else '--' + name.replace('_', '-')} {why}")
