"""Measures speed, and prints Markdown tables: python -m tools.benchmark [SECTION...]."""

import os
import platform
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from streamdet.errors import StreamdetError
from streamdet.logs import configure_logs
from streamdet.scorers.bundle import KINDS
from tools.benchmark import commands, daemon, kernels, scaling, wide
from tools.benchmark.bench import Bench, pinned

SECTIONS = {
    "daemon": daemon.speed,
    "wide": wide.radars,
    "chirps": wide.chirps,
    "idle": daemon.idle,
    "windows": scaling.windows,
    "cells": scaling.cells,
    "rates": scaling.rates,
    "threads": scaling.threads,
    "kernels": kernels.shares,
    "commands": commands.times,
    "wide-commands": commands.wide,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(KINDS),
    help="Repeat it for more.  [default: all; cascade and default for cells and threads]",
)
@click.option(
    "--yardstick",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python script that prints its milliseconds a hop. It runs just before each daemon.",
)
@click.option(
    "--seconds",
    type=click.IntRange(1, 3600),
    default=7,
    show_default=True,
    help="How long to time each daemon. p99.9 needs 64 or more.",
)
def main(sections, models, yardstick, seconds):
    """Run the sections (by default all) on one pinned core. Linux only; use a quiet machine."""
    configure_logs(level="warning")
    bench = Bench(sorted(os.sched_getaffinity(0), reverse=True), models, yardstick, seconds)
    click.echo(f"{_processor()}, {len(bench.cores)} cores, Python {platform.python_version()}.")
    for name in sections or SECTIONS:
        try:
            with pinned(bench.cores[:1]), threadpool_limits(1):
                click.echo(f"\n{SECTIONS[name](bench)}")
        except StreamdetError as error:
            raise click.ClickException(f"{name}: {error}") from None


def _processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


if __name__ == "__main__":
    main()
