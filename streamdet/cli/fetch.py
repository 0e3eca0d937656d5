"""`streamdet fetch`."""

from pathlib import Path

import click

from streamdet.errors import StreamdetError

_DWELL_BYTES = 15_732_284


@click.command(short_help="Download the IPIX dwells that hold a target.")
@click.argument("dwells", nargs=-1, metavar="[NUMBER|benchmark|all]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the files.  [default: streamdet/ipix in the user's cache]",
)
@click.option(
    "--mirror",
    metavar="URL",
    envvar="STREAMDET_MIRROR",
    show_envvar=True,
    help="A web folder that holds the files.  [default: McMaster's]",
)
def command(dwells: tuple[str, ...], out: Path | None, mirror: str | None) -> None:
    """Download IPIX dwells that hold a target, and print their paths.

    `benchmark` is the usual ten. With no argument, this lists the dwells and downloads nothing.
    """
    from streamdet.cli._progress import progress
    from streamdet.recordings.download import CREDIT, MCMASTER_URL, cache_folder, fetch_dwell
    from streamdet.recordings.dwells import DWELLS

    folder, numbers = out or cache_folder(), _numbers(dwells)
    if not numbers:
        _list(folder)
        return
    click.echo(CREDIT, err=True)
    for number in numbers:
        with progress(f"dwell #{number}", _DWELL_BYTES) as advance:
            path = fetch_dwell(DWELLS[number], folder, mirror or MCMASTER_URL, advance)
        click.echo(path)


def _numbers(words: tuple[str, ...]) -> list[int]:
    from streamdet.recordings.dwells import BENCHMARK, DWELLS

    known = {"benchmark": BENCHMARK, "all": tuple(DWELLS), **{str(n): (n,) for n in DWELLS}}
    numbers: list[int] = []
    for word in " ".join(words).lower().replace(",", " ").replace("#", " ").split():
        if word not in known:
            raise StreamdetError(
                f"no target dwell is called {word!r}: choose from {', '.join(known)}"
            )
        numbers += known[word]
    return list(dict.fromkeys(numbers))


def _list(folder: Path) -> None:
    from streamdet.recordings.dwells import BENCHMARK, DWELLS

    click.echo(f"{'#':>3}  {'name':<26}  target  spill  benchmark  downloaded")
    for dwell in DWELLS.values():
        span = "{}-{}".format(*dwell.span)
        usual = "yes" * (dwell.number in BENCHMARK)
        held = "yes" * (folder / f"{dwell.name}.cdf").exists()
        place = f"{dwell.number:>3}  {dwell.name:<26}  {dwell.primary:>6}  {span:>5}"
        click.echo(f"{place}  {usual:<9}  {held}".rstrip())
    click.echo(
        f"\nFolder: {folder}\nTo download: streamdet fetch 17 54, or streamdet fetch benchmark"
    )
