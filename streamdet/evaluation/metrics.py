"""Rates with intervals, from scores and labels of shape [hop, cell]."""

from dataclasses import dataclass

import numpy as np

from streamdet.training.scenes import CLUTTER, TARGET

REPLICATES = 500
MIN_BLOCK_S = 4.0
BLOCK_OBSERVATIONS = (2, 4)  # the fewer only where the record is short
MIN_BLOCKS = 4
MIN_FALSE_ALARMS = 10
CURVE_RATES = np.logspace(-4, 0, 33)[:-1]


@dataclass(frozen=True)
class Rate:
    """A proportion with its 95 % interval, which is 0 to 1 where the record is too short."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Figures:
    """One method on one dwell. A figure is None where there is no window to measure it on."""

    pd: Rate | None  # at the method's own threshold
    realised_pfa: Rate | None  # at the same threshold
    matched_pd: Rate | None  # at the threshold that gives the set rate on the test clutter
    target_windows: int
    clutter_windows: int
    independent_clutter_windows: int
    enough_clutter: bool
    roc: list[float] | None  # Pd at each of CURVE_RATES, realised
    realised_by_set: list[float] | None  # the realised rate at each of CURVE_RATES, set


@dataclass(frozen=True)
class PaperFigures:
    """The deep-forest paper's figures: each window goes to the likelier class."""

    accuracy: float
    always_clutter_accuracy: float
    precision: float | None  # equation 26, which the paper calls the detection probability
    recall: float | None
    false_alarm_rate: float | None


def measure(
    score: np.ndarray,
    rarity: np.ndarray,
    detected: np.ndarray,
    labels: np.ndarray,
    *,
    pfa: float,
    hop_s: float,
    observation_s: float,
    seed: int = 0,
) -> Figures:
    """The figures over the windows labelled TARGET or CLUTTER."""
    rows = np.flatnonzero(np.isin(labels, (TARGET, CLUTTER)).any(axis=1))
    score, rarity, detected = score[rows], rarity[rows], detected[rows]
    target, clutter = labels[rows] == TARGET, labels[rows] == CLUTTER
    least, most = (max(MIN_BLOCK_S, n * observation_s) / hop_s for n in BLOCK_OBSERVATIONS)
    block_hops = round(np.clip(len(rows) / MIN_BLOCKS, least, most))
    weights = block_weights(len(rows), block_hops, np.random.default_rng(seed))
    share = min(hop_s / observation_s, 1.0)
    independent = int(clutter.sum() * share)
    both = target.any() and clutter.any()
    return Figures(
        pd=_rate(detected, target, weights, share),
        realised_pfa=_rate(detected, clutter, weights, share),
        matched_pd=_matched_pd(score, target, clutter, pfa, weights, share) if both else None,
        target_windows=int(target.sum()),
        clutter_windows=int(clutter.sum()),
        independent_clutter_windows=independent,
        enough_clutter=pfa * independent >= MIN_FALSE_ALARMS,
        roc=_share_above(score[target], threshold(score[clutter], CURVE_RATES)) if both else None,
        realised_by_set=(
            _share_above(rarity[clutter], -np.log10(CURVE_RATES)) if clutter.any() else None
        ),
    )


def threshold(clutter_scores: np.ndarray, pfa: float | np.ndarray) -> np.ndarray:
    """The lowest score that no more than `pfa` of the clutter exceeds."""
    descending = np.sort(clutter_scores)[::-1]
    return descending[np.floor(np.asarray(pfa) * len(descending) + 1e-9).astype(int)]


def rarity_among(clutter_scores: np.ndarray, score: np.ndarray) -> np.ndarray:
    """-log10 of the share of the clutter that scores at least as high; infinite past its top."""
    at_least = len(clutter_scores) - np.searchsorted(np.sort(clutter_scores), score)
    with np.errstate(divide="ignore"):
        return -np.log10(at_least / len(clutter_scores)).astype(np.float32)


def block_weights(hops: int, block_hops: int, rng: np.random.Generator) -> np.ndarray:
    """[replicate, hop]: how often a circular block bootstrap draws each hop.

    Windows overlap and waves outlast them, so whole stretches of time are drawn, with all their
    cells. There are no replicates where the record holds too few blocks to vary.
    """
    blocks = round(hops / block_hops)
    if blocks < MIN_BLOCKS:
        return np.empty((0, hops), np.float32)
    starts = rng.integers(hops, size=(REPLICATES, blocks, 1))
    drawn = ((starts + np.arange(block_hops)) % hops).reshape(REPLICATES, -1)
    return np.array([np.bincount(row, minlength=hops) for row in drawn], np.float32)


def _share_above(values: np.ndarray, levels: np.ndarray) -> list[float]:
    return (1 - np.searchsorted(np.sort(values), levels, side="right") / len(values)).tolist()


def _rate(hit: np.ndarray, trial: np.ndarray, weights: np.ndarray, share: float) -> Rate | None:
    if not trial.any():
        return None
    hits, trials = (hit & trial).sum(axis=1), trial.sum(axis=1)
    drawn = weights @ trials
    replicates = (weights @ hits)[drawn > 0] / drawn[drawn > 0]
    return _interval(hits.sum() / trials.sum(), replicates, trials.sum() * share)


def _matched_pd(
    score: np.ndarray,
    target: np.ndarray,
    clutter: np.ndarray,
    pfa: float,
    weights: np.ndarray,
    share: float,
) -> Rate:
    """Each replicate finds its own threshold, whose error is much of the interval."""
    order = np.argsort(score[clutter])[::-1]
    descending, clutter_hop = score[clutter][order], np.nonzero(clutter)[0][order]
    target_score, target_hop = score[target], np.nonzero(target)[0]
    replicates = []
    for weight in weights:
        above, drawn = np.cumsum(weight[clutter_hop]), weight[target_hop]
        if above[-1] and drawn.any():
            level = descending[np.searchsorted(above, pfa * above[-1], side="right")]
            replicates.append(drawn[target_score > level].sum() / drawn.sum())
    value = np.mean(target_score > threshold(descending, pfa))
    return _interval(value, np.array(replicates), len(target_score) * share)


def _interval(value: float, replicates: np.ndarray, independent: float) -> Rate:
    if not len(replicates):
        return Rate(float(value), 0.0, 1.0)
    low, high = np.quantile(replicates, (0.025, 0.975))
    # With no misses, or no false alarms, every replicate agrees: use the rule of three.
    unseen = min(3 / independent, 1.0)
    low, high = min(low, value, 1 - unseen), max(high, value, unseen)
    return Rate(float(value), float(low), float(high))


def paper_figures(logit: np.ndarray, labels: np.ndarray) -> PaperFigures:
    said_target = logit > 0
    target, clutter = labels == TARGET, labels == CLUTTER
    true, false = (said_target & target).sum(), (said_target & clutter).sum()
    windows = target.sum() + clutter.sum()
    return PaperFigures(
        accuracy=float((true + clutter.sum() - false) / windows),
        always_clutter_accuracy=float(clutter.sum() / windows),
        precision=_ratio(true, true + false),
        recall=_ratio(true, target.sum()),
        false_alarm_rate=_ratio(false, clutter.sum()),
    )


def _ratio(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
