"""The options that say where the targets are, for `train` and `evaluate`."""

from collections.abc import Sequence
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._files import each_file, file_options, to_learn_from
from streamdet.cli._options import bundle_of
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.training.labelling import Labelled

_PATH = click.Path(path_type=Path)


def _span(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    first, _dash, last = text.partition("-")
    try:
        return int(first), int(last or first)
    except ValueError:
        raise click.BadParameter("give the first and last cell, such as 6-8") from None


_label_options = bundle_of(
    click.argument("paths", metavar="FILE|FOLDER...", nargs=-1, type=_PATH),
    click.option("--target-cell", type=int, metavar="N", help="For files that do not say; from 1."),
    click.option(
        "--span",
        callback=_span,
        metavar="6-8",
        help="The cells that this target spills into.  [default: 30 m to either side]",
    ),
    click.option("--clutter-only", is_flag=True, help="Files that do not say hold no target."),
    click.option(
        "--clutter", multiple=True, type=_PATH, help="A further file or folder with no target."
    ),
)

out_option = click.option("--out", required=True, type=_PATH, help="The bundle's new folder.")
seed_option = click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**31))
effort_option = click.option(
    "--effort",
    default=1.0,
    show_default=True,
    type=click.FloatRange(0.001, 100),
    help="Scales the work of training; 0.1 gives a quick look.",
)


def labelled_files(command: Any) -> Any:
    """Adds the files and all that describes them. The command gets them as `files`."""

    @wraps(command)
    def gathered(**options: Any) -> Any:
        names = ("paths", "clutter", "hints", "target_cell", "span", "clutter_only")
        files = _label_all(**{name: options.pop(name) for name in names})
        return command(files=files, **options)

    return _label_options(file_options(gathered))


def _label_all(
    paths: Sequence[Path],
    clutter: Sequence[Path],
    hints: dict[str, Any],
    target_cell: int | None,
    span: tuple[int, int] | None,
    clutter_only: bool,
) -> list[Labelled]:
    if not paths and not clutter:
        raise click.UsageError("give at least one file or folder")
    if clutter_only and target_cell is not None:
        raise click.UsageError("give --target-cell or --clutter-only, not both")
    if span and target_cell is None:
        raise click.UsageError("--span needs --target-cell")

    from streamdet.recordings.opening import find_recordings
    from streamdet.training.labelling import label

    # A file named by --clutter may also lie in a folder that was given.
    stated = {path.resolve() for path in find_recordings(clutter, "sample_type" in hints)}
    files: dict[Path, Labelled] = {}

    def take(given: Path) -> None:
        if (path := given.resolve()) not in files:
            opener = partial(to_learn_from, path, hints)
            labelled = label(opener, target_cell, span, clutter_only or path in stated)
            if path in stated and labelled.truth.paths:
                raise StreamdetError(f"{path} is known to hold a target: give it without --clutter")
            files[path] = labelled

    each_file([*paths, *clutter], hints, take)
    return list(files.values())
