import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d
from scipy.stats import norm

from streamdet.evaluation import metrics

LEVEL = norm.isf(0.01)


def overlapping_scores(seed, hops=1000):
    """Unit normal scores from windows of 8 hops, with a target 2.5 higher in the first cell."""
    white = np.random.default_rng(seed).normal(size=(hops, 11))
    labels = np.tile([1, -1] + [0] * 9, (hops, 1))
    return uniform_filter1d(white, 8, axis=0, mode="wrap") * 8**0.5 + 2.5 * labels**2, labels


def measure(score, labels, level=LEVEL, pfa=0.01):
    rarity = -norm.logsf(score) / np.log(10)
    return metrics.measure(
        score, rarity, score > level, labels, pfa=pfa, hop_s=0.064, observation_s=0.512
    )


def test_rates_are_plain_counts_that_leave_spill_out():
    score, labels = overlapping_scores(0)
    figures = measure(score, labels)
    assert figures.pd.value == np.mean(score[:, 0] > LEVEL)
    assert figures.realised_pfa.value == np.mean(score[:, 2:] > LEVEL)
    assert figures.matched_pd.value == np.mean(score[:, 0] > np.sort(score[:, 2:], None)[-91])
    assert figures.independent_clutter_windows == 9000 // 8
    at = np.argmin(np.abs(metrics.CURVE_RATES - 0.01))
    assert figures.roc[at] == pytest.approx(figures.matched_pd.value)
    assert figures.realised_by_set[at] == pytest.approx(figures.realised_pfa.value)


def test_intervals_cover_the_truth_although_windows_overlap(monkeypatch):
    monkeypatch.setattr(metrics, "REPLICATES", 120)
    runs, pd = [measure(*overlapping_scores(seed)) for seed in range(60)], norm.sf(LEVEL - 2.5)
    for name, truth in (("pd", pd), ("matched_pd", pd), ("realised_pfa", 0.01)):
        rates = [getattr(figures, name) for figures in runs]
        assert np.mean([rate.low <= truth <= rate.high for rate in rates]) > 0.8
        assert np.mean([rate.high - rate.low for rate in rates]) < 1.1 * truth


def test_it_says_when_there_is_too_little_clutter():
    score, labels = overlapping_scores(0)
    assert measure(score, labels, pfa=1e-2).enough_clutter
    assert not measure(score, labels, pfa=1e-3).enough_clutter


def test_no_events_or_few_blocks_do_not_pass_for_certainty():
    score, labels = overlapping_scores(0)
    assert measure(score, labels, level=99).realised_pfa.high == pytest.approx(3 / 1125)
    assert measure(score, labels, level=-99).pd.low == pytest.approx(1 - 3 / 125)
    brief = measure(score[:100], labels[:100]).pd
    assert (brief.low, brief.high) == (0, 1)


def test_a_missing_class_gives_no_figure():
    score, labels = overlapping_scores(0)
    clutter, target = measure(score[:, 2:], labels[:, 2:]), measure(score[:, :1], labels[:, :1])
    assert clutter.pd is clutter.matched_pd is clutter.roc is None
    assert target.realised_pfa is target.matched_pd is target.realised_by_set is None


@given(st.lists(st.integers(0, 9), min_size=1, max_size=300), st.floats(1e-5, 0.1))
def test_a_threshold_never_lets_more_through_than_set_even_with_ties(scores, pfa):
    scores = np.array(scores)
    level = metrics.threshold(scores, pfa)
    assert np.mean(scores > level) <= pfa + 1e-9 < np.mean(scores >= level) + 2e-9


def test_the_papers_figure_is_precision_and_not_recall():
    labels = np.array([1] * 10 + [0] * 90 + [-1] * 5)
    logit = np.where(np.isin(np.arange(105), [0, 1, 2, 50, 102]), 1.0, -1.0)
    assert metrics.paper_figures(logit, labels) == metrics.PaperFigures(
        0.92, 0.9, 0.75, 0.3, 1 / 90
    )
