import pytest

from streamdet.errors import StreamdetError
from streamdet.recordings.truth import TargetPath, Truth


def test_a_stationary_target_has_one_primary_and_its_span_is_neither():
    assert Truth.stationary(3, (2, 5)).labels([512], 512, 6).tolist() == [[0, -1, 1, -1, -1, 0]]
    assert Truth.stationary(1).labels([512], 512, 2).tolist() == [[1, 0]]
    assert not Truth().labels([512, 576], 512, 3).any()


def test_a_mover_is_labelled_where_it_is_and_not_once_it_has_left():
    truth = Truth((TargetPath(2, cells_per_pulse=1e-3),))
    labels = truth.labels([200, 1800, 9000], 400, 5)
    assert labels.tolist() == [[0, 1, 0, 0, 0], [0, 0, -1, 1, 0], [0] * 5]


def test_a_window_that_a_target_only_partly_fills_is_neither():
    truth = Truth((TargetPath(1, first_pulse=1000, end_pulse=2000),))
    assert truth.labels([1000, 1200, 1500, 2200, 2500], 500, 1)[:, 0].tolist() == [0, -1, 1, -1, 0]


def test_truth_survives_json_and_a_later_version_is_refused():
    truth = Truth((TargetPath(2.5, 1, 2, 1e-4, 5, 9),))
    assert Truth.from_json(truth.to_json()) == truth
    with pytest.raises(StreamdetError, match="version 2"):
        Truth.from_json('{"version": 2, "paths": []}')
