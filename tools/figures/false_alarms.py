"""Whether the set rate holds. Every rate is the realised one over the set one."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from streamdet.recordings import Truth, open_recording
from streamdet.recordings.simulator import Receiver, Sea, Target, simulate
from tools.figures.study import (
    HH,
    SEED,
    Run,
    run,
    run_recording,
    run_sea,
    unseen_sea,
    unseen_target,
)

RATES = (1e-1, 1e-2, 1e-3, 1e-4)


def _sea(model, index, with_target, seconds):
    scr_db = np.random.default_rng(index).uniform(-5, 15)
    targets = [unseen_target(index, scr_db, seconds=seconds)] if with_target else []
    return run_sea(model, index, targets, seconds)


def random_seas(study, seas=15, seconds=1400):
    """This many seas with no target, and as many with one."""
    yield [
        "Seas",
        "Least at 1e-2",
        "Most at 1e-2",
        *(f"Pooled at {p:.0e}" for p in RATES),
        "First 10 s",
    ]
    cases = [(study.model, index, index % 2, seconds) for index in range(2 * seas)]
    runs = study.each(_sea, *cases)
    for name, part in (("No target", runs[::2]), ("A target", runs[1::2]), ("All", runs)):
        each, pooled = [one.rate() for one in part], Run.join(part)
        early = pooled.rate(rows=pooled.end_s <= 10 + pooled.end_s[0])
        yield [name, min(each), max(each), *(pooled.rate(pfa) for pfa in RATES), early]


def _composite(model, path):
    return run_recording(model, open_recording(path), Truth())


def composites(study):
    paths = sorted(study.composites.glob("clutter*.cdf"))
    yield ["Composite", "At 1e-2", "Worst cell"]
    for path, one in zip(
        paths, study.each(_composite, *product([study.model], paths)), strict=True
    ):
        yield [f"`{path.stem}`", one.rate(), max(one.rate(cells=cell) for cell in range(14))]


def _change(model, index, change):
    before = unseen_sea(index)
    before = replace(before, receiver=replace(before.receiver, quantised=False))
    first, second = np.split(simulate(before, [], HH, 100, SEED + index).read(), [40_000])
    if change == "sea":
        after = replace(unseen_sea(index + 1), receiver=before.receiver)
        second = simulate(after, [], HH, 60, SEED + index).read()
    if change == "gain":
        second *= np.float32(10 if index % 2 else 0.1)
    if change == "interference":
        rng = np.random.default_rng(index)
        hit = rng.random(len(second)) < 0.005
        phase = np.exp(2j * np.pi * rng.random(second[hit].shape))
        second[hit] += 10 ** (30 / 20) * second.std(axis=0) * phase
    return run(model, HH, [first, second], Truth())


def changes(study, seas=12):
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
    yield ["Clutter", "Cells", "At 1e-2, after 30 s"]
    for name, seas, shape, edges in (
        ("A step of 20 dB up after cell 20", 8, (40, 80, 20, 0), (0, 15, 20, 25, 40)),
        ("A fall of 40 dB over 1,000 cells", 1, (1000, 45, 0, 40), (0, 250, 500, 750, 1000)),
    ):
        one = Run.join(study.each(_profile, *((study.model, i, *shape) for i in range(seas))))
        for first, stop in pairwise(edges):
            yield [
                name,
                f"{first + 1} to {stop}",
                one.rate(rows=one.end_s > 30, cells=slice(first, stop)),
            ]


def _hour(model, target):
    return run_recording(model, simulate(Sea.preset("moderate"), [target], HH, 3600, SEED))


def an_hour(study):
    """A target that is there from the first pulse."""
    targets = {
        "Floating, 0 dB": Target.in_cell(7, HH, scr_db=0),
    }
    yield ["Target", "Pd, first 10 min", "Pd, last 10 min", "Clutter at 1e-2"]
    runs = study.each(_hour, *product([study.model], targets.values()))
    for name, one in zip(targets, runs, strict=True):
        yield [
            name,
            one.own_pd(rows=one.end_s < 600),
            one.own_pd(rows=one.end_s > 3000),
            one.rate(),
        ]
