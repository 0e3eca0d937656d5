from collections import Counter

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.recordings import open_recording
from streamdet.training.scenes import identity, same_dwell
from tools.corpus import RECORDS, calibration_corpus, corpus, measured_record, record_names


def test_the_real_target_and_the_unclean_cell_are_never_records():
    files = " ".join(record.file for record in RECORDS.values())
    assert "dwell40_hh_cell07" not in files
    assert "dwell17_hh_cell14" not in files
    assert "dwell40" not in record_names()
    assert "dwell40" in record_names(with_40=True)


def test_records_are_left_out_by_name():
    assert record_names(["grimsby", "dwell18", "hi"]) == ["dwell17"]
    with pytest.raises(StreamdetError, match="no record"):
        record_names(["dwell54"])


def test_half_is_measured_and_calibration_shares_no_scene(measured):
    scenes = corpus(40, seconds=3)
    groups = Counter(scene.group for scene in scenes)
    assert groups["simulated"] == 20
    assert len(groups) == 6
    assert "ipix-40" not in groups
    assert not {scene.name for scene in scenes} & {scene.name for scene in calibration_corpus()}
    for scene in scenes[:12]:
        samples = np.concatenate([block.samples for block in scene.blocks()])
        assert samples.shape == (scene.pulses, len(scene.layout.pols), 14)
        assert np.isfinite(samples).all()


def test_records_are_single_cells_that_evaluation_would_recognise(measured):
    records = {name: measured_record(name) for name in record_names()}
    assert {record.layout.cells for record in records.values()} == {1}
    assert len(records["grimsby_rough"].layout.pols) == 4
    as_found = open_recording(measured / RECORDS["hi"].file, prf=1000)
    assert same_dwell(identity(records["hi"]), identity(as_found))
