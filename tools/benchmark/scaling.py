"""How a hop's cost grows with the window, the cells, the PRF and the threads.

These run the daemon's `Detector` directly, since no rival keeps up with 1,400 cells.
"""

import time
from dataclasses import replace
from itertools import cycle

import numpy as np

from streamdet.detection.detector import Detector
from streamdet.service.profiling.radar import widened
from tools.benchmark.bench import LAYOUT, pinned, sea_hops, table

WINDOWS = (512, 1024, 2048, 4096)
PRFS_HZ = (1000, 2000, 5000)
SETTLING_HOPS = 120
CELLS = (14, 140, 1400)


def windows(bench):
    rows = []
    for model in bench.models():
        costs = {pulses: hop_ms(model, observation=pulses / 1000) for pulses in WINDOWS}
        row = {f"{pulses:,} pulses": cost for pulses, cost in costs.items()}
        rows.append({"Model": f"`{model}`", **row, "4,096 over 512": costs[4096] / costs[512]})
    return table("CPU a hop by window, ms", rows)


def cells(bench):
    rows = [
        {"Model": f"`{model}`"} | {f"{n:,} cells": 1e3 * hop_ms(model, n) / n for n in CELLS}
        for model in bench.models("cascade", "default")
    ]
    return table("CPU a hop for each cell of 4 polarizations, microseconds", rows)


def rates(bench):
    rows = [
        {"Model": f"`{model}`"} | {f"{hz:,} Hz": hop_ms(model, 400, prf_hz=hz) for hz in PRFS_HZ}
        for model in bench.models("default")
    ]
    return table("CPU a hop at 400 cells by PRF, ms", rows)


def threads(bench):
    if len(bench.cores) < 2:
        return "Two threads were not timed: there is only one core."
    rows = []
    for model in bench.models("cascade", "default"):
        one = hop_ms(model, CELLS[-1], time.perf_counter)
        with pinned(bench.cores[:2]):
            two = hop_ms(model, CELLS[-1], time.perf_counter, threads=2)
        rows.append({"Model": f"`{model}`", "One core": one, "Two cores": two, "Gain": one / two})
    return table("Wall time a hop at 1,400 cells, ms", rows)


def hop_ms(model, cells=LAYOUT.cells, clock=time.process_time, prf_hz=LAYOUT.prf_hz, **options):
    """The mean time of a hop that is decided. The scene repeats along range to fill the cells."""
    layout = replace(LAYOUT, cells=cells, prf_hz=prf_hz)
    detector = Detector(layout, model, **options)
    scene = sea_hops(replace(layout, cells=min(cells, 200)))
    hops = (widened(hop, cells) for hop in cycle(scene))
    while not len(detector.push(next(hops))):
        pass
    for _ in range(SETTLING_HOPS * (model == "default")):  # its screen passes more at first
        detector.push(next(hops))
    times = []
    # Whole rounds of eight, since some work is done only every few hops.
    for _ in range(8 * max(2, min(16, 700 // cells))):
        samples, began = next(hops), clock()
        detector.push(samples)
        detector.take_tracks()
        times.append(clock() - began)
    return 1e3 * float(np.mean(times))
