from dataclasses import replace

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.recordings.dwells import DWELLS
from streamdet.training.labelling import label, training_scenes
from streamdet.training.scenes import TARGET
from tests.training.dwells import labelled, recording

UNKNOWN = replace(recording(seconds=8), truth=None)


def labels_of(file):
    return file.truth.labels(np.array([1000]), 512, 14)[0].tolist()


def test_the_ipix_table_outranks_the_flag_and_secondary_cells_are_neither():
    file = label(lambda: replace(UNKNOWN, dwell=DWELLS[17]), target_cell=3)
    assert labels_of(file) == [0] * 7 + [-1, 1, -1, -1, 0, 0, 0]


def test_a_stated_target_spills_30_m_unless_the_span_is_stated():
    assert labels_of(label(lambda: UNKNOWN, 2))[:5] == [-1, 1, -1, -1, 0]
    assert labels_of(label(lambda: UNKNOWN, 2, (2, 3)))[:5] == [0, 1, -1, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), "--target-cell"), ((15,), "cells 1 to 14"), ((7, (8, 9)), "must include")],
)
def test_missing_or_impossible_labels_are_refused(arguments, message):
    with pytest.raises(StreamdetError, match=message):
        label(lambda: UNKNOWN, *arguments)


def test_a_short_recording_is_refused():
    with pytest.raises(StreamdetError, match=r"lasts 2\.0 s"):
        labelled(seconds=2)


def test_clutter_alone_gets_targets_to_train_on_and_none_to_calibrate_on():
    scenes, held_out = training_scenes([labelled(scr_db=None)], seed=0, effort=0.01)

    def has_target(scene):
        return (scene.labels(np.array([scene.pulses // 2 + 256]), 512) == TARGET).any()

    assert len(scenes) > 1
    assert all(map(has_target, scenes))
    assert not any(map(has_target, held_out))
