"""`streamdet train`: a model bundle from a user's own recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._cluster import cluster_option, mapper
from streamdet.cli._labels import effort_option, labelled_files, out_option, seed_option
from streamdet.cli._options import pol_option
from streamdet.cli._sizes import OPTIONS, size_options
from streamdet.training.sizes import Sizing

if TYPE_CHECKING:
    from streamdet.training.labelling import Labelled


@click.command("train")
@out_option
@click.option(
    "--recipe",
    type=click.Choice(["default", "cascade", "graph", "cfar"]),
    default="default",
    show_default=True,
)
@click.option("--afresh", is_flag=True, help="Do not start default from the shipped weights.")
@click.option(
    "--observation",
    default=0.512,
    show_default=True,
    metavar="SECONDS",
    help="The window to train at: 0.512, 1.024, 2.048 or 4.096 in the paper.",
)
@pol_option
@click.option(
    "--simulated",
    default=0,
    type=click.IntRange(0, 10_000),
    metavar="N",
    help="Add N random simulated seas of 20 s, with targets.",
)
@click.option("--paper", is_flag=True, help="cascade or graph at its paper's sizes, by --effort.")
@size_options
@seed_option
@effort_option
@cluster_option
@labelled_files
def command(
    files: list[Labelled],
    out: Path,
    recipe: str,
    afresh: bool,
    observation: float,
    pol: tuple[str, ...] | None,
    simulated: int,
    paper: bool,
    sizes: dict[str, Any],
    seed: int,
    effort: float,
    cluster: str | None,
) -> None:
    """Train a model on your own recordings.

    IPIX dwells and simulated files carry their labels. For others give --target-cell, or
    --clutter-only to have simulated targets added. Use the result with --model FOLDER.
    """
    from streamdet.scorers.bundle import load_bundle
    from streamdet.training.labelling import training_scenes
    from streamdet.training.scenes import simulated_scenes
    from streamdet.training.train import train

    unused = [name for name in sizes if name not in OPTIONS.get(recipe, ())]
    if unused := unused + ["paper"] * (paper and recipe not in OPTIONS):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} is not for --recipe {recipe}")
    scenes, held_out = training_scenes(files, seed=seed, effort=effort)
    layouts = list(dict.fromkeys(scene.layout for scene in scenes))
    scenes += simulated_scenes(simulated, seed=seed, layouts=layouts)
    if pol:
        scenes, held_out = ([scene.with_pols(pol) for scene in part] for part in (scenes, held_out))
    with mapper(cluster) as spread:
        train(
            recipe,
            scenes,
            out,
            start=load_bundle(recipe) if recipe == "default" and not afresh else None,
            held_out=held_out,
            observation_s=observation,
            seed=seed,
            effort=effort,
            sizing=Sizing.of(effort, paper, **sizes) if recipe in OPTIONS else None,
            map=spread,
        )
    click.echo(out)
