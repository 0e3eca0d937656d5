"""From scenes to a bundle with one deep forest for each of the paper's windows."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import HOP_S
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.cascade.features import NAMES, Settings
from streamdet.training.cascade.forest import GcForest, TooFewExamples
from streamdet.training.cascade.graph import export
from streamdet.training.cascade.table import Table, scene_tables
from streamdet.training.scenes import Scene
from streamdet.training.sizes import FEWEST_ROWS, Sizing
from streamdet.training.work import Map, run_all

OBSERVATIONS_S = (0.512, 1.024, 2.048, 4.096)
ROWS = 60_000  # for each window, at an effort of 1
MOST_TARGETS = 0.1  # of those rows


def fit(
    scenes: Sequence[Scene],
    *,
    observation_s: float,
    seed: int,
    effort: float = 1.0,
    map: Map = map,
    sizing: Sizing | None = None,
) -> Bundle:
    """Fit `observation_s`, and each of the paper's windows that the scenes are long enough for.

    `effort` scales the rows, and below 1 the trees too.
    """
    sizing = sizing or Sizing.of(effort)
    settings, windows = Settings(columns=sizing.columns), sorted({observation_s, *OBSERVATIONS_S})
    sizes, rows = sizing.forest, sizing.rows or max(FEWEST_ROWS, round(ROWS * effort))
    channel_s = sum(scene.seconds * scene.layout.cells * len(scene.layout.pols) for scene in scenes)
    every_hops = int(np.clip(channel_s / HOP_S / (4 * rows), 1, 16))
    measure = partial(
        scene_tables, observations_s=windows, settings=settings, every_hops=every_hops
    )
    tables = run_all(measure, scenes, "Computing features", map)

    def fit_window(index: int) -> tuple[bytes, dict[str, Any]] | None:
        x, y, folds = _rows(scenes, [each[index] for each in tables], windows[index], sizes.folds)
        kept = _sample(y, rows, np.random.default_rng(seed))
        try:
            forest = GcForest.fit(x[kept], y[kept], folds[kept], sizes, seed)
        except TooFewExamples as error:
            if windows[index] == observation_s:
                raise StreamdetError(f"{error}: give more or longer recordings") from None
            return None
        facts = {"rows": len(kept), "layers": len(forest.layers), "layer_far": forest.layer_far}
        return export(forest, x), facts

    fitted = run_all(fit_window, range(len(windows)), "Growing forests", map)
    done = {
        f"cascade_{round(window * 1000)}ms.onnx": (window, *result)
        for window, result in zip(windows, fitted, strict=True)
        if result
    }
    return Bundle.of(
        kind="cascade",
        features={
            "names": list(NAMES),
            "map": asdict(settings),
            "observation_s": {name: window for name, (window, _, _) in done.items()},
        },
        graphs={name: graph for name, (_, graph, _) in done.items()},
        training={
            "sizes": asdict(sizes),
            "forests": {name: facts for name, (_, _, facts) in done.items()},
        },
    )


def _rows(
    scenes: Sequence[Scene], tables: Sequence[Table], observation_s: float, blocks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, labels and folds: whole dwells if enough hold a target, or blocks of time."""
    # Simulated seas share a group but no samples, so each is a dwell of its own.
    names = [scene.name if scene.group == "simulated" else scene.group for scene in scenes]
    dwells = np.unique(names, return_inverse=True)[1].repeat([len(table.y) for table in tables])
    x, y = (np.concatenate([getattr(table, part) for table in tables]) for part in "xy")
    if len(np.unique(dwells[y == 1])) >= blocks:
        return x, y, dwells
    end_s = np.concatenate([table.time_s for table in tables])
    block_s = np.repeat([scene.seconds / blocks for scene in scenes], [len(t.y) for t in tables])
    block = np.minimum(end_s // block_s, blocks - 1).astype(int)
    inside = end_s - observation_s >= block * block_s  # a window across a border is in two folds
    return x[inside], y[inside], block[inside]


def _sample(y: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """At most `rows` row numbers. Targets are scarce, so they are the last to be thinned."""
    targets = rng.permutation(np.flatnonzero(y == 1))[: round(rows * MOST_TARGETS)]
    clutter = rng.permutation(np.flatnonzero(y == 0))[: rows - len(targets)]
    return np.sort(np.concatenate([targets, clutter]))
