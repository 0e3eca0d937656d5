import numpy as np
import pytest

from streamdet import Block, Layout, StreamdetError


@pytest.mark.parametrize("pols", ["hh,vv", "HH VV", "HH, VV", ["hh", "Vv"]])
def test_a_layout_takes_what_people_write(pols):
    layout = Layout(1000, 14.0, pols)
    assert (layout.pols, repr(layout.cells)) == (("HH", "VV"), "14")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cells": 2.5}, "whole"),
        ({"cells": 0}, "from 1"),
        ({"pols": "HH,HH"}, "distinct"),
        ({"carrier_hz": 9.39}, "carrier in Hz"),
    ],
)
def test_an_impossible_layout_is_refused(fields, cause):
    with pytest.raises(StreamdetError, match=cause):
        Layout(**{"prf_hz": 1000, "cells": 14, **fields})


def test_pieces_keep_every_pulse_with_its_number_time_and_bearing():
    ramp = np.arange(10, dtype=np.float32)
    block = Block(Layout(1000, 1), ramp.reshape(10, 1, 1) * 1j, 100, 50.0, ramp)
    pieces = list(block.pieces(4))
    assert [(p.first_pulse, p.end_pulse) for p in pieces] == [(100, 104), (104, 108), (108, 110)]
    assert [p.time for p in pieces] == pytest.approx([50, 50.004, 50.008], abs=1e-9)
    assert np.array_equal(np.concatenate([p.samples for p in pieces]), block.samples)
    assert np.array_equal(np.concatenate([p.azimuth_deg for p in pieces]), ramp)
