"""The options and the opener of every command that takes recordings."""

from collections.abc import Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._options import bundle_of, geometry_options, given, split_polarizations

if TYPE_CHECKING:
    from streamdet.recordings import Recording

files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)

_HINTS = ("prf", "spacing", "carrier", "first_range", "variable", "axes", "channels", "like_adc")
_hint_options = bundle_of(
    geometry_options,
    click.option("--first-range", type=float, metavar="METRES", help="Range of cell 1, likewise."),
    click.option("--variable", metavar="NAME", help="Which array of a .mat, .npz or .zip to read."),
    click.option("--axes", metavar="pulse,pol,cell", help="An array's axes, where it is unclear."),
    click.option(
        "--channels",
        callback=split_polarizations,
        metavar="HH,VV",
        help="The polarizations that an array holds, in order.",
    ),
    click.option(
        "--like-adc",
        type=click.Choice([0, 2]),
        help="IPIX: first ADC channel of the like receiver.  [default: the file's, or 2]",
    ),
)


def file_options(command: Any) -> Any:
    """Adds the options that describe a file. The command gets them as one dict, `hints`."""

    @wraps(command)
    def gathered(*args: Any, **options: Any) -> Any:
        hints = given(**{name: options.pop(name) for name in _HINTS})
        return command(*args, hints=hints, **options)

    return _hint_options(gathered)


def open_files(paths: Iterable[Path], hints: dict[str, Any]) -> "list[Recording]":
    """Opens them all before any work starts. A folder stands for the recordings in it."""
    from streamdet.recordings.opening import find_recordings, open_recording

    return [open_recording(path, **hints) for path in find_recordings(paths)]
