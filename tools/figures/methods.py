"""Every method of both papers beside `default`, through `evaluate`."""

from functools import partial

import numpy as np

from streamdet.evaluation import study as evaluation
from streamdet.evaluation.evaluate import evaluate
from streamdet.evaluation.metrics import CURVE_RATES
from streamdet.evaluation.results import grouped
from streamdet.recordings.simulator import simulate
from streamdet.training.labelling import label
from tools.figures.study import HH, SEED, sphere_composite, unseen_sea, unseen_target

TRAINED_SEAS, TESTED_SEAS, SEA_S = 12, 12, 60.0


def _sea(index):
    return simulate(
        unseen_sea(index), [unseen_target(index, 0.0, HH, SEA_S)], HH, SEA_S, SEED + index
    )


def _entries(rows):
    pds = np.mean([row.figures.roc for row in rows], axis=0)
    return " / ".join(f"{pds[np.isclose(CURVE_RATES, pfa)][0]:.2f}" for pfa in (1e-2, 1e-3))


def every_method(study):
    """Pd at a realised 1e-2 and 1e-3. All but the model under study and `cfar` are fitted here."""
    methods = {"models": (study.model, "cascade", "graph"), "rivals": evaluation.RIVALS}
    names = ("target40", "weak40_in_17")
    files = [label(partial(sphere_composite, study.composites / f"{name}.cdf")) for name in names]
    measured = evaluate(
        files, evaluation.Study(protocols=("chronological",), **methods), study.pool.map
    )
    seas = [label(partial(_sea, index)) for index in range(TRAINED_SEAS + TESTED_SEAS)]
    trained = tuple(f"simulated-{SEED + index}" for index in range(TRAINED_SEAS))
    simulated = evaluate(seas, evaluation.Study(train=(trained,), **methods), study.pool.map)
    on_seas = grouped(simulated.rows, lambda row: row.case.method)
    yield [
        "Method",
        *(f"`{name}`" for name in names),
        "Simulated seas",
        "Time to confirm, s",
        "False tracks",
    ]
    for method, rows in grouped(measured.rows, lambda row: row.case.method).items():
        alarms = [row.alarms for row in on_seas[method]]
        wait_s = np.median(
            [np.inf if each.confirm_s is None else each.confirm_s for each in alarms]
        )
        pds = (*(_entries([row]) for row in rows), _entries(on_seas[method]))
        yield [
            f"`{method}`",
            *pds,
            f"{wait_s:.1f}" if wait_s < np.inf else "-",
            sum(each.false_tracks for each in alarms),
        ]
