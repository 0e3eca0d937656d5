"""Times one Dask worker against several, offline and live: python -m tools.benchmark.cluster."""

import math
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import click
import numpy as np
import psutil

from streamdet.cluster.archive import detect_files
from streamdet.cluster.connection import connect
from streamdet.cluster.engine import ClusterEngine
from streamdet.cluster.shards import MIN_HALOS, plan_shards, sample_detector
from streamdet.logs import configure_logs
from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings import open_recording
from streamdet.recordings.sigmf_writer import SigmfWriter
from streamdet.recordings.simulator import Sea, simulate
from streamdet.service.settings import Settings

WARM_UP_S = 3.0
LOAD = 0.6  # of a hop, so that a worker catches up after a stall


def write(path, layout, seconds):
    with closing(SigmfWriter(path)) as writer:
        for block in simulate(Sea(), [], layout, seconds).blocks():
            writer.write(block)
    return partial(open_recording, path)


def offline(address, opener, short_opener, model):
    """Wall seconds for a file, on workers that have already loaded their kernels."""
    with connect(address) as client:
        for each in (short_opener, opener):
            began_s = time.perf_counter()
            for work in detect_files(client, [each], {"model": model}):
                steps = work()
                list(steps)
        return time.perf_counter() - began_s


def live(address, opener, model):
    """Wall seconds and the daemon's CPU seconds for each second of radar, and the workers' MB."""
    recording = opener()
    layout = recording.layout
    blocks = list(recording.blocks(layout.hop_pulses))
    skipped = layout.pulses(WARM_UP_S) // layout.hop_pulses
    with closing(ClusterEngine(address)) as engine:
        engine.prepare(Settings(model=model))()
        engine.start(layout)
        for block in blocks[:skipped]:
            engine.push(block)
        began = np.array([time.perf_counter(), time.process_time()])
        for block in blocks[skipped:]:
            engine.push(block)
        spent = np.array([time.perf_counter(), time.process_time()]) - began
        if engine.state().blind_ranges:
            raise click.ClickException("a worker was lost, so the timing means nothing")
        largest_mb = max(each.memory_info().rss for each in psutil.Process().children()) / 1e6
    radar_s = sum(len(block.samples) for block in blocks[skipped:]) / layout.prf_hz
    return *spent / radar_s, largest_mb


def estimate(layout, model, cells, costs, workers):
    """Size a radar of `cells` such cells, from `live` on one worker and on several."""
    (wall_s, daemon_s, whole_mb), (_, _, part_mb) = costs
    halo = sample_detector(layout, {"model": model}).halo_cells
    part = max(shard.high - shard.low for shard in plan_shards(layout.cells, halo, workers))
    # The daemon's work does not overlap the workers', so it comes out of every hop.
    worker_s, daemon_s = (wall_s - daemon_s) / layout.cells, daemon_s / layout.cells * cells
    own = (LOAD - daemon_s) / worker_s - 2 * halo
    if part == layout.cells or own < MIN_HALOS * halo:
        return f"No estimate for {cells} cells: too few cells were timed, or no shard keeps up."
    count = math.ceil(cells / own)
    read = cells / count + 2 * halo
    rss_mb = whole_mb + (whole_mb - part_mb) / (layout.cells - part) * (read - layout.cells)
    mbit_per_cell = 64e-6 * layout.prf_hz * len(layout.pols)
    return (
        f"Estimate for {cells} cells, from {1e3 * worker_s:.3f} ms of a core per cell-second: "
        f"{count} workers of one core, {rss_mb:.0f} MB and {read * mbit_per_cell:.0f} Mbit/s each; "
        f"the daemon takes {daemon_s:.2f} of a core"
    )


@click.command()
@click.option("--model", default="default", show_default=True)
@click.option("--cells", default=1400, show_default=True)
@click.option("--pols", default=4, type=click.IntRange(1, 4), show_default=True)
@click.option("--prf", default=1000.0, show_default=True)
@click.option("--seconds", default=8.0, type=click.FloatRange(WARM_UP_S + 1), show_default=True)
@click.option("--workers", default=2, type=click.IntRange(2), show_default=True)
@click.option("--size-for", type=int, metavar="CELLS", help="Also size a radar of this many.")
def main(model, cells, pols, prf, seconds, workers, size_for):
    """Run a simulated sea as fast as it will go. Give each worker a core of a quiet machine."""
    configure_logs(level="warning")
    layout = Layout(prf, cells, POLARIZATIONS[:pols], 900.0, 15.0, 9.39e9)
    click.echo(f"{model}, {cells} cells x {pols} polarizations at {prf:g} Hz")
    click.echo("workers  detect, x real time  run, x real time  daemon, cores  a worker, MB")
    rates, costs = [], []
    with tempfile.TemporaryDirectory() as folder:
        opener = write(Path(folder, "sea.sigmf-meta"), layout, seconds)
        short_opener = write(Path(folder, "short.sigmf-meta"), layout, WARM_UP_S)
        for count in (1, workers):
            detect = seconds / offline(f"local:{count}", opener, short_opener, model)
            wall_s, daemon_s, rss_mb = live(f"local:{count}", opener, model)
            costs.append((wall_s, daemon_s, rss_mb))
            rates.append(np.array([detect, 1 / wall_s]))
            click.echo(f"{count:7}{detect:21.2f}{1 / wall_s:18.2f}{daemon_s:15.2f}{rss_mb:14.0f}")
    click.echo("{:>7}{:21.2f}{:18.2f}".format("ratio", *rates[1] / rates[0]))
    if size_for:
        click.echo(estimate(layout, model, size_for, costs, workers))


if __name__ == "__main__":
    main()
