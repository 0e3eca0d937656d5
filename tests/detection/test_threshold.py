import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from streamdet import Layout
from streamdet.detection.threshold import Threshold, realised_pfa
from streamdet.frontend.references import References
from streamdet.scorers.calibration import Habits, calibrated_scores, calibration_table
from tests.detection import naive_threshold

HOPS_30_S, HABITS = 470, Habits()


def clutter(seed, hops, cells=14):
    """Scores with a heavy tail, which overlapping windows make come in clusters."""
    smooth = uniform_filter1d(np.random.default_rng(seed).normal(size=(hops, cells)), 4, axis=0)
    return np.exp(smooth).astype(np.float32)


SCORES = calibrated_scores([calibration_table(0.512, [clutter(0, 100_000)])], 0.512)


def follow(history, pfa=1e-2, echoes=None, sea=0.0):
    """The thresholds, the rarities, and the threshold's own estimate of its rate."""
    cells = history.shape[1]
    threshold = Threshold(SCORES, References(Layout(1000.0, cells)), 8, HABITS)
    echoes, live = np.zeros(history.shape, bool) if echoes is None else echoes, np.ones(cells, bool)
    sea = np.full(cells, sea, np.float32)
    rows = [
        threshold.apply(s, live, echo, sea, pfa) for s, echo in zip(history, echoes, strict=True)
    ]
    return *np.array(rows).transpose(1, 0, 2), realised_pfa([threshold], pfa)


@pytest.mark.kernels
def test_equals_its_twin():
    history = 1.5 * clutter(1, 300)
    history[100:250, 4] += 9
    echoes = np.zeros(history.shape, bool)
    echoes[50:90, 11] = True
    table = References(Layout(1000.0, 14)).table
    history[5:9, 8:] *= 6
    sea = np.linspace(0, 3, 14)
    expected = naive_threshold.thresholds(history, echoes, sea, SCORES, table, 3e-3)
    np.testing.assert_allclose(follow(history, 3e-3, echoes, sea)[0], expected, atol=2e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.5, 4), (0.4, -3)])
def test_holds_each_rate_on_a_sea_unlike_the_calibration(scale, shift):
    history = scale * clutter(2, 25_000) + shift
    threshold, rarity, estimate = follow(history)
    assert np.array_equal(history > threshold, rarity > 2)
    for decades in (1, 2, 3):
        assert 0.67 < np.mean(rarity[2 * HOPS_30_S :] > decades) * 10**decades < 1.5
    assert estimate == pytest.approx(np.mean(rarity[-1500:] > 2), rel=0.3)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_is_back_in_its_band_30_s_after_the_sea_changes(scale):
    history = clutter(3, 3000, 100)
    history[1500:] *= scale
    assert 0.67 < 100 * np.mean(follow(history)[1][1500 + HOPS_30_S :] > 2) < 1.5


def test_holds_on_both_sides_of_an_edge():
    history = clutter(4, 8000)
    history[:, 7:] += 1
    alarms = follow(history)[1][2 * HOPS_30_S :] > 2
    assert 0.67 < 100 * alarms[:, :7].mean() < 1.5
    assert 0.67 < 100 * alarms[:, 7:].mean() < 1.5


def test_a_calm_sea_and_a_spiky_one_beside_it_are_learned_apart():
    history, beyond = clutter(8, 6000, 60), np.arange(60) >= 30
    history[:, beyond] = 3 * history[:, beyond] - 2
    alarms = follow(history, sea=4.6 * beyond)[1][HOPS_30_S:] > 2
    assert 0.67 < 100 * alarms[:, 22:30].mean() < 1.5
    assert 0.67 < 100 * alarms[:, 30:38].mean() < 1.5


def test_early_spikes_do_not_lift_the_threshold_over_every_score():
    history, ceiling = clutter(9, 100), SCORES[15]
    history[4:12, [1, 5, 9, 12]] = 0.9 * ceiling
    assert follow(history, 1e-3)[0].max() < ceiling


def test_a_target_that_stays_for_an_hour_neither_fades_nor_moves_the_rate():
    history = clutter(5, 56_250)
    history[:, 5:8] += np.float32([1, 2.5, 1])
    alarms = follow(history)[1] > 2
    with_exact_threshold = np.mean(history[:, 6] > np.quantile(history[:, :5], 0.99))
    assert alarms[-15_000:, 6].mean() > with_exact_threshold - 0.05
    assert 0.67 < 100 * np.delete(alarms, [5, 6, 7], axis=1).mean() < 1.5


def test_the_calibration_rises_even_through_ties():
    table = calibration_table(0.512, [np.repeat([0.0, 1.0], 5000)])
    assert (np.diff(table["scores"]) > 0).all()


@pytest.mark.parametrize(("cells_per_hop", "width"), [(0, 3), (0.03, 3), (0.12, 2), (0.02, 25)])
def test_no_echo_moves_the_threshold(cells_per_hop, width):
    """However strong, wide or fast, and however often it comes."""
    clean, hop = clutter(6, 4000, 60), np.arange(4000)[:, None]
    lit = (abs(np.arange(60) - 15 - cells_per_hop * (hop % 250)) < width / 2) & (hop % 250 < 200)
    lit &= hop > 500
    flagged = lit & np.roll(lit, 20, axis=0) & (width > 6)  # the front end knows a ship within 2 s
    usual, busy = follow(clean, 1e-3)[0], follow(clean + 50 * lit, 1e-3, flagged)[0]
    decade = SCORES[11] - SCORES[7]
    assert abs(np.median((busy - usual)[1000:])) < 0.15 * decade
    assert np.quantile((busy - usual)[1000:], 0.99) < 1.2 * decade


def test_the_realised_rate_waits_for_enough_data_at_the_present_setting():
    threshold, live = (
        Threshold(SCORES, References(Layout(1000.0, 14)), 8, HABITS),
        np.ones(14, bool),
    )
    seen = []
    for hop, score in enumerate(clutter(7, 2000)):
        pfa = 1e-1 if hop < 1000 else 1e-3
        seen.append(realised_pfa([threshold], pfa))
        threshold.apply(score, live, ~live, np.zeros(14, "f4"), pfa)
    assert seen[999] == pytest.approx(0.1, rel=0.2)
    assert seen[1000:1300] == [None] * 300
    assert seen[-1] < 4e-3
