"""One pass through a dwell, whose features then serve every fold, method and observation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.detection.stages import WARM_UP_HOPS
from streamdet.evaluation.dwells import Dwell
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import whole_hops
from streamdet.scorers.cascade.features import NAMES, SixFeatures, model_inputs
from streamdet.scorers.graph.map_shape import COLUMNS, HOP_COLUMNS, MAPS, ROWS
from streamdet.scorers.graph.maps import GraphMaps

FEATURES = (*NAMES, "RI")  # the ridge integral is the time-frequency hull's own
_IMAGE_HOPS = -(-COLUMNS // HOP_COLUMNS)


@dataclass(frozen=True)
class Wanted:
    observations_s: tuple[float, ...]  # of the six features; empty for none
    maps: bool

    def bytes_for(self, dwell: Dwell) -> int:
        each = 4 * len(FEATURES) * len(self.observations_s)
        each += self.maps * len(MAPS) * HOP_COLUMNS * ROWS
        return each * dwell.hops * dwell.scene.layout.cells * len(dwell.scene.layout.pols)


@dataclass(frozen=True)
class Cache:
    """A dwell's features. Only each hop's new map columns are kept, a sixth of its images."""

    pols: tuple[str, ...]
    six: dict[float, np.ndarray]  # float32 [hop, cell, pol, feature]; NaN without a whole window
    columns: np.ndarray  # uint8 [hop, cell, pol, map, column, row]; no hops unless wanted
    run_hops: np.ndarray  # int32 [hop, cell, pol]: unbroken live hops; 0 while warming up

    def pol_index(self, pols: Sequence[str]) -> list[int]:
        return [self.pols.index(pol) for pol in pols if pol in self.pols]

    def images(
        self, hop: np.ndarray, cell: np.ndarray, pols: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Windows' images [window, pol, map, column, row], and which are live [window, pol]."""
        images = np.zeros((len(hop), len(pols), len(MAPS), COLUMNS, ROWS), np.uint8)
        live = np.zeros(images.shape[:2], bool)
        recent = np.maximum(hop[:, None] + np.arange(1 - _IMAGE_HOPS, 1), 0)
        for place, pol in enumerate(pols):
            if pol in self.pols:
                index = self.pols.index(pol)
                strips = self.columns[recent, cell[:, None], index].swapaxes(1, 2)
                whole = strips.reshape(len(hop), len(MAPS), _IMAGE_HOPS * HOP_COLUMNS, ROWS)
                images[:, place] = whole[:, :, -COLUMNS:]
                live[:, place] = self.run_hops[hop, cell, index] >= GraphMaps.span_hops
        return images, live


def compute(wanted: Wanted, dwell: Dwell) -> Cache:
    """Drives the very feature classes that the Detector's models use."""
    layout, observations_s = dwell.scene.layout, wanted.observations_s
    six = SixFeatures(layout, max(observations_s)) if observations_s else None
    maps = GraphMaps(layout) if wanted.maps else None
    stages = [stage for stage in (six, maps) if stage]
    front = FrontEnd(layout, max(stage.history_pulses for stage in stages))
    cache = _empty(wanted, dwell)
    for _ in front.follow(dwell.scene.blocks()):
        row = dwell.row(front.end_pulse)
        for stage in stages:
            stage.advance(front)
        cache.run_hops[row] = front.run_hops * (row >= WARM_UP_HOPS)
        if maps:
            cache.columns[row] = maps.images()[..., -HOP_COLUMNS:, :]
        if six:
            for observation_s in observations_s:
                shorter_hops = whole_hops(max(observations_s) - observation_s)
                whole = cache.run_hops[row] >= six.span_hops - shorter_hops
                if whole.any():
                    values = _six_and_ridge(six, front, observation_s)
                    cache.six[observation_s][row][whole] = values[whole]
    return cache


def _empty(wanted: Wanted, dwell: Dwell) -> Cache:
    pols = dwell.scene.layout.pols
    shape = (*dwell.shape, len(pols))
    six = {s: np.full((*shape, len(FEATURES)), np.nan, np.float32) for s in wanted.observations_s}
    columns = np.zeros((dwell.hops * wanted.maps, *shape[1:], len(MAPS), HOP_COLUMNS, ROWS), "u1")
    return Cache(pols, six, columns, np.zeros(shape, np.int32))


def _six_and_ridge(six: SixFeatures, front: FrontEnd, observation_s: float) -> np.ndarray:
    ridge = np.log(np.maximum(six.ridge_integral(observation_s), 1e-6))
    return np.dstack([model_inputs(six.values(front, observation_s), observation_s), ridge])
