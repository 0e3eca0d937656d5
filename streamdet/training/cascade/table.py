"""The six features of scenes, as rows to train on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.pulses import whole_hops
from streamdet.scorers.cascade.features import NAMES, Settings, SixFeatures
from streamdet.training.scenes import NEITHER, Scene

SETTLING_HOPS = 24  # the receiver correction has not settled before this


@dataclass(frozen=True)
class Table:
    """One row for each window of each live channel."""

    x: np.ndarray  # float32 [row, feature]
    y: np.ndarray  # int8 [row]: 1 for a target
    time_s: np.ndarray  # [row], within the scene


def scene_tables(
    scene: Scene, observations_s: Sequence[float], settings: Settings, every_hops: int = 2
) -> list[Table]:
    """A table for each observation, from one pass through the scene."""
    layout, longest_s = scene.layout, max(observations_s)
    six = SixFeatures(layout, longest_s, settings)
    front, hops = FrontEnd(layout, six.history_pulses), 0
    empty = np.empty((0, len(NAMES)), np.float32), np.empty(0, np.int8), np.empty(0)
    rows = [[empty] for _ in observations_s]
    for _ in front.follow(scene.blocks()):
        six.advance(front)
        hops += 1
        if hops < SETTLING_HOPS or hops % every_hops:
            continue
        for parts, observation_s in zip(rows, observations_s, strict=True):
            window = whole_hops(observation_s)
            usable = front.run_hops >= six.span_hops - whole_hops(longest_s) + window
            labels = scene.labels(np.array([front.end_pulse]), window * layout.hop_pulses)[0]
            cell, pol = np.nonzero(usable & (labels != NEITHER)[:, None])
            if len(cell):
                x = six.inputs(front, observation_s)[cell, pol]
                time_s = np.full(len(cell), front.end_pulse / layout.prf_hz)
                parts.append((x, labels[cell], time_s))
    return [Table(*map(np.concatenate, zip(*parts, strict=True))) for parts in rows]
