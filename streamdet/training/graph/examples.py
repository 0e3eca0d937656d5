"""Labelled windows of maps, drawn from scenes within a fixed amount of memory."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.pulses import POLARIZATIONS
from streamdet.recordings.truth import CLUTTER, TARGET
from streamdet.scorers.graph.map_shape import COLUMNS, MAPS, ROWS
from streamdet.scorers.graph.maps import GraphMaps
from streamdet.training.scenes import Scene

SETTLING_HOPS = 28  # until then the clutter references are rough
SHARES = {CLUTTER: 0.7, TARGET: 0.3}


@dataclass(frozen=True)
class Examples:
    channels: np.ndarray  # uint8 [channel, map, column, row]: each window's live polarizations
    live: np.ndarray  # bool [window, 4]
    labels: np.ndarray  # int8 [window]

    @classmethod
    def join(cls, parts: Iterable[Examples]) -> Examples:
        channels = [np.empty((0, len(MAPS), COLUMNS, ROWS), np.uint8)]
        live, labels = [np.empty((0, len(POLARIZATIONS)), bool)], [np.empty(0, np.int8)]
        for part in parts:
            channels.append(part.channels)
            live.append(part.live)
            labels.append(part.labels)
        return cls(np.concatenate(channels), np.concatenate(live), np.concatenate(labels))


def scene_examples(scene: Scene, *, channels: float, seed: int) -> Examples:
    """Windows from all over a scene, with about `channels` live channels among them at most."""
    rng = np.random.default_rng((seed, zlib.crc32(scene.name.encode())))
    return Examples.join(_draw(scene, channels, rng))


def _draw(scene: Scene, channels: float, rng: np.random.Generator) -> Iterator[Examples]:
    layout, maps = scene.layout, GraphMaps(scene.layout)
    front, blocks = FrontEnd(layout, maps.history_pulses), scene.blocks()
    opening = list(islice(blocks, 1))  # before the labels, so that the scene is made only once
    ends = np.arange(scene.pulses // layout.hop_pulses + 1) * layout.hop_pulses
    labels = scene.labels(ends, maps.span_hops * layout.hop_pulses)
    chances = _chances(labels, channels)
    for _ in front.follow(chain(opening, blocks)):
        maps.advance(front)
        hop = front.end_pulse // layout.hop_pulses
        live = (front.run_hops >= maps.span_hops) & (front.spectrum.learned_hops >= SETTLING_HOPS)
        pols = live.sum(axis=1)
        cells = np.flatnonzero((pols > 0) & (rng.random(len(pols)) * pols < chances[hop]))
        padded = np.zeros((len(cells), len(POLARIZATIONS)), bool)
        padded[:, : live.shape[1]] = live[cells]
        yield Examples(maps.images()[cells][live[cells]], padded, labels[hop, cells])


def _chances(labels: np.ndarray, channels: float) -> np.ndarray:
    """The channels to expect from each window [hop, cell], so that each class gets its share."""
    chances = np.zeros(labels.shape, np.float32)
    for label, share in SHARES.items():
        members = labels == label
        chances[members] = channels * share / max(int(members[SETTLING_HOPS:].sum()), 1)
    return chances
