"""`streamdet detect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._cluster import cluster_option
from streamdet.cli._files import file_options, files_argument, open_files
from streamdet.cli._options import detector_options, given

if TYPE_CHECKING:
    from collections.abc import Iterator

    from streamdet.detection.offline import Step
    from streamdet.recordings import Recording

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
_STEP_S = 2.048  # how often results and progress appear, in radar time


@click.command()
@files_argument
@detector_options
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the detection settings and exclusion zones from a daemon's TOML file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each detection and track as JSON.")
@click.option("--hits", is_flag=True, help="Print every detection, not only the tracks.")
@click.option("--csv", type=_OUTPUT, metavar="OUT.csv", help="Write the detections (- is stdout).")
@click.option("--scores", type=_OUTPUT, metavar="OUT.npz", help="Write every score.")
@click.option("--plot", type=_OUTPUT, metavar="OUT.png", help="Draw a range-time picture.")
@click.option(
    "--doppler-sign",
    type=click.Choice([1, -1]),
    help="-1 if an approaching target has negative Doppler.",
)
@cluster_option
@file_options
def command(
    files: tuple[Path, ...],
    hints: dict[str, Any],
    as_json: bool,
    hits: bool,
    csv: Path | None,
    scores: Path | None,
    plot: Path | None,
    config: Path | None,
    cluster: str | None,
    **options: Any,
) -> None:
    """Find targets in recordings, as the daemon would.

    Each file is a stream of its own. With several, put {name} in the paths of --scores and --plot.
    """
    from streamdet.cli._outputs import Outputs

    options = given(**options) if config is None else _configured(config, given(**options))
    doppler_sign = options.pop("doppler_sign", 1)
    recordings = open_files(files, hints)
    with Outputs(recordings, as_json, hits, csv, scores, plot, doppler_sign) as outputs:
        if cluster is None:
            for recording in recordings:
                outputs.take(recording, steps_of(recording, options))
            return
        from streamdet.cluster.archive import detect_files, openers_of
        from streamdet.cluster.connection import connect

        with connect(cluster) as client:
            files_steps = detect_files(client, openers_of(files, hints), options)
            for recording, steps in zip(recordings, files_steps, strict=True):
                outputs.take(recording, steps)


def _configured(config: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from streamdet.service.settings import load_settings

    settings = load_settings(config, flags)
    return settings.detector_options() | {"doppler_sign": settings.doppler_sign}


def steps_of(recording: "Recording", options: dict[str, Any]) -> "Iterator[Step]":
    """All the work on one file. `options` are the detector's."""
    from streamdet.detection.detector import Detector
    from streamdet.detection.offline import detect_blocks
    from streamdet.recordings.recording import chunk_pulses

    layout = recording.layout
    block_pulses = min(layout.pulses(_STEP_S), chunk_pulses(layout))
    return detect_blocks(recording.blocks(block_pulses), Detector(layout, **options))
