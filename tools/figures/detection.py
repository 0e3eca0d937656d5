"""How much is found."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
from matplotlib.figure import Figure

from streamdet.pulses import POLARIZATIONS, Block
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, add_targets, simulate
from streamdet.scorers.default.shortlist import Shortlist
from tools.figures.study import (
    HH,
    QUAD,
    SEED,
    Run,
    run,
    run_recording,
    run_sea,
    sphere_composite,
    unseen_sea,
    unseen_target,
)

RIVALS = ("cascade", "graph", "cfar")
SCR_DB = (-15, -10, -5, 0, 5, 10, 15)
PLOT = Path(__file__).parents[2] / "docs" / "pd-scr.png"


def _composite(model, path, observation):
    return run_recording(model, sphere_composite(path), observation=observation)


def real_target(study):
    """The measured sphere, in its own clutter and weakened in another dwell's."""
    cases = [(study.model, seconds) for seconds in (0.256, 0.512, 1.024, 2.048, 4.096)]
    cases += product(RIVALS, (0.512, 1.024))
    paths = [study.composites / f"{name}.cdf" for name in ("target40", "weak40_in_17")]
    runs = iter(study.each(_composite, *((m, path, s) for m, s in cases for path in paths)))
    columns = list(product(range(len(paths)), (1e-2, 1e-3)))
    yield ["Model", "Observation, s", *(f"`{paths[n].stem}`, {pfa:.0e}" for n, pfa in columns)]
    for model, seconds in cases:
        pair = next(runs), next(runs)
        yield [f"`{model}`", seconds, *(_both_pds(pair[n], pfa) for n, pfa in columns)]


def _both_pds(one, pfa):
    return f"{one.pd(one.threshold(pfa)):.3f}; {one.own_pd(pfa):.3f} at {one.rate(pfa):.2f}x"


def _scr_curve(model, index):
    runs = [
        run_sea(model, index, [unseen_target(index, scr_db, seconds=20)], 20) for scr_db in SCR_DB
    ]
    threshold = Run.join(runs).threshold()
    return [one.pd(threshold) for one in runs]


def against_scr(study, seas=20):
    """Pd against signal-to-clutter ratio, and its plot."""
    yield ["Model", *(f"{scr_db} dB" for scr_db in SCR_DB), "Missed overall"]
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for model in (study.model, *RIVALS):
        curve = np.mean(study.each(_scr_curve, *product([model], range(seas))), axis=0)
        axes.plot(SCR_DB, curve, marker="o", label=model)
        yield [f"`{model}`", *curve.tolist(), float(1 - curve.mean())]
    axes.set(xlabel="Mean signal-to-clutter ratio, dB", ylabel="Pd", ylim=(0, 1))
    axes.set_title(f"{seas} unseen simulated seas, HH, 0.512 s, realised 1e-2", size=10)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PLOT, dpi=110)


def _screened_and_dense(model, index, layout):
    """Pd at 1e-2 and 1e-3 with the screen, then with the network in every cell."""
    targets = [unseen_target(index, -7.0, layout, 60)]
    runs = [run_sea(model, index, targets, 60, layout)]
    with mock.patch.object(Shortlist, "choose", lambda _, scores, __: np.flatnonzero(scores > -99)):
        runs.append(run_sea(model, index, targets, 60, layout))
    return [one.pd(one.threshold(pfa)) for one in runs for pfa in (1e-2, 1e-3)]


