"""The options and the opener of every command that takes recordings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._options import bundle_of, geometry_options, given, split_polarizations
from streamdet.cli._service import flags
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.recordings import Recording

_passed_over: list[str] = []

files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)

_HINTS = (
    *("prf", "spacing", "carrier", "first_range", "azimuth", "beamwidth", "latitude", "longitude"),
    *("waveform", "bandwidth", "chirp_time", "sample_rate"),
    *("variable", "axes", "channels", "like_adc", "frame_rate", "sample_type", "cells"),
)
_hint_options = bundle_of(
    geometry_options,
    flags("first-range", "azimuth", "beamwidth", "latitude", "longitude"),
    click.option("--variable", metavar="NAME", help="Which array of a .mat, .npz or .zip to read."),
    click.option("--axes", metavar="pulse,pol,cell", help="An array's axes, where it is unclear."),
    click.option(
        "--frame-rate", type=float, metavar="HZ", help="Of an array's frames, if they pause."
    ),
    click.option(
        "--sample-type",
        metavar="TYPE",
        help="Of bare samples: complex64, int16, int8, uint8, float32 or real-int16.",
    ),
    click.option(
        "--cells", type=int, metavar="N", help="Of bare samples, or for profile to simulate."
    ),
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
    def gathered(*args: Any, **options: Any) -> None:
        _passed_over.clear()
        hints = given(**{name: options.pop(name) for name in _HINTS})
        command(*args, hints=hints, **options)
        fail_if_passed_over()

    return _hint_options(gathered)


def open_files(paths: Iterable[Path], hints: dict[str, Any]) -> list[tuple[Path, Recording]]:
    """Opens them all before any work starts."""
    from streamdet.recordings.opening import open_recording

    return each_file(paths, hints, lambda path: (path, open_recording(path, **hints)))


def to_learn_from(path: Path, hints: dict[str, Any]) -> Recording:
    """A recording with one geometry throughout."""
    from streamdet.recordings.opening import open_recording

    if (recording := open_recording(path, **hints)).retuned:
        raise StreamdetError(f"{path}: its carrier changes: save each part as a file of its own")
    return recording


def each_file[T](
    paths: Iterable[Path], hints: dict[str, Any], work: Callable[[Path], T]
) -> list[T]:
    """A folder stands for the recordings in it, of which a bad one is named and passed over."""
    from streamdet.recordings.opening import find_recordings

    results = []
    for path in paths:
        for found in find_recordings([path], bare="sample_type" in hints):
            with passing_over(found != path):
                results.append(work(found))
    if not results:
        fail_if_passed_over()
    return results


@contextmanager
def passing_over(allowed: bool) -> Iterator[None]:
    """If allowed, an error is printed, and fails the command only at its end."""
    try:
        yield
    except StreamdetError as error:
        if not allowed:
            raise
        _passed_over.append(str(error))
        click.echo(f"Passed over {error}", err=True)


def fail_if_passed_over() -> None:
    if _passed_over:
        raise StreamdetError(f"{len(_passed_over)} file(s) could not be used, as named above")
