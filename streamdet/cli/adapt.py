"""`streamdet adapt`: a model tuned to the sea in a user's own recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._files import each_file, file_options, files_argument, to_learn_from
from streamdet.cli._labels import effort_option, out_option, seed_option

if TYPE_CHECKING:
    from streamdet.training.adapt import Adaptation


@click.command()
@files_argument
@out_option
@click.option(
    "--model", default="default", show_default=True, metavar="NAME|PATH", help="What to start from."
)
@seed_option
@effort_option
@file_options
def command(
    files: tuple[Path, ...], hints: dict[str, Any], out: Path, model: str, seed: int, effort: float
) -> None:
    """Tune the model to your sea, with no labels.

    Whatever is tracked in the recordings is left out, and simulated targets are added. The bundle
    is written only if it misses less on time that was kept back. Use it with --model FOLDER.
    """
    from streamdet.scorers.bundle import load_bundle
    from streamdet.training.adapt import adapt

    recordings = each_file(files, hints, lambda path: to_learn_from(path, hints))
    result = adapt(recordings, load_bundle(model), out, seed=seed, effort=effort)
    click.echo(_report(result))
    if not result.better:
        raise click.ClickException(f"the tuned model is no better than {model}: nothing is written")
    click.echo(out)


def _report(result: Adaptation) -> str:
    from streamdet.training.adapt import RATES

    lines = [
        f"Fitted {result.fitted_s:,.0f} cell-seconds of sea, "
        f"kept back {result.kept_back_s:,.0f} and left out {result.tracks} track(s).",
        f"{'Misses of simulated targets':<28}{'rate':>7}{'before':>8}{'after':>8}{'change':>8}",
    ]
    for name, misses in (
        ("Your sea, kept back", result.misses),
        ("Simulated seas", result.misses_elsewhere),
    ):
        for rate, (before, after) in zip(RATES, misses.T, strict=True):
            change = (after - before) / max(before, 1e-9)
            lines.append(f"{name:<28}{rate:>7g}{before:>8.3f}{after:>8.3f}{change:>+8.0%}")
    return "\n".join(lines)
