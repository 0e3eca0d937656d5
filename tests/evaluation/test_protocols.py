import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.evaluation.dwells import survey_all
from streamdet.evaluation.protocols import folds
from streamdet.evaluation.study import PAPERS, PROTOCOLS, Study
from tests.training.dwells import labelled

A, B, EMPTY = (f"simulated-{seed}" for seed in range(3))


@pytest.fixture(scope="module")
def dwells():
    ratios = (8, 8, None)
    return survey_all([labelled(n, seconds=60, cells=9, scr_db=r) for n, r in enumerate(ratios)])


def seconds(mask):
    return np.flatnonzero(mask.any(axis=1))[[0, -1]] * 0.064


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_window_has_two_roles(dwells, protocol):
    made = list(folds(protocol, dwells, Study(train=((A,), (A, B)), test=(A, EMPTY))))
    assert made
    for fold in made:
        for name in (A, B, EMPTY):
            roles = sum(part.get(name, 0) + 0 for part in (fold.train, fold.calibration, fold.test))
            assert np.max(roles) <= 1


def test_chronological_parts_share_no_pulse_and_leave_the_gap(dwells):
    study = Study(observations_s=(0.512, 2.048), gap_s=9)
    fold, _ = folds("chronological", dwells, study)
    train, calibration, test = (seconds(p[A]) for p in (fold.train, fold.calibration, fold.test))
    assert calibration[0] - train[1] > study.span_s > 2.048
    assert test[0] - calibration[1] > 9
    assert test == pytest.approx([40, 60], abs=0.2)


def test_leave_one_out_never_trains_on_the_tested_dwell(dwells):
    sides = [(set(f.train), set(f.test)) for f in folds("leave-one-out", dwells, Study())]
    assert sides == [({B, EMPTY}, {A}), ({A, EMPTY}, {B}), ({A, B}, {EMPTY})]


def test_a_named_dwell_on_both_sides_is_split_in_time(dwells):
    (fold,) = folds("named", dwells, Study(train=((A,),), test=(A, B)))
    assert seconds(fold.train[A])[1] < seconds(fold.test[A])[0]
    assert fold.test[B].all()
    (fold,) = folds("named", dwells, Study(train=((A,),)))
    assert set(fold.test) == {B, EMPTY}


def test_the_random_split_is_two_to_one_and_says_that_it_leaks(dwells):
    fold, _ = folds("random", dwells, Study())
    assert "leaks" in fold.split
    assert fold.test[A].mean() == pytest.approx(1 / 3, abs=0.02)
    assert (fold.test[A][1:] & fold.train[A][:-1]).any()


def test_a_dwell_too_short_to_split_is_refused(dwells):
    with pytest.raises(StreamdetError, match="too short"):
        list(folds("chronological", dwells, Study(gap_s=38)))


def test_the_graph_paper_has_its_seven_training_sets():
    assert len({frozenset(names) for names in Study(**PAPERS["graph"]).train}) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocols": ("kfold",)}, "protocol must be"),
        ({"protocols": ("named",)}, "--train"),
        ({"rivals": ("knn",)}, "needs training"),
        ({"rivals": ("oracle",)}, "rival must be"),
        ({"pols": (("HX",),)}, "polarization"),
        ({"gap_s": 0.5}, "gap"),
        ({"pfa": 0.5}, "pfa"),
        ({"models": ("graph",), "protocols": ("random",), "observations_s": (0.256,)}, "or more"),
    ],
)
def test_impossible_studies_are_refused(options, message):
    with pytest.raises(StreamdetError, match=message):
        Study(**options)
