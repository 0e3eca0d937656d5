"""A profile, in words and a table."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from streamdet.service.profiling.profile import END_TO_END, LOAD, PERCENTILES, Profile

_HOPS_FOR_TAIL = 1000


def heading(profile: Profile) -> str:
    layout, status = profile.layout, profile.status
    pols = " ".join(status["live_pols"] or layout.pols)
    speed = "" if profile.speed in (None, 1) else f" at {profile.speed:g} times real time"
    return (
        f"{layout.cells} cells x {pols} at {layout.prf_hz:g} Hz, model {status['model']}, "
        f"observation {status['observation_s']:g} s\n"
        f"{profile.seconds:.0f} s of {profile.source}{speed}"
    )


def verdict(profile: Profile) -> str:
    answer = "It keeps up" if profile.keeps_up else "It does not keep up"
    if not profile.stages:
        return f"{answer}: it made no decision. Its state was: {profile.status['state']}."
    return (
        f"{answer}: {profile.work_ms_per_hop:.2f} ms of work in each {profile.hop_ms:.0f} ms hop, "
        f"{profile.times_real_time:.1f} times real time.\n"
        f"About {profile.cells_that_fit:,} cells would fit in {LOAD:.0%} of each hop."
    )


def report(profile: Profile) -> Group:
    """For a rich console. Names from files and feeds are plain text."""
    ready = "" if profile.ready_s is None else f", ready in {profile.ready_s:.1f} s"
    usage = (
        f"CPU {100 * profile.cpu_s / profile.seconds:.1f} % of one core, "
        f"memory {profile.rss_mb:.0f} MB, {profile.pulses_lost:,} pulses lost{ready}."
    )
    table = [_table(profile)] if profile.stages else []
    notes = [Text(note, "dim") for note in _notes(profile)]
    return Group(
        Text(heading(profile)), *table, Text(usage), Text(verdict(profile), "bold"), *notes
    )


def _table(profile: Profile) -> Table:
    table = Table("ms", box=box.HORIZONTALS)
    for name in (*PERCENTILES, "hops"):
        table.add_column(name, justify="right")
    for section in (profile.stages, profile.latencies):
        for name, series in section.items():
            summary = series.summary()
            times = (f"{summary[percentile]:.2f}" for percentile in PERCENTILES)
            table.add_row(Text(name), *times, str(summary["hops"]))
        table.add_section()
    return table


def _notes(profile: Profile) -> list[str]:
    notes = []
    if any(len(series.ms) < _HOPS_FOR_TAIL for series in profile.stages.values()):
        notes.append(f"With under {_HOPS_FOR_TAIL} hops p99.9 is the maximum: raise --seconds.")
    if profile.stages and END_TO_END not in profile.latencies:
        notes.append("Sender to subscriber needs detections, a feed in real time and one clock.")
    return notes
