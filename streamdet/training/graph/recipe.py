"""From scenes to a bundle: draw maps, fit MFEn, encode once, fit GFDn, export."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from streamdet.scorers.bundle import Bundle
from streamdet.scorers.graph.scorer import windows_in
from streamdet.training.graph.examples import Examples, scene_examples
from streamdet.training.graph.export import check_parity, export
from streamdet.training.graph.network import fit_channels
from streamdet.training.scenes import Scene
from streamdet.training.sizes import Sizing
from streamdet.training.work import Map, run_all

CHANNELS = 200_000  # at 3 kB each, this bounds the memory whatever the scenes hold
MIN_CHANNELS = 2000


def fit(
    scenes: Sequence[Scene],
    *,
    observation_s: float,
    seed: int,
    effort: float = 1.0,
    map: Map = map,
    sizing: Sizing | None = None,
) -> Bundle:
    """One network serves every observation, since longer ones average its windows' scores.

    `effort` scales the steps of descent, and below 1 the windows too.
    """
    windows_in(observation_s)
    examples = gather(scenes, max(CHANNELS * min(effort, 1), MIN_CHANNELS), seed, map)
    descent = (sizing or Sizing.of(effort)).descent
    network = fit_channels(
        examples.channels, examples.live, examples.labels, seed=seed, descent=descent
    )
    counts = {"windows": len(examples.labels), "target_windows": int(examples.labels.sum())}
    bundle = export(network, counts | {"descent": asdict(descent)})
    check_parity(network, bundle, examples.channels, np.random.default_rng(seed))
    return bundle


def gather(scenes: Sequence[Scene], channels: float, seed: int, map: Map = map) -> Examples:
    """An equal share of the channels from each scene."""
    draw = partial(scene_examples, channels=channels / len(scenes), seed=seed)
    return Examples.join(run_all(draw, scenes, "Computing maps", map))
