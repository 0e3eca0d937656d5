"""The two kinds of work item: a bundle on one dwell, and one method trained in one fold."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet.errors import StreamdetError
from streamdet.evaluation import metrics
from streamdet.evaluation.cache import Cache
from streamdet.evaluation.classifiers import Classifier, feature_columns, fit_classifier
from streamdet.evaluation.dwells import Dwell
from streamdet.evaluation.protocols import Fold
from streamdet.evaluation.study import ON_MAPS, Study
from streamdet.evaluation.variants import VARIANTS
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.graph.scorer import windows_in
from streamdet.training.calibration import decide
from streamdet.training.scenes import CLUTTER, TARGET

MAX_ROWS = 30_000  # of features, for one fit
MAX_IMAGE_CHANNELS = 48_000  # 150 MB
MIN_TRAINING_WINDOWS = 2_000
BLOCKS_PER_DWELL = 6
_IMAGES_AT_ONCE = 2_048

# Scores [hop, cell] for at least the masked windows of the named dwell, and NaN elsewhere.
Scorer = Callable[[str, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Fit:
    """Of a method on features."""

    accuracy: float  # on the rows that it was fitted to
    seconds: float | None  # of CPU; None where one fit serves many methods


@dataclass(frozen=True)
class Scored:
    """One method on one dwell, all [hop, cell]. The score is NaN where it made no decision."""

    score: np.ndarray
    rarity: np.ndarray  # -log10 of the lowest set rate at which it would detect
    detected: np.ndarray
    lines: np.ndarray  # [hop, cell, (Doppler in Hz, strength in dB)]
    fit: Fit | None = None


@dataclass(frozen=True)
class Playback:
    bundle: Bundle
    dwell: Dwell
    pols: tuple[str, ...]
    observation_s: float
    pfa: float


def play(item: Playback) -> Scored:
    """Run the Detector over the dwell, just as `detect` does."""
    dwell = item.dwell
    made = decide(dwell.scene.with_pols(item.pols), item.bundle, item.observation_s, pfa=item.pfa)
    score, rarity = np.full((2, *dwell.shape), np.nan, np.float32)
    detected, rows = np.zeros(dwell.shape, bool), dwell.row(made.end_pulse)
    score[rows] = np.where(made.live, made.score, np.nan)
    rarity[rows], detected[rows] = made.rarity, made.detected
    lines = np.zeros((*dwell.shape, 2), np.float32)
    lines[rows] = np.stack([made.doppler_hz, made.strength_db], axis=2)
    return Scored(score, rarity, detected, lines)


@dataclass(frozen=True)
class Trial:
    method: str
    fold: Fold
    pols: tuple[str, ...]
    study: Study
    dwells: dict[str, Dwell]
    caches: dict[str, Cache]


def run_trial(trial: Trial) -> dict[tuple[str, float], Scored]:
    """Train, set the threshold on held-out clutter, and test: by dwell name and observation."""
    results = {}
    for observation_s, scorer, fit in (_on_maps if trial.method in ON_MAPS else _on_features)(
        trial
    ):
        parts = []
        for name, mask in trial.fold.calibration.items():
            mask = mask & (trial.dwells[name].labels(observation_s) == CLUTTER)
            parts.append(scorer(name, mask)[mask])
        clutter = np.concatenate(parts)
        clutter = clutter[np.isfinite(clutter)]
        if not len(clutter):
            raise StreamdetError(f"no clutter in {_trained_on(trial)} can set a threshold")
        level = metrics.threshold(clutter, trial.study.pfa)
        for name, mask in trial.fold.test.items():
            score = scorer(name, mask)
            rarity = metrics.rarity_among(clutter, score)
            lines = trial.caches[name].strongest_lines(trial.pols)
            results[name, observation_s] = Scored(score, rarity, score > level, lines, fit)
    return results


def _on_features(trial: Trial) -> Iterator[tuple[float, Scorer, Fit | None]]:
    """One classifier for each observation. Polarizations share it, and average their scores."""
    columns = feature_columns(trial.method)
    for observation_s in trial.study.observations_s:
        tables = {
            name: cache.six[observation_s][:, :, cache.pol_index(trial.pols)][..., columns]
            for name, cache in trial.caches.items()
        }
        (x, y, blocks), began_s = _rows(trial, tables, observation_s), time.thread_time()
        classify = fit_classifier(trial.method, x, y, blocks, trial.study)
        seconds = None if trial.method in VARIANTS["depth"] else time.thread_time() - began_s
        fit = Fit(float(np.mean((classify(x) > 0) == (y == TARGET))), seconds)
        yield observation_s, partial(_classified, classify, tables), fit


def _classified(
    classify: Classifier, tables: dict[str, np.ndarray], name: str, mask: np.ndarray
) -> np.ndarray:
    whole = mask[..., None] & np.isfinite(tables[name]).all(axis=3)
    scores = np.zeros(whole.shape, np.float32)
    if whole.any():
        scores[whole] = classify(tables[name][whole])
    with np.errstate(invalid="ignore"):
        return scores.sum(axis=2) / whole.sum(axis=2, dtype=np.float32)


def _rows(
    trial: Trial, tables: dict[str, np.ndarray], observation_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training rows, their labels, and the block of time that each lies in."""
    parts = []
    for number, (name, mask) in enumerate(trial.fold.train.items()):
        labels = trial.dwells[name].labels(observation_s)
        known = mask & np.isin(labels, (TARGET, CLUTTER))
        hop, cell, pol = np.nonzero(known[..., None] & np.isfinite(tables[name]).all(axis=3))
        block = hop * BLOCKS_PER_DWELL // (hop.max(initial=0) + 1) + number * BLOCKS_PER_DWELL
        parts.append((tables[name][hop, cell, pol], labels[hop, cell], block))
    x, y, blocks = map(np.concatenate, zip(*parts, strict=True))
    kept = _sample(trial, y, MAX_ROWS, trial.study.working_sizing.rows)
    return x[kept], y[kept], blocks[kept]