def screen_loss(study, seas=24):
    yield ["Polarizations", "Screened, 1e-2", "1e-3", "Network in every cell, 1e-2", "1e-3"]
    for layout, count in ((HH, seas), (QUAD, seas // 2)):
        pds = study.each(_screened_and_dense, *product([study.model], range(count), [layout]))
        yield [len(layout.pols), *np.mean(pds, axis=0).tolist()]


def _by_pols(model, path, index):
    """Pd of each polarization, of all four, and of VV beside a receiver that holds only noise."""
    rng, targets = np.random.default_rng(index), [unseen_target(index, -10.0, QUAD, 20)]
    if path is None:
        scene = simulate(unseen_sea(index), targets, QUAD, 20, SEED + index)
        layout, samples, truth = QUAD, scene.read(), scene.truth
    else:
        recording = open_recording(path)
        layout, clutter = recording.layout, recording.read()[8000 * index :][:20_000]
        samples, truth = add_targets(clutter, layout, targets, rng)
    pds = [run(model, layout, [samples], truth, pol=pol).pd() for pol in (*POLARIZATIONS, None)]
    noise = rng.normal(size=(len(samples), 2 * layout.cells)).view(complex)
    samples[:, layout.pols.index("HV")] = noise
    return [*pds, run(model, layout, [samples], truth, pol="VV,HV").pd()]


def polarizations(study):
    yield ["Clutter", *POLARIZATIONS, "All four", "VV and a noise channel"]
    grimsby = sorted(study.composites.glob("clutter_grimsby_*.cdf"))
    for path, count in ((None, 16), *product(grimsby, [6])):
        pds = study.each(_by_pols, *product([study.model], [path], range(count)))
        yield [
            f"`{path.stem}`" if path else f"{count} simulated seas",
            *np.mean(pds, axis=0).tolist(),
        ]


def _strong(model, preset, cells, doppler_hz, boat):
    """The least Pd among echoes 15 dB over the clutter, with the threshold set to 1e-2 and 1e-3."""
    sea = Sea.preset(preset)
    doppler_hz = sea.drift_mps * 2 / HH.working_wavelength_m if doppler_hz is None else doppler_hz
    speed_mps = doppler_hz * HH.working_wavelength_m / 2
    if boat:
        target = Target(offset_m=100 + 5 * speed_mps, scr_db=15, speed_mps=speed_mps, fade_db=2)
        one = run_recording(model, simulate(sea, [target], HH, 10, SEED))
        return [one.own_pd(1e-2), one.own_pd(1e-3)]
    targets = [Target.in_cell(cell, HH, scr_db=15).steadied() for cell in cells]
    quiet = simulate(sea, [], HH, 10, SEED).read()
    rng = np.random.default_rng(SEED)
    echo = add_targets(quiet, HH, targets, rng)
    turn = np.exp(2j * np.pi * doppler_hz / HH.prf_hz * np.arange(len(quiet)))[:, None, None]
    one = run(model, HH, [quiet + (echo[0] - quiet) * turn], echo[1])
    return [(one.rarity[:, np.array(cells) - 1] > r).mean(axis=0).min() for r in (2, 3)]


def blind_spots(study):
    presets = ("noise", "calm", "swell", "spiky", "rough")
    dopplers_hz = (None, 0, 4, -15, 30, -60, 110, 250, -250, -370, 499)
    yield ["Echo", "Mean Pd, 1e-2", "Least, 1e-2", "Mean Pd, 1e-3", "Least, 1e-3", "Where"]
    for name, cells, boat in (
        ("Steady, in mid-range", [7], False),
        ("Steady, in both edge cells", [1, 14], False),
        ("Two steady, three cells apart", [6, 9], False),
        ("A boat that crosses cells", [], True),
    ):
        cases = list(product([study.model], presets, [cells], dopplers_hz, [boat]))
        loose, pds = np.array(study.each(_strong, *cases)).T
        _, preset, _, doppler_hz, _ = cases[np.argmin(pds)]
        where = f"{preset}, " + ("the clutter's peak" if doppler_hz is None else f"{doppler_hz} Hz")
        yield [
            name,
            loose.mean(),
            loose.min(),
            pds.mean(),
            pds.min(),
            where if min(pds) < 1 else "",
        ]


def _on_radar(model, index, layout):
    return run_sea(model, index, [unseen_target(index, 0.0, seconds=20)], 20, layout).pd()


def other_radars(study, seas=9):
    """The same seas and targets, at 0 dB, through other radars."""
    radars = {
        f"{prf_hz} Hz": replace(HH, prf_hz=float(prf_hz)) for prf_hz in (1000, 500, 1697, 5000)
    }
    radars |= {f"{ghz} GHz": replace(HH, carrier_hz=ghz * 1e9) for ghz in (3.0, 5.6, 14.0)}
    yield ["Model", *radars]
    for model in (study.model, *RIVALS):
        cases = [product([model], range(seas), [layout]) for layout in radars.values()]
        yield [f"`{model}`", *(float(np.mean(study.each(_on_radar, *case))) for case in cases)]


def _with_losses(model, path, lost, period):
    recording = sphere_composite(path)
    whole = Block(recording.layout, recording.read(), 0)
    kept = (
        whole.part(first, first + period - lost) for first in range(0, recording.pulses, period)
    )
    one = run(model, recording.layout, kept, recording.truth)
    return f"{one.own_pd():.2f} at {one.rate():.2f}x"


def lost_pulses(study):
    patterns = ((0, 4096), (1, 300), (50, 1000), (16, 32), (190, 1500), (128, 256))
    yield ["Lost", *(f"{lost} in {period}" if lost else "None" for lost, period in patterns)]
    for name in ("target40", "weak40_in_17"):
        path = study.composites / f"{name}.cdf"
        yield [f"`{name}`", *study.each(_with_losses, *((study.model, path, *p) for p in patterns))]


def _at_low_rates(model, index):
    layout = replace(HH, cells=200, prf_hz=500.0)
    one = run_sea(model, index, [unseen_target(index, -5.0, layout, 60)], 60, layout)
    return [one.pd(one.threshold(pfa)) for pfa in (1e-2, 1e-3, 1e-4)]


def low_rates(study, seas=12):
    """Seas wide enough to measure 1e-4."""
    yield ["Model", "1e-2", "1e-3", "1e-4"]
    for model in (study.model, "cascade", "cfar"):
        pds = study.each(_at_low_rates, *product([model], range(seas)))
        yield [f"`{model}`", *np.mean(pds, axis=0).tolist()]
