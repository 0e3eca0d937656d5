"""A bundle tuned to the sea in unlabelled recordings, and the proof that it is better there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.recordings import Recording
from streamdet.scorers.bundle import Bundle, check_destination, save_bundle
from streamdet.training.calibration import decide
from streamdet.training.clutter import clutter_scenes
from streamdet.training.default.tuning import check_tunable, tune
from streamdet.training.scenes import CLUTTER, TARGET, Scene, identity, simulated_scenes
from streamdet.training.untracked import SLOT_S, pieces_of
from streamdet.training.work import run_all

MOST_READ, MOST_KEPT = 1_500_000_000, 40_000_000  # samples, over all the recordings
KEPT_BACK = 0.35  # of the time
SCENE_S = 12.0
FITTED_SAMPLES, TESTED_SAMPLES, MOST_SCENES = 40e6, 14e6, 140  # in all the scenes
OTHER_SEAS, OTHER_SEED = 24, 20_000
RATES, OBSERVATION_S = (1e-2, 1e-3), 0.512
MOST_LOSS_ELSEWHERE = 0.03  # of Pd
DRAWN_BACK = 0.3  # keeps most of the gain here, and little of the loss elsewhere


@dataclass(frozen=True)
class Adaptation:
    """Misses are shares of the simulated targets' windows, as [before or after, rate]."""

    tracks: int  # that were left out
    fitted_s: float  # cell-seconds
    kept_back_s: float
    misses: np.ndarray  # on the time that was kept back
    misses_elsewhere: np.ndarray  # on simulated seas

    @property
    def better(self) -> bool:
        """Fewer misses at the lowest rate and over both, and little lost on other seas."""
        change = self.misses[1] - self.misses[0]
        lost = np.mean(self.misses_elsewhere[1] - self.misses_elsewhere[0])
        return bool(change[-1] < 0 and change.sum() < 0 and lost <= MOST_LOSS_ELSEWHERE)


def adapt(
    recordings: Sequence[Recording],
    start: Bundle,
    out_dir: str | os.PathLike[str],
    *,
    seed: int = 0,
    effort: float = 1.0,
) -> Adaptation:
    """Writes the bundle only if it is `better`."""
    check_tunable(start)
    check_destination(out_dir)
    fitted, kept_back, tracks = _untracked(recordings, start)
    scenes = _scenes(fitted, FITTED_SAMPLES * min(effort, 1), seed, varied=True)
    tuned = tune(start, scenes, seed=seed, effort=effort, drawn_back=DRAWN_BACK)
    names = [identity(recording) for recording in recordings]
    before = start.manifest["training"]
    training = before | {
        "streamdet": version("streamdet"),
        "dwells": sorted({*before.get("dwells", ()), *names}),
        "adapted": [*before.get("adapted", ()), {"dwells": names, "seed": seed, "effort": effort}],
    }
    parts = {name: start.manifest[name] for name in ("kind", "calibration")}
    parts |= {"features": tuned.features, "graphs": tuned.graphs, "training": training}
    both = start, Bundle.of(**parts)
    here = _scenes(kept_back, TESTED_SAMPLES * min(effort, 1), seed, varied=False)
    count = max(round(OTHER_SEAS * min(effort, 1)), 2)
    others = simulated_scenes(count, seed=OTHER_SEED + seed, seconds=SCENE_S)
    misses = _misses(both, here), _misses(both, others)
    result = Adaptation(tracks, _cell_seconds(fitted), _cell_seconds(kept_back), *misses)
    if result.better:
        save_bundle(out_dir, **parts)
    return result


def _cell_seconds(parts: list[Recording]) -> float:
    return sum(part.seconds * part.layout.cells for part in parts)


def _untracked(
    recordings: Sequence[Recording], bundle: Bundle
) -> tuple[list[Recording], list[Recording], int]:
    """Stretches of sea to fit, later ones to keep back, and how many tracks were left out."""
    limits = MOST_READ // len(recordings), MOST_KEPT // len(recordings)
    read = run_all(lambda each: pieces_of(each, bundle, *limits), recordings, "Tracking")
    pieces = [piece for each in read for piece in each]
    fitted: list[Recording] = []
    kept_back: list[Recording] = []
    for piece in pieces:
        slots = len(piece.sea)
        cut = slots - max(round(KEPT_BACK * slots), round(SCENE_S / SLOT_S))
        fitted += piece.stretches(0, cut, SCENE_S)
        kept_back += piece.stretches(max(cut, 0), slots, SCENE_S)
    tracks = sum(piece.tracks for piece in pieces)
    if not (fitted and kept_back):
        raise StreamdetError(
            f"too little sea to learn from, with {tracks} track(s) left out: give at least "
            f"{2 * SCENE_S:g} s of live cells where nothing is tracked and the antenna stares"
        )
    return fitted, kept_back, tracks


def _scenes(parts: list[Recording], samples: float, seed: int, varied: bool) -> list[Scene]:
    """About so many samples of scenes with simulated targets, from each part as it is large."""

    def scene(at: int, number: int) -> Scene:
        opener = partial(replace, parts[at], name=f"part-{at}")
        own = seed * MOST_SCENES + number
        return clutter_scenes(opener, 1, seed=own, seconds=SCENE_S, group="own", varied=varied)[0]

    sizes = np.array([part.pulses * part.layout.cells for part in parts])
    draws = np.random.default_rng(seed).choice(len(parts), MOST_SCENES, p=sizes / sizes.sum())
    scenes = [scene(at, number) for number, at in enumerate(draws.tolist())]
    spent = np.cumsum([each.pulses * each.layout.cells * len(each.layout.pols) for each in scenes])
    return scenes[: max(int(np.searchsorted(spent, samples)), 4)]


def _misses(bundles: Sequence[Bundle], scenes: list[Scene]) -> np.ndarray:
    """[bundle, rate], each at the threshold that gives that rate over all the scenes' clutter."""

    def scores(scene: Scene) -> np.ndarray:
        blocks = list(scene.blocks())
        held = replace(scene, source=lambda: (blocks, scene.truth))
        made = [decide(held, bundle, OBSERVATION_S) for bundle in bundles]
        labels = scene.labels(made[0].end_pulse, scene.layout.pulses(OBSERVATION_S))
        return np.array([labels, *(each.score for each in made)])[:, made[0].live]

    labels, *each = np.hstack(run_all(scores, scenes, "Comparing"))
    levels = [np.quantile(score[labels == CLUTTER], 1 - np.array(RATES)) for score in each]
    pairs = zip(each, levels, strict=True)
    return np.array(
        [np.mean(score[labels == TARGET, None] <= level, axis=0) for score, level in pairs]
    )
