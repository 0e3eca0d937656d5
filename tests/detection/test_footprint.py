"""The memory that a geometry needs."""

import threading
import tracemalloc

import numpy as np
import pytest

from streamdet import Layout
from streamdet.detection import footprint
from streamdet.detection.stages import Stages
from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import KINDS, load_bundle


@pytest.mark.parametrize("model", KINDS)
def test_the_bytes_of_further_cells_are_those_that_were_allocated(model):
    bundle, held, allocated = load_bundle(model), [], []
    for cells in (1, 32, 64):
        tracemalloc.start()
        stages = Stages(bundle, Layout(1000.0, cells, ("HH", "VV")), 0.512, 1)
        allocated.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        held.append(footprint.held_bytes(stages))
    assert held[2] - held[1] == pytest.approx(allocated[2] - allocated[1], rel=0.1)


def test_what_another_thread_allocates_meanwhile_refuses_no_radar(monkeypatch):
    monkeypatch.setattr(footprint, "free_bytes", lambda: 1e9)
    others = []

    def build(layout):
        other = threading.Thread(target=lambda: others.append(np.empty(layout.cells << 17)))
        other.start()
        other.join()
        return np.empty((layout.cells, round(layout.prf_hz)))

    footprint.check_fits(Layout(1000.0, 4000), build)
    with pytest.raises(StreamdetError, match=r"need 1\.2 GB"):
        footprint.check_fits(Layout(20_000.0, 5000), build)
