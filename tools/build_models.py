"""Rebuilds a shipped model from the seeded corpus: python -m tools.build_models NAME."""

import shutil
import tempfile
from pathlib import Path

import click

from streamdet.errors import StreamdetError
from streamdet.logs import configure_logs
from streamdet.scorers.bundle import KINDS, SHIPPED
from streamdet.training.train import train
from tools.corpus import (
    LAYOUTS,
    WIDE_LAYOUTS,
    calibration_corpus,
    corpus,
    hard_scenes,
    record_names,
)

SCENES = {"default": 900, "cascade": 200, "graph": 500, "cfar": 2}


@click.command()
@click.argument("name", type=click.Choice(KINDS))
@click.option("--out", type=Path, help="A new folder to write, in place of models/NAME.")
@click.option("--scenes", type=click.IntRange(2), help="How many scenes to train on.")
@click.option("--seconds", default=20.0, show_default=True, help="The length of each.")
@click.option("--held-out", default=48, show_default=True, help="Scenes to calibrate on.")
@click.option("--effort", default=1.0, show_default=True, help="Scales the work of fitting.")
@click.option("--seed", default=0, show_default=True)
@click.option("--leave-out", multiple=True, metavar="RECORD", help="A measured record to omit.")
@click.option("--with-40", is_flag=True, help="Use dwell #40's clutter too.")
def main(name, out, scenes, seconds, held_out, effort, seed, leave_out, with_40):
    """Rebuild a shipped model. STREAMDET_TEST_DATA names the folder of measured cells."""
    configure_logs()
    choice = {"seed": seed, "leave_out": leave_out, "with_40": with_40}
    count, wide = scenes or SCENES[name], name == "default"
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, name)
        try:
            train(
                name,
                corpus(count, seconds=seconds, layouts=WIDE_LAYOUTS if wide else LAYOUTS, **choice)
                + hard_scenes(wide * count // 6, seed=seed, seconds=seconds),
                out or staged,
                held_out=calibration_corpus(held_out, **choice),
                seed=seed,
                effort=effort,
                notes={"measured_records": record_names(leave_out, with_40)},
            )
        except StreamdetError as error:
            raise click.ClickException(str(error)) from None
        if out is None:
            shutil.rmtree(SHIPPED / name, ignore_errors=True)
            shutil.move(staged, SHIPPED / name)
    click.echo(out or SHIPPED / name)


if __name__ == "__main__":
    main()
