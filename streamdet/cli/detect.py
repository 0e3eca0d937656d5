"""`streamdet detect`."""

from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._cluster import cluster_option
from streamdet.cli._files import file_options, files_argument, open_files, passing_over
from streamdet.cli._options import detector_options, given
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from streamdet.detection.offline import Step
    from streamdet.recordings import Recording
    from streamdet.scorers.bundle import Bundle

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
_STEP_S = 2.048  # how often results and progress appear, in radar time


@click.command()
@files_argument
@detector_options
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the detection settings and zones from a daemon's TOML file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each detection and track as JSON.")
@click.option("--hits", is_flag=True, help="Print every detection, not only the tracks.")
@click.option("--csv", type=_OUTPUT, metavar="OUT.csv", help="Write the detections (- is stdout).")
@click.option("--scores", type=_OUTPUT, metavar="OUT.npz", help="Write every score.")
@click.option("--plot", type=_OUTPUT, metavar="OUT.png", help="Draw range, time and any scan.")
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
    doppler_sign, guards = options.pop("doppler_sign", 1), options.pop("guards", ())
    options["model"] = _checked_model(options)
    paths, recordings = zip(*open_files(files, hints), strict=True)
    with ExitStack() as stack:
        zones = options.get("zones", ()), guards
        outputs = Outputs(recordings, as_json, hits, csv, scores, plot, doppler_sign, zones)
        stack.enter_context(outputs)
        works: Iterator[Callable[[], Iterator[Step]]]
        works = (partial(steps_of, recording, options) for recording in recordings)
        if cluster is not None:
            from streamdet.cluster.archive import detect_files, openers_of
            from streamdet.cluster.connection import connect

            client = stack.enter_context(connect(cluster))
            works = detect_files(client, openers_of(paths, hints), options)
        for path, recording, work in zip(paths, recordings, works, strict=True):
            with passing_over(path not in files), _naming(path):
                outputs.take(recording, work())


def _checked_model(options: dict[str, Any]) -> Bundle:
    """What is wrong with the options is no file's fault, and is said once."""
    from streamdet.detection.choices import check_false_tracks, check_observation, check_pfa
    from streamdet.scorers.bundle import load_bundle

    checks: tuple[tuple[str, Callable[[float], float]], ...] = (
        ("pfa", check_pfa),
        ("observation", check_observation),
        ("false_tracks_per_hour", check_false_tracks),
    )
    for name, check in checks:
        if name in options:
            check(options[name])
    return load_bundle(options.get("model", "default"))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except StreamdetError as error:
        raise error if path.name in str(error) else StreamdetError(f"{path}: {error}") from None


def _configured(config: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from streamdet.service.settings_file import load_settings

    settings = load_settings(config, flags)
    others = {"doppler_sign": settings.doppler_sign, "guards": settings.guard_zone}
    return settings.detector_options() | others


def steps_of(recording: Recording, options: dict[str, Any]) -> Iterator[Step]:
    """All the work on one file. `options` are the detector's."""
    from streamdet.detection.detector import Detector
    from streamdet.detection.offline import detect_blocks
    from streamdet.recordings.recording import chunk_pulses

    layout = recording.layout
    block_pulses = min(layout.pulses(_STEP_S), chunk_pulses(layout))
    return detect_blocks(recording.blocks(block_pulses), Detector(layout, **options))
