"""Whether the set rate holds. Every rate is the realised one over the set one."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from streamdet.recordings import Truth, open_recording
from streamdet.recordings.simulator import Receiver, Sea, Target, random_traffic, simulate
from tools.figures.study import (
    HH,
    SEED,
    Run,
    run,
    run_recording,
    unseen_sea,
)
from tools.figures.survey import RATES, SECONDS, empty_sea, survey

RIVALS, RIVAL_SEAS = ("cascade", "graph", "cfar"), 12


def _rate_row(name, seas):
    rates = np.array([sea.rates for sea in seas])
    each, pooled = rates[:, -1, 0], rates.mean(axis=0)
    outside = np.count_nonzero((each < 0.67) | (each > 1.5))
    return [name, len(seas), each.min(), each.max(), outside, pooled[0, 0], *pooled[1:3, 1:].flat]


def random_seas(study):
    """The rivals get fewer seas, of 14 cells at 1 kHz."""
    spans = (f"{span}, {pfa:.0e}" for span in ("First 3 min", "Later") for pfa in RATES[1:])
    yield [
        "Model",
        "Seas",
        "Least, 1e-2",
        "Most",
        "Outside 0.67 to 1.5",
        "First 10 s, 1e-2",
        *spans,
    ]
    yield _rate_row(f"`{study.model}`", survey(study))
    for model in RIVALS:
        cases = product([model], range(RIVAL_SEAS), [HH], [SECONDS], [()])
        yield _rate_row(f"`{model}`", study.each(empty_sea, *cases))


def _in_traffic(model, index, seconds=70):
    layout, rng = replace(HH, cells=50), np.random.default_rng([SEED, index, 2])
    traffic = random_traffic(rng, layout, seconds, every_s=10)
    scene = simulate(unseen_sea(index).unclipped(), traffic, layout, seconds, SEED + index)
    paths = (
        replace(p, spill_near=p.spill_near + 3, spill_far=p.spill_far + 3)
        for p in scene.truth.paths
    )
    return run_recording(model, scene, Truth(tuple(paths)))


def traffic(study, seas=6):
    """In the cells that are 75 m or more from every echo."""
    yield [
        "Model",
        "Least, 1e-2",
        "Most",
        "Pooled, 1e-2",
        "Pooled, 1e-3",
        "Pd of the traffic, 1e-3",
    ]
    for model in (study.model, *RIVALS):
        runs = study.each(_in_traffic, *product([model], range(seas)))
        each, pooled = [one.rate() for one in runs], Run.join(runs)
        yield [
            f"`{model}`",
            min(each),
            max(each),
            pooled.rate(),
            pooled.rate(1e-3),
            pooled.own_pd(1e-3),
        ]


def _composite(model, path):
    return run_recording(model, open_recording(path), Truth())


def composites(study):
    paths = sorted(study.composites.glob("clutter*.cdf"))
    yield ["Composite", "At 1e-2", "Worst cell"]
    for path, one in zip(
        paths, study.each(_composite, *product([study.model], paths)), strict=True
    ):
        yield [f"`{path.stem}`", one.rate(), max(one.rate(cells=cell) for cell in range(14))]


def interfere(samples, rng, first_pulse=0):
    """Adds another radar's pulses: one in 200 is hit in every cell, 30 dB over the clutter."""
    hit = (rng.random(len(samples)) < 0.005) & (np.arange(len(samples)) >= first_pulse)
    phase = np.exp(2j * np.pi * rng.random(samples[hit].shape))
    samples[hit] += 10 ** (30 / 20) * samples.std(axis=0) * phase


def _change(model, index, change):
    before = unseen_sea(index).unclipped()
    first, second = np.split(simulate(before, [], HH, 100, SEED + index).read(), [40_000])
    if change == "sea":
        after = replace(unseen_sea(index + 1), receiver=before.receiver)
        second = simulate(after, [], HH, 60, SEED + index).read()
    if change == "gain":
        second *= np.float32(10 if index % 2 else 0.1)
    if change == "interference":
        interfere(second, np.random.default_rng(index))
    return run(model, HH, [first, second], Truth())


def changes(study, seas=8):
    """Another sea, a gain 20 dB up or down, or five pulses a second 30 dB up, from 40 s on."""
    spans = ((40, 50), (50, 70), (70, 100))
    yield ["Change", *(f"{a - 40} to {b - 40} s after" for a, b in spans)]
    for change in ("sea", "gain", "interference"):
        one = Run.join(study.each(_change, *product([study.model], range(seas), [change])))
        yield [change, *(one.rate(rows=(a < one.end_s) & (one.end_s <= b)) for a, b in spans)]


def _profile(model, index, cells, seconds, edge_db, falloff_db):
    sea = replace(unseen_sea(index), edge_db=edge_db, edge_at=0.5, falloff_db=falloff_db)
    sea = replace(sea, cnr_db=max(sea.cnr_db, 20), receiver=Receiver.ideal())
    return run_recording(model, simulate(sea, [], replace(HH, cells=cells), seconds, SEED + index))


def along_range(study):
    yield ["Clutter", "Cells", "At 1e-2, after 10 s"]
    for name, seas, shape, edges in (
        ("A step of 20 dB up after cell 50", 8, (100, 50, 20, 0), (0, 45, 50, 55, 100)),
        ("A fall of 40 dB over 1,000 cells", 2, (1000, 40, 0, 40), (0, 250, 500, 750, 1000)),
    ):
        one = Run.join(study.each(_profile, *((study.model, i, *shape) for i in range(seas))))
        for first, stop in pairwise(edges):
            yield [
                name,
                f"{first + 1} to {stop}",
                one.rate(rows=one.end_s > 10, cells=slice(first, stop)),
            ]


def an_hour(study):
    """A target that is there from the first pulse."""
    scene = simulate(Sea.preset("moderate"), [Target.in_cell(7, HH, scr_db=0)], HH, 3600, SEED)
    one = run_recording(study.model, scene)
    yield ["Target", "Pd, first 10 min", "Pd, last 10 min", "Clutter at 1e-2"]
    first, last = (one.own_pd(rows=rows) for rows in (one.end_s < 600, one.end_s > 3000))
    yield ["Floating, 0 dB", first, last, one.rate()]
