"""Measures the tracker's figures in docs/tracks.md.

python -m tools.figures.tracks [--model NAME] [--hours H] [--targets N] [RECORDING...]
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from streamdet import Detector, Layout
from streamdet.logs import configure_logs
from streamdet.recordings import Recording, open_recording
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.tracking.track import Track

SEA_S = 120.0
TARGET_S = 30.0
POLS = (("HH",), ("VV",), ("HH", "VV"), ("HH", "HV", "VH", "VV"))


def layout_of(number: int) -> Layout:
    return Layout(1000.0, 14, POLS[number % len(POLS)], 2574.0, 15.0, 9.39e9)


def empty_seas(hours: float, seed: int) -> Iterator[Recording]:
    rng = np.random.default_rng([seed, 0])
    for number in range(round(hours * 3600 / SEA_S)):
        yield simulate(Sea.random(rng), [], layout_of(number), SEA_S, int(rng.integers(2**31)))


def seas_with_a_target(count: int, scr_db: float, seed: int) -> Iterator[Recording]:
    rng = np.random.default_rng([seed, 1])
    for number in range(count):
        layout = layout_of(number)
        target = Target.random(rng, layout, scr_db, seconds=TARGET_S)
        yield simulate(Sea.random(rng), [target], layout, TARGET_S, int(rng.integers(2**31)))


def alarms(recording: Recording, model: str) -> tuple[list[list[Track]], int, int]:
    """Each confirmed track's reports, and the first and last pulse that were decided."""
    detector = Detector(recording.layout, model)
    tracks: dict[int, list[Track]] = {}
    decided = []
    for block in recording.blocks():
        decided += detector.push(block).end_pulse.tolist()
        for track in detector.take_tracks():
            if track.was_confirmed:
                tracks.setdefault(track.id, []).append(track)
    return list(tracks.values()), decided[0], decided[-1]


def report_file(path: Path, model: str) -> None:
    recording = open_recording(path)
    tracks, first, _ = alarms(recording, model)
    print(f"{path.name}: {len(tracks)} confirmed")
    for reports in tracks:
        start_s, end_s = ((reports[i].end_pulse - first) / recording.layout.prf_hz for i in (0, -1))
        cells = sorted({track.cell for track in reports})
        until = f"until {end_s:.1f} s" if reports[-1].state == "ended" else "to the end"
        print(f"  cells {cells}, from {start_s:.2f} s after the warm-up {until}")


def report_false_tracks(hours: float, seed: int, model: str) -> None:
    counts, decided_h = [], 0.0
    for recording in empty_seas(hours, seed):
        tracks, first, last = alarms(recording, model)
        counts.append(len(tracks))
        decided_h += (last - first) / recording.layout.prf_hz / 3600
    print(
        f"{len(counts)} simulated seas, {decided_h:.2f} h of 14 cells: {sum(counts)} false tracks, "
        f"in {np.count_nonzero(counts)} of the seas"
    )


def report_targets(count: int, scr_db: float, seed: int, model: str) -> None:
    counts, waits_s, errors_m = [], [], []
    for recording in seas_with_a_target(count, scr_db, seed):
        tracks, first, _ = alarms(recording, model)
        path, layout = recording.truth.paths[0], recording.layout
        ends = np.arange(first, recording.pulses, layout.hop_pulses)
        inside = np.abs(path.cell_at(ends) - (layout.cells + 1) / 2) <= layout.cells / 2
        counts.append(len(tracks))
        if tracks:
            waits_s.append((tracks[0][0].end_pulse - ends[inside][0]) / layout.prf_hz)
        errors_m += [
            abs(track.index + 1 - path.cell_at(track.end_pulse)) * layout.spacing_m
            for reports in tracks
            for track in reports
            if track.unseen_s < 1
        ]
    none, one, more = np.bincount(np.minimum(counts, 2), minlength=3)
    print(f"{count} simulated targets at {scr_db:g} dB: {one} one track, {none} none, {more} more")
    if waits_s:
        print(f"  median wait {np.median(waits_s):.1f} s, range error {np.median(errors_m):.1f} m")


@click.command(help=__doc__.splitlines()[0])
@click.argument("recordings", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="default", show_default=True)
@click.option("--hours", default=2.0, show_default=True, help="Of simulated seas with no target.")
@click.option("--targets", default=40, show_default=True, help="Simulated targets, 30 s each.")
@click.option("--scr-db", default=5.0, show_default=True, help="Their signal-to-clutter ratio.")
@click.option("--seed", default=1, show_default=True, help="Seed 0 was used for tuning.")
def main(recordings, model, hours, targets, scr_db, seed):
    configure_logs()
    for path in recordings:
        report_file(path, model)
    if hours:
        report_false_tracks(hours, seed, model)
    if targets:
        report_targets(targets, scr_db, seed, model)


if __name__ == "__main__":
    main()
