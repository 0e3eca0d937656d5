"""The antenna's kernels against their equations, and the slots of a compass."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.compass import FORGET_S, Compass
from streamdet.detection.antenna import drop_strays, dwell_start, hold, part_medians
from streamdet.scorers.calibration import rescaled
from tests.signals import off_deg

pytestmark = pytest.mark.kernels
seeds = st.integers(0, 2**31)


@given(seeds)
def test_the_medians_are_unwrapped_through_north(seed):
    angles = 359 + np.random.default_rng(seed).normal(0, 3, 56)
    expected = np.median(angles.reshape(8, 7), axis=1)
    np.testing.assert_allclose(part_medians(angles % 360, 359.0), expected)


@given(seeds)
def test_a_dwell_starts_where_fewest_angles_are_on_the_wrong_side(seed):
    rng = np.random.default_rng(seed)
    angles = np.where(np.arange(64) < rng.integers(64), 350, 10) + rng.normal(0, 4, 64)
    out = off_deg(angles, 10) > 8
    wrong = [(~out[:start]).sum() + out[start:].sum() for start in range(64)]
    assert dwell_start(angles, 10.0, 8.0) == np.argmin(wrong)
    present = np.ones(64, bool)
    drop_strays(angles, 350.0, 8.0, present)
    strays = np.logical_and.accumulate(off_deg(angles, 350)[::-1] > 8)[::-1]
    assert np.array_equal(present, ~strays)


@given(seeds)
def test_the_held_hops_are_the_latest_within_the_spread(seed):
    hops = np.random.default_rng(seed).normal(0, 0.2, 80).cumsum().reshape(10, 8)
    count, mean_deg = hold(hops[-1], 2.0, hops[1:-1].ravel().copy())
    assert count == sum(np.ptp(hops[-n:]) <= 2 for n in range(1, 9))
    assert mean_deg == pytest.approx(hops[-count:].mean() if count else hops[-1, -1])


@given(seeds)
def test_rescaled_scores_are_as_rare(seed):
    rng = np.random.default_rng(seed)
    own, wanted = rng.uniform(0.1, 1, (2, 12)).cumsum(axis=1)
    score = rng.uniform(own[0], own[-1], 20)
    np.testing.assert_allclose(rescaled(score, own, wanted), np.interp(score, own, wanted))


def test_bearings_are_bounded_in_number_and_age_out():
    compass = Compass(1.0, list, most=20)
    for step in range(100):
        compass.point(3.0 * step, step)
        compass.current.seen_s = step
    assert len(compass.slots) == 20
    compass.point(330.0, 100 + FORGET_S)
    assert len(compass.slots) == 2