def _on_maps(trial: Trial) -> Iterator[tuple[float, Scorer, Fit | None]]:
    """One network for 0.512 s images. Longer observations average its scores, as `graph` does."""
    from streamdet.training.graph import fit_graph
    from streamdet.training.graph.rivals import fit_rival

    fit = fit_graph if trial.method == "graph" else partial(fit_rival, trial.method)
    inputs = Cache.images if trial.method == "graph" else Cache.pairs
    network = fit(
        *_images(trial, inputs), seed=trial.study.seed, descent=trial.study.working_sizing.descent
    )
    odds = {name: np.full(dwell.shape, np.nan, np.float32) for name, dwell in trial.dwells.items()}

    def averaged(windows: int) -> Scorer:
        def scorer(name: str, mask: np.ndarray) -> np.ndarray:
            ahead = np.pad(mask, ((0, windows - 1), (0, 0)))
            needed = sliding_window_view(ahead, windows, axis=0).any(axis=2)
            hops, cells = np.nonzero(needed & np.isnan(odds[name]))
            for at in range(0, len(hops), _IMAGES_AT_ONCE):
                hop, cell = hops[at : at + _IMAGES_AT_ONCE], cells[at : at + _IMAGES_AT_ONCE]
                images, live = inputs(trial.caches[name], hop, cell, trial.pols)
                if (some := live.any(axis=1)).any():
                    odds[name][hop[some], cell[some]] = network.score(images[some], live[some])
            behind = np.pad(odds[name], ((windows - 1, 0), (0, 0)), constant_values=np.nan)
            return sliding_window_view(behind, windows, axis=0).mean(axis=2)

        return scorer

    for observation_s in trial.study.observations_s:
        yield observation_s, averaged(windows_in(observation_s)), None


def _images(
    trial: Trial, inputs: Callable[..., tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training windows: their images, their live polarizations and their labels."""
    names, places = list(trial.fold.train), []
    for number, name in enumerate(names):
        labels, cache = (
            trial.dwells[name].labels(min(trial.study.observations_s)),
            trial.caches[name],
        )
        live = cache.run_hops[:, :, cache.pol_index(trial.pols)].any(axis=2)
        hop, cell = np.nonzero(trial.fold.train[name] & live & np.isin(labels, (TARGET, CLUTTER)))
        places.append(np.stack([np.full(len(hop), number), hop, cell, labels[hop, cell]]))
    every = np.hstack(places)
    owner, hop, cell, y = every[:, _sample(trial, every[3], MAX_IMAGE_CHANNELS // len(trial.pols))]
    parts = [
        inputs(trial.caches[name], hop[owner == number], cell[owner == number], trial.pols)
        for number, name in enumerate(names)
    ]
    images, live = map(np.concatenate, zip(*parts, strict=True))
    return images, live, y


def _sample(trial: Trial, labels: np.ndarray, most: int, stated: int | None = None) -> np.ndarray:
    """Sorted indices of a fair sample of the training windows, as many as the effort allows."""
    count = stated or max(round(most * min(trial.study.effort, 2)), MIN_TRAINING_WINDOWS)
    kept = np.sort(np.random.default_rng(trial.study.seed).permutation(len(labels))[:count])
    for label, word in ((TARGET, "target"), (CLUTTER, "clutter")):
        if np.count_nonzero(labels[kept] == label) < 20:
            raise StreamdetError(f"too few {word} windows to train on in {_trained_on(trial)}")
    return kept


def _trained_on(trial: Trial) -> str:
    return ", ".join(trial.fold.train)
