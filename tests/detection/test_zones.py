import math

import numpy as np
import pytest

from streamdet import Layout, StreamdetError
from streamdet.detection.zones import Zone, excluded_cells

LAYOUT = Layout(1000, 6, first_range_m=1000.0002, spacing_m=15)


@pytest.mark.parametrize(
    ("zones", "azimuth_deg", "cells"),
    [
        ([Zone(range_m=(1015, 1045))], math.nan, [2, 3, 4]),
        ([Zone(cells=(1, 1)), Zone(cells=(5, 99))], 0, [1, 5, 6]),
        ([Zone(range_m=(0, 1000), azimuth_deg=(350, 10))], 359, [1]),
        ([Zone(range_m=(0, 1000), azimuth_deg=(350, 10))], 10, [1]),
        ([Zone(azimuth_deg=(350, 10))], 11, []),
        ([Zone(azimuth_deg=(0, 360))], 123, [1, 2, 3, 4, 5, 6]),
        ([Zone(azimuth_deg=(0, 360))], math.nan, []),
    ],
)
def test_the_cells_that_zones_cover(zones, azimuth_deg, cells):
    assert (np.flatnonzero(excluded_cells(zones, LAYOUT, azimuth_deg)) + 1).tolist() == cells


def test_a_range_zone_does_not_blind_a_radar_that_states_no_range():
    assert not Zone(range_m=(0, 1e6)).covers(Layout(1000, 6), 0).any()


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"range_m": (9, 1)},
        {"range_m": (math.nan, 1)},
        {"azimuth_deg": (0, 361)},
        {"cells": (0, 3)},
        {"cells": (1, 2, 3)},
    ],
)
def test_a_senseless_zone_is_refused(limits):
    with pytest.raises(StreamdetError, match="zone"):
        Zone(**limits)
