"""`streamdet simulate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet import leftovers
from streamdet.cli._options import pol_option
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.pulses import Layout
    from streamdet.recordings import Recording
    from streamdet.recordings.simulator import Target, Vessel
    from streamdet.recordings.simulator.vessel import Sidelobes

_SEAS = ("noise", "calm", "swell", "moderate", "spiky", "rough", "random")
_TARGET_FORM = "CELL[:SCR_DB[:SPEED_MPS]][@DEG[:CROSSING_MPS]]"
_SHIP_FORM = "CELL:LENGTH_M[:SCR_DB[:SPEED_MPS]][@DEG[:CROSSING_MPS]]"
_DEFAULT_SCR_DB, _SHIP_SCR_DB = 5.0, 25.0
_SCAN_BEAMWIDTH_DEG = 3.0
_BREAKWATER_M = 20.0, 150.0  # its width, and how far off the shore it stands


@click.command(
    short_help="Write a simulated dwell with its truth.", context_settings={"show_default": True}
)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--sea", type=click.Choice(_SEAS, case_sensitive=False), default="moderate")
@click.option("--seconds", type=click.FloatRange(0, 1e6, min_open=True), default=131.072)
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar=_TARGET_FORM,
    help="A target's first cell, its power over the clutter, and its speed towards the radar. "
    "In a scan, its bearing and its speed clockwise. Repeat it for more. "
    "`none` leaves the sea empty.  [default: the middle cell, 5 dB, afloat]",
)
@click.option(
    "--ship",
    "ships",
    multiple=True,
    metavar=_SHIP_FORM,
    help="A ship's nearest cell, length, power in each cell [default: 25] and speed. Repeatable.",
)
@click.option("--land", metavar="CELL", type=int, help="Land from here on, behind a breakwater.")
@click.option("--traffic", is_flag=True, help="Random boats and ships that come and go.")
@click.option(
    "--sidelobes",
    type=click.Choice(["hamming", "none"]),
    default="hamming",
    help="The range window that --ship and --land are seen through.",
)
@click.option(
    "--glitch",
    "glitches",
    multiple=True,
    type=float,
    metavar="SECONDS",
    help="A random glitch then.",
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--cells", type=int, default=14)
@pol_option
@click.option("--prf", type=float, metavar="HZ", default=1000.0)
@click.option("--spacing", type=float, metavar="METRES", default=15.0)
@click.option("--carrier", type=float, metavar="HZ", default=9.39e9)
@click.option("--first-range", type=float, metavar="METRES", default=2500.0)
@click.option("--beamwidth", type=float, metavar="DEGREES", help="[default: 3 in a scan]")
@click.option("--azimuth", type=click.FloatRange(0, 360), help="Of the beam, or a scan's first.")
@click.option(
    "--scan",
    type=click.Choice(["steps", "hops", "sweep", "round"]),
    help="Beams in turn or shuffled; a sweep back and forth, or always clockwise.",
)
@click.option("--beams", type=click.IntRange(1, 720), default=10, help="Of a scan, side by side.")
@click.option("--dwell", type=float, metavar="SECONDS", default=0.512, help="In each beam.")
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
def command(
    out: Path,
    sea: str,
    seconds: float,
    targets: tuple[str, ...],
    ships: tuple[str, ...],
    land: int | None,
    traffic: bool,
    sidelobes: Sidelobes,
    glitches: tuple[float, ...],
    seed: int,
    force: bool,
    **radar: Any,
) -> None:
    """Write a simulated dwell with its truth: OUT.cdf (IPIX's layout) or OUT.sigmf-meta."""
    import numpy as np

    from streamdet.pulses import POLARIZATIONS, Layout
    from streamdet.recordings.simulator import Glitch, Scan, Sea, random_traffic, simulate

    if out.suffix.lower() not in (".cdf", ".nc", ".sigmf-meta", ".sigmf-data"):
        raise StreamdetError(f"{out}: the name must end in .cdf or .sigmf-meta")
    if out.exists() and not force:
        raise StreamdetError(f"{out} exists already: --force replaces it")
    layout = Layout(
        prf_hz=radar["prf"],
        cells=radar["cells"],
        pols=radar["pol"] or POLARIZATIONS,
        first_range_m=radar["first_range"],
        spacing_m=radar["spacing"],
        carrier_hz=radar["carrier"],
        beamwidth_deg=radar["beamwidth"] or (_SCAN_BEAMWIDTH_DEG if radar["scan"] else None),
    )
    scan, middle = None, str((layout.cells + 1) // 2)
    if radar["scan"] or radar["azimuth"] is not None:
        if not out.suffix.startswith(".sigmf"):
            raise StreamdetError("--scan and --azimuth need SigMF: end the name in .sigmf-meta")
        beams = radar["beams"] if radar["scan"] else 1
        scan = Scan(radar["scan"] or "steps", radar["azimuth"] or 0.0, beams, radar["dwell"])
        middle += f"@{scan.first_deg + beams // 2 * layout.working_beamwidth_deg}"
    elif any("@" in text for text in (*targets, *ships)):
        raise StreamdetError("a bearing after @ needs --scan or --azimuth")
    water = Sea.random(np.random.default_rng(seed)) if sea == "random" else Sea.preset(sea)
    drawn = [_target(text, layout) for text in targets or [middle] if text.lower() != "none"]
    rng = np.random.default_rng([seed, 1])
    vessels = [_ship(text, layout, sidelobes) for text in ships]
    vessels += [] if land is None else _land(land, layout, sidelobes)
    vessels += random_traffic(rng, layout, seconds) if traffic else []
    if vessels or glitches:
        if not out.suffix.startswith(".sigmf"):
            raise StreamdetError("ships, land and glitches overflow a .cdf's bytes: write SigMF")
        water = water.unclipped()
    if not all(0 <= at_s < seconds for at_s in glitches):
        raise StreamdetError(f"--glitch must be a time from 0 to {seconds:g} s")
    faults = [Glitch.random(rng, at_s) for at_s in glitches]
    _write(out, simulate(water, [*drawn, *vessels], layout, seconds, seed, faults, scan), force)
    click.echo(
        f"{out}: {seconds:g} s of {sea} sea, {layout.cells} cells, "
        f"{','.join(layout.pols)}, {len(drawn) + len(vessels)} target(s)"
    )


def _target(text: str, layout: Layout) -> Target:
    from streamdet.recordings.simulator import Target

    try:
        numbers, bearing = _numbers(text)
        cell, scr_db, speed_mps = numbers + [_DEFAULT_SCR_DB, 0.0][len(numbers) - 1 :]
    except ValueError:
        raise StreamdetError(f"--target must be {_TARGET_FORM} or none, not {text!r}") from None
    _check_echo(f"--target {text}", layout, cell, scr_db, speed_mps)
    return Target.in_cell(cell, layout, scr_db=scr_db, speed_mps=speed_mps, **bearing)


def _ship(text: str, layout: Layout, sidelobes: Sidelobes) -> Vessel:
    from streamdet.recordings.simulator import Vessel

    try:
        (cell, length_m, *rest), bearing = _numbers(text)
        scr_db, speed_mps = rest + [_SHIP_SCR_DB, 0.0][len(rest) :]
    except ValueError:
        raise StreamdetError(f"--ship must be {_SHIP_FORM}, not {text!r}") from None
    _check_echo(f"--ship {text}", layout, cell, scr_db, speed_mps)
    if not 0 <= length_m <= 1000:
        raise StreamdetError(f"--ship {text}: the length must be from 0 to 1000 m")
    offset_m = (cell - 1) * layout.working_spacing_m
    return Vessel(offset_m, length_m, scr_db, speed_mps, sidelobes, **bearing)


def _numbers(text: str) -> tuple[list[float], dict[str, Any]]:
    """Those before the @, and the fields that those after it give."""
    place, _, bearing = text.partition("@")
    after = [float(part) for part in bearing.split(":")] if bearing else []
    if len(after) > 2 or not all(abs(number) <= 720 for number in after):
        raise ValueError
    fields = dict(zip(("azimuth_deg", "crossing_mps"), after, strict=False))
    return [float(part) for part in place.split(":")], fields


def _land(cell: int, layout: Layout, sidelobes: Sidelobes) -> list[Vessel]:
    from streamdet.recordings.simulator import Vessel

    _check_echo(f"--land {cell}", layout, cell, 0, 0)
    shore_m, (width_m, off_m) = (cell - 1) * layout.working_spacing_m, _BREAKWATER_M
    inland_m = (layout.cells - cell) * layout.working_spacing_m
    return [
        Vessel.land(shore_m - off_m, width_m, sidelobes=sidelobes),
        Vessel.land(shore_m, inland_m, sidelobes=sidelobes),
    ]


def _check_echo(option: str, layout: Layout, cell: float, scr_db: float, speed_mps: float) -> None:
    if not (1 <= cell <= layout.cells and abs(scr_db) <= 100 and abs(speed_mps) <= 100):
        raise StreamdetError(
            f"{option}: the cell must be from 1 to {layout.cells}, "
            "and the power and speed within 100 dB and 100 m/s"
        )


def _write(out: Path, recording: Recording, force: bool) -> None:
    from streamdet.cli._progress import progress
    from streamdet.recordings.ipix_writer import write_ipix
    from streamdet.recordings.sigmf_writer import SigmfWriter

    out.parent.mkdir(parents=True, exist_ok=True)
    with progress(out.name, recording.pulses) as advance:

        def source() -> Any:
            for block in recording.source():
                yield block
                advance(len(block.samples))

        if out.suffix.startswith(".sigmf"):
            with (
                SigmfWriter(out, truth=recording.truth, overwrite=force) as writer,
                leftovers.if_cut_short(writer.close),
            ):
                for block in source():
                    writer.write(block)
        else:
            write_ipix(out, replace(recording, source=source))
