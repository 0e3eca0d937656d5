import numpy as np
import pytest

from streamdet import Layout
from streamdet.tracking.confirmation import BASE, Confirmation


def settled(cells=100, per_hour=0.1, peaks=()):
    confirmation = Confirmation(Layout(1000.0, cells), 0.512)
    confirmation.per_hour = per_hour
    confirmation.watch(5 * 3600 / cells)
    for peak in peaks:
        confirmation.note(peak)
    return confirmation.needed()


def test_the_rate_is_shared_by_all_the_cells():
    assert settled(100, 0.1) < settled(4000, 0.1)
    assert settled(100, 1.0) == pytest.approx(settled(1000, 10.0), rel=1e-3)


def test_a_sea_of_long_bursts_needs_more_but_no_traffic_can_ask_for_much_more():
    mild, usual, rough = (settled(peaks=[BASE + excess] * 40) for excess in (5, 14, 25))
    assert mild < usual < rough < settled(peaks=[1e6] * 400) < 2.2 * usual


@pytest.mark.parametrize(("rate", "excess"), [(1.5, 10), (3, 12), (6, 15)])
@pytest.mark.parametrize("per_hour", [10, 50])
def test_the_setting_holds_although_no_confirmed_track_is_learned_from(rate, excess, per_hour):
    """Events in an hour of one cell, and their mean excess. The prior pulls on both."""
    rng, hours, false = np.random.default_rng(0), 40, 0
    confirmation = Confirmation(Layout(1000.0, 100), 0.512)
    confirmation.per_hour = per_hour
    for events in rng.poisson(rate * 100 * 10 / 3600, hours * 360):
        confirmation.watch(10)
        for peak in BASE + rng.exponential(excess, events):
            if peak >= confirmation.needed():
                false += 1
            else:
                confirmation.note(peak)
    assert 0.5 < false / (per_hour * hours) < 1.5
