import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from streamdet import Detector
from streamdet.errors import StreamdetError
from streamdet.evaluation import report, trials
from streamdet.evaluation.evaluate import evaluate
from streamdet.evaluation.results import grouped
from streamdet.evaluation.study import Study
from streamdet.scorers.cascade.features import NAMES
from streamdet.training.labelling import label
from streamdet.training.train import train
from tests.training.dwells import PicklingMap, labelled, recording

CFAR = Study(models=("cfar",))
RIVALS = ("cfar", "tri-hull", "tf-hull", "knn", "xgboost")


@pytest.fixture(scope="module")
def compared():
    """Two dwells with the target in different cells, under two protocols."""
    files, spy = [labelled(1, seconds=20), labelled(2, seconds=20, cell=4)], PicklingMap()
    study = Study(protocols=("leave-one-out", "random"), rivals=RIVALS, effort=0.04)
    return evaluate(files, study, spy), spy


def test_a_bundle_is_measured_on_the_detectors_own_decisions():
    dwell = recording(seconds=12)
    detected = Detector(dwell.layout, "cfar", pfa=1e-2).push(dwell.read()).detected
    (row,) = evaluate([label(lambda: dwell)], CFAR).rows
    assert row.figures.pd.value == detected[:, 6].mean()
    assert row.figures.realised_pfa.value == np.delete(detected, [5, 6, 7], axis=1).mean()


def test_there_is_a_row_for_each_polarization_and_observation():
    files = [labelled(seconds=8, pols=("HH", "VV"))]
    rows = evaluate(files, replace(CFAR, observations_s=(0.512, 1.024))).rows
    cases = [(row.case.pol, row.case.observation_s) for row in rows]
    assert cases == [(pol, s) for pol in ("HH", "VV", "all") for s in (0.512, 1.024)]
    with pytest.raises(StreamdetError, match="HV: no dwell has"):
        evaluate(files, replace(CFAR, pols=(("HV",),)))


def test_every_method_finds_a_clear_target_on_the_same_windows(compared):
    results, _ = compared
    for rows in grouped(results.rows, lambda row: (row.case.split, row.dwell)).values():
        assert {row.case.method for row in rows} == {"cascade", *RIVALS}
        assert len({(r.figures.target_windows, r.figures.clutter_windows) for r in rows}) == 1
        assert min(row.figures.matched_pd.value for row in rows) > 0.15
        assert rows[0].figures.matched_pd.value > 0.7


def test_features_and_bundles_run_once_for_each_dwell_and_folds_go_through_the_map(compared):
    _, spy = compared
    assert (spy.items("compute"), spy.items("play"), spy.items("run_trial")) == (2, 2, 20)


def test_the_random_split_is_labelled_and_reports_the_papers_accuracy(compared, capsys):
    results, _ = compared
    report.print_tables(results)
    text = capsys.readouterr().out
    mean = next(m for m in json.loads(results.to_json())["means"] if m["protocol"] == "random")
    assert "THIS LEAKS" in text
    assert f"{mean['accuracy']:.2%}" in text
    assert mean["accuracy"] > mean["always_clutter_accuracy"] > 0.9
    assert "Too little clutter" in text


def test_only_the_random_split_rewards_memorising_a_cell_with_no_target():
    sea = replace(recording(5, seconds=60, scr_db=None), truth=None)
    study = Study(("cfar",), ("random", "chronological"), ("knn",), observations_s=(4.096,))
    rows = evaluate([label(lambda: sea, 7)], study).rows
    leaky, honest = (row.figures.matched_pd.value for row in rows if row.case.method == "knn")
    assert leaky > 0.5
    assert honest < 0.15


def test_the_ablation_drops_each_feature_in_turn(monkeypatch):
    def summed(method, x, y, blocks, study):
        weights = x[y == 1].mean(axis=0) - x[y == 0].mean(axis=0)
        return lambda rows: (rows - x.mean(axis=0)) @ weights

    monkeypatch.setattr(trials, "fit_classifier", summed)  # seven forests would take a while
    study = Study(protocols=("random",), rivals=(), ablation=True)
    results = evaluate([labelled(seconds=12, scr_db=-3)], study)
    whole, *others = (mean.matched_pd for mean in results.means())
    assert [loss.feature for loss in results.losses()] == list(NAMES)
    assert [loss.matched_pd for loss in results.losses()] == [whole - pd for pd in others]
    assert len(set(others)) > 1
    assert "feature&#39;s worth" in report.page(results)


def test_the_graph_networks_train_on_named_dwells_and_serve_longer_observations():
    files = [labelled(n, seconds=s, cells=8, cell=n + 2, scr_db=15) for n, s in ((1, 12), (2, 6))]
    study = Study(
        ("graph",),
        rivals=("dccnn",),
        train=(("simulated-1",),),
        observations_s=(0.512, 1.024),
        effort=0.02,
    )
    rows = evaluate(files, study).rows
    assert [(row.dwell, row.case.method) for row in rows] == [
        ("simulated-2", "graph"),
        ("simulated-2", "dccnn"),
    ] * 2
    assert rows[0].figures.target_windows - rows[2].figures.target_windows == 8
    assert min(row.figures.matched_pd.value for row in rows[2:]) > 0.3


def test_a_dwell_in_the_manifest_is_marked_even_when_renamed(tmp_path):
    train("cfar", [labelled(1, seconds=20).scene()], tmp_path / "own")
    renamed = label(lambda: replace(recording(1, seconds=8), name="other"))
    results = evaluate(
        [renamed, labelled(2, seconds=8)], Study((str(tmp_path / "own"),), rivals=())
    )
    assert [row.trained_on_dwell for row in results.rows] == [True, False]
    assert "other *" in report.page(results)


def test_a_name_stays_text_in_the_report_and_nothing_is_fetched(capsys):
    name = "<script>[red]$x^$\x1b[2J"
    results = evaluate([label(lambda: replace(recording(seconds=8), name=name))], CFAR)
    page = report.page(results)
    report.print_tables(results)
    assert "<script>[red]$x^$?[2J" in capsys.readouterr().out
    assert "<script" not in page
    assert "http:" not in page
    assert page.count("<img") == page.count('src="data:image/png') == 2


def test_what_cannot_be_done_is_refused(monkeypatch):
    files = [labelled(seconds=8)]
    with pytest.raises(StreamdetError, match="no target to train on"):
        evaluate(files, Study(protocols=("leave-one-out",)))
    with pytest.raises(StreamdetError, match="no dwell '54'"):
        evaluate(files, Study(train=(("54",),)))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(StreamdetError, match="GB free"):
        evaluate(files, CFAR)
