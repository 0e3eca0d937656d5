"""`streamdet info`."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import click

from streamdet.cli._files import each_file, file_options, files_argument

_UNKNOWN = "not stated"


@click.command(short_help="Describe recordings and the health of each channel.")
@files_argument
@file_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON map for each file.")
def command(files: tuple[Path, ...], hints: dict[str, Any], as_json: bool) -> None:
    """Describe recordings: geometry, known targets and the health of each channel."""
    from streamdet.cli._progress import progress
    from streamdet.recordings.survey import survey

    shown = count()

    def describe(path: Path) -> None:
        recording, timed = _open(path, hints)
        with progress(recording.name, recording.pulses) as advance:
            facts = survey(recording, advance)
        if not timed:
            facts |= {"prf_hz": None, "seconds": None}
            for channel in facts["channels"].values():
                channel["doppler_hz"] = None
        if as_json:
            click.echo(json.dumps(facts))
        else:
            click.echo("\n" * bool(next(shown)) + facts["file"])
            for label, text in _rows(facts):
                click.echo(f"  {label:<9} {text}")

    each_file(files, hints, describe)


def _open(path: Path, hints: dict[str, Any]) -> tuple[Any, bool]:
    """The recording, and whether its PRF is known. Most can be described without it."""
    from streamdet.recordings import open_recording
    from streamdet.recordings.hints import UnknownPrfError

    try:
        return open_recording(path, **hints), True
    except UnknownPrfError:
        return open_recording(path, **hints, prf=1000), False


def _rows(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from streamdet.pulses import UNKNOWN_POLARIZATION

    yield "format", facts["format"] + _shown(", IPIX dwell #{}", facts["dwell"], "")
    if facts["start_time"] is not None:
        yield "start", f"{datetime.fromtimestamp(facts['start_time'], UTC):%Y-%m-%d %H:%M:%S} UTC"
    yield "pulses", f"{facts['pulses']:,}" + _shown(" ({:.1f} s)", facts["seconds"], "")
    if facts["gaps"]:
        yield "gaps", f"{facts['gaps']:,}, which miss {facts['missing_pulses']:,} pulses"
    yield "PRF", _shown("{:g} Hz", facts["prf_hz"], f"{_UNKNOWN}: other commands need --prf HZ")
    first = _shown(", from {:g} m", facts["first_range_m"], ", range not stated")
    spacing = _shown(", {:g} m apart", facts["spacing_m"], ", spacing not stated")
    yield "cells", f"{facts['cells']}{first}{spacing}"
    yield "carrier", _shown("{:g} GHz", facts["carrier_hz"] and facts["carrier_hz"] / 1e9)
    yield "azimuth", _azimuth(facts)
    if None not in (site := (facts["latitude_deg"], facts["longitude_deg"])):
        yield "site", "latitude {:g}, longitude {:g}".format(*site)
    if not facts["targets"]:
        yield "target", "not known" if facts["targets"] is None else "none"
    for path in facts["targets"] or ():
        yield "target", _target(path, facts)
    for pol, channel in facts["channels"].items():
        yield "samples" if pol == UNKNOWN_POLARIZATION else pol, _channel(channel, facts["cells"])


def _shown(form: str, value: Any, otherwise: str = _UNKNOWN) -> str:
    return otherwise if value is None else form.format(value)


def _azimuth(facts: dict[str, Any]) -> str:
    from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG

    if facts["azimuth_deg"] is None:
        return _UNKNOWN
    low, high = facts["azimuth_deg"]
    if high - low <= (facts["beamwidth_deg"] or ASSUMED_BEAMWIDTH_DEG):
        return f"{(low + high) / 2 % 360:.1f} deg, staring"
    return f"{low % 360:.1f} to {high % 360:.1f} deg: the antenna moves by {high - low:.1f} deg"


def _target(path: dict[str, Any], facts: dict[str, Any]) -> str:
    cell = path["cell"]
    last_cell = cell + path["cells_per_pulse"] * facts["pulses"]
    if round(cell) != round(last_cell):
        return f"moves from cell {cell:.0f} to cell {last_cell:.0f}"
    first = max(math.ceil(cell - path["spill_near"]), 1)
    last = min(math.floor(cell + path["spill_far"]), facts["cells"])
    return f"cell {cell:.0f}" + f", spilling into {first}-{last}" * (first < last)


def _channel(channel: dict[str, Any], cells: int) -> str:
    if not channel["live"]:
        return "dead: every sample is the same, or not a number"
    text = f"RMS {channel['rms']:.4g}" + _shown(
        ", mean Doppler {:+.0f} Hz", channel["doppler_hz"], ""
    )
    if cells > 1:
        text += ", strongest cell {strongest_cell} ({strongest_db:+.1f} dB)".format(**channel)
    for name, words in (("clipped", "clipped"), ("not_finite", "not a number")):
        if channel[name]:
            text += f", {100 * channel[name]:.2g} % {words}"
    return text
