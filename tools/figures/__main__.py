"""Measures the figures on detection, false alarms and tracks: python -m tools.figures."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from tools.figures import chirps, detection, false_alarms, methods, scans, tracks
from tools.figures.study import Study

SECTIONS = {
    "target": detection.real_target,
    "scr": detection.against_scr,
    "screen": detection.screen_loss,
    "pols": detection.polarizations,
    "blind": detection.blind_spots,
    "radars": detection.other_radars,
    "lost": detection.lost_pulses,
    "low": detection.low_rates,
    "methods": methods.every_method,
    "seas": false_alarms.random_seas,
    "composites": false_alarms.composites,
    "changes": false_alarms.changes,
    "range": false_alarms.along_range,
    "hour": false_alarms.an_hour,
    "traffic": false_alarms.traffic,
    "false-tracks": tracks.false_tracks,
    "confirm": tracks.time_to_confirm,
    "kayak": tracks.beside_a_ship,
    "scan-confirm": scans.time_to_confirm,
    "scan-rates": scans.false_alarms,
    "chirps": chirps.compression_loss,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--composites", type=Path, required=True, help="The folder of composite dwells.")
@click.option("--model", default="default", help="The model under study.")
@click.option("--processes", default=2, show_default=True)
def main(sections, composites, model, processes):
    """Print each section's table as Markdown."""
    with ProcessPoolExecutor(processes) as pool:
        for name in sections or SECTIONS:
            click.echo(f"\n## {name}\n")
            header, *rows = SECTIONS[name](Study(model, composites, pool))
            for row in (header, ["---"] * len(header), *rows):
                cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
                click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
