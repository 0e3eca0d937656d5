"""The papers' other rivals and studies, and what is reported of alarms."""

import json
from dataclasses import replace

import numpy as np
import pytest

from streamdet.evaluation import report
from streamdet.evaluation.evaluate import evaluate
from streamdet.evaluation.fractal import hurst
from streamdet.evaluation.study import RIVALS, STUDIES, Study
from streamdet.evaluation.terms import TERMS
from streamdet.evaluation.variants import VARIANTS
from streamdet.recordings.ipix_writer import write_ipix
from streamdet.training.labelling import label
from streamdet.training.sizes import Sizing
from tests.training.dwells import labelled, recording


def test_the_hurst_exponent_equals_its_twin_and_tells_noise_from_a_walk():
    noise = np.random.default_rng(0).normal(size=(50, 512))
    walk, sizes = np.cumsum(noise[0] - noise[0].mean()), [8, 16, 32, 64, 128, 256]
    left = [np.polyfit(range(m), walk.reshape(-1, m).T, 1, full=True)[1].mean() / m for m in sizes]
    assert hurst(noise[0]) == pytest.approx(np.polyfit(np.log(sizes), np.log(left) / 2, 1)[0])
    assert hurst(noise).mean() == pytest.approx(0.5, abs=0.05)
    assert hurst(noise.cumsum(axis=1)).mean() == pytest.approx(1.5, abs=0.1)


def test_every_rival_learns_a_plain_target_and_has_its_alarms_reported():
    files = [labelled(seed, seconds=16, scr_db=15) for seed in (1, 2)]
    study = Study(("default",), rivals=RIVALS, train=(("simulated-1",),), effort=0.03)
    results = evaluate(files, study)
    rows = {row.case.method: row for row in results.rows}
    assert set(rows) == {"default", *RIVALS}
    assert {name for name, row in rows.items() if row.figures.matched_pd.value < 0.5} <= {"fractal"}
    assert rows["fractal"].figures.roc[-4] > 10**-0.5  # better than chance
    alarms = rows["default"].alarms
    assert (alarms.confirm_s < 4, alarms.false_tracks, round(alarms.tested_s)) == (True, 0, 14)
    page = report.page(results)
    headers = {
        word.partition("<")[0].partition(",")[0]
        for word in page.replace(' class="figure"', "").split("<th>")[1:]
    }
    assert {header for header in headers if header not in TERMS} == {"HH", "SCR HH", "cells"}


def test_a_track_on_no_target_is_false():
    moved = labelled(seconds=12, scr_db=20, cell=3).opener()
    wrong = label(lambda: replace(moved, truth=recording(cell=11).truth))
    (row,) = evaluate([wrong], Study(rivals=())).rows
    assert (row.alarms.confirm_s, row.alarms.false_tracks) == (None, 1)


@pytest.mark.parametrize("name", list(VARIANTS))
def test_each_study_of_the_cascade_gives_a_row_for_each_of_its_variants(name):
    small = {"pols": (("HH",),), "observations_s": (0.512,), "effort": 0.004}
    sizing = Sizing.of(0.004, layers=1, rows=400, **{"panes": ()} if name != "scanners" else {})
    results = evaluate(
        [labelled(seconds=8, scr_db=3)], Study(**STUDIES[name] | small, sizing=sizing)
    )
    means = [mean for mean in results.means() if mean.case.method != "cascade"]
    assert [mean.case.method for mean in means] == list(VARIANTS[name])
    assert len({mean.matched_pd for mean in means}) > 1
    assert min(min(mean.training_accuracy, mean.accuracy) for mean in means) > 0.8
    assert "as the deep-forest paper draws it" in report.page(results)


def test_the_commands_take_the_papers_sizes_and_a_users_own(cli, tmp_path):
    for seed in (1, 2):
        write_ipix(
            tmp_path / f"{seed}.cdf",
            recording(seed, seconds=16, cells=12, cell=4, pols=("HH", "VV")),
        )
    small = ("--effort", 0.004, "--layers", 1, "--panes", "extra:5", "--columns", 16, "--pol", "HH")
    studies = ("--paper", "both", "--study", "dwells,polarizations", "--observation", 0.512)
    printed = cli("evaluate", tmp_path, *studies, *small, "--out", tmp_path / "out").stdout
    assert "the graph paper's Table 3" in printed
    sizing = json.loads((tmp_path / "out/dwells/results.json").read_text())["study"]["sizing"]
    assert (sizing["forest"]["depth"], sizing["forest"]["trees"], sizing["descent"]["epochs"]) == (
        100,
        2,
        40,
    )
    cli(
        "train",
        tmp_path / "1.cdf",
        "--recipe",
        "cascade",
        *small,
        "--trees",
        3,
        "--out",
        tmp_path / "own",
    )
    manifest = json.loads((tmp_path / "own/manifest.json").read_text())
    assert (manifest["training"]["sizes"]["trees"], manifest["features"]["map"]["columns"]) == (
        3,
        16,
    )
    assert "confirmed" in cli("detect", tmp_path / "2.cdf", "--model", tmp_path / "own").stdout
    refused = cli("train", tmp_path, "--trees", 3, "--out", tmp_path / "no", check=False)
    assert "--trees is not for --recipe default" in refused.stderr
