"""One pass through a dwell, whose features then serve every fold, method and observation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.detection.stages import WARM_UP_HOPS
from streamdet.evaluation.dwells import Dwell
from streamdet.evaluation.fractal import hurst
from streamdet.frontend.front import FrontEnd
from streamdet.frontend.periodogram import hann
from streamdet.frontend.spectrum import DB_PER_NEPER, LINE_MEMORY, follow_line
from streamdet.pulses import whole_hops
from streamdet.scorers.cascade.features import NAMES, Settings, SixFeatures
from streamdet.scorers.graph.map_shape import COLUMNS, HOP_COLUMNS, LEVELS_PER_NEPER, MAPS, ROWS
from streamdet.scorers.graph.maps import GraphMaps

FEATURES = (*NAMES, "RI", "H")  # the ridge integral and the Hurst exponent are the rivals' own
_HOP_AMPLITUDES = COLUMNS * ROWS // GraphMaps.span_hops  # so that a window's fill an image
_IMAGE_HOPS = -(-COLUMNS // HOP_COLUMNS)


@dataclass(frozen=True)
class Wanted:
    observations_s: tuple[float, ...]  # of the six features; empty for none
    maps: bool
    columns: int = Settings.columns
    hurst: bool = False

    def bytes_for(self, dwell: Dwell) -> int:
        each = 4 * len(FEATURES) * len(self.observations_s)
        each += self.maps * (len(MAPS) * HOP_COLUMNS * ROWS + _HOP_AMPLITUDES) + 8
        return each * dwell.hops * dwell.scene.layout.cells * len(dwell.scene.layout.pols)


@dataclass(frozen=True)
class Cache:
    """A dwell's features. Only each hop's new map columns are kept, a sixth of its images."""

    pols: tuple[str, ...]
    six: dict[float, np.ndarray]  # float32 [hop, cell, pol, feature]; NaN without a whole window
    columns: np.ndarray  # uint8 [hop, cell, pol, map, column, row]; no hops unless wanted
    run_hops: np.ndarray  # int32 [hop, cell, pol]: unbroken live hops; 0 while warming up
    amplitudes: np.ndarray  # uint8 [hop, cell, pol, time], as a map's pixels; with the columns
    lines: np.ndarray  # float32 [hop, cell, pol, (Doppler in Hz, strength in dB)], for a tracker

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

    def pairs(
        self, hop: np.ndarray, cell: np.ndarray, pols: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same of HH, or else of the first: two planes, its STFT and its amplitudes."""
        pol = min((pol for pol in pols if pol in self.pols), key=lambda pol: pol != "HH")
        images, live = self.images(hop, cell, [pol])
        recent = np.maximum(hop[:, None] + np.arange(1 - GraphMaps.span_hops, 1), 0)
        amplitudes = self.amplitudes[recent, cell[:, None], self.pols.index(pol)]
        images[:, 0, 1] = amplitudes.reshape(-1, COLUMNS, ROWS)
        return images[:, :, :2], live

    def strongest_lines(self, pols: Sequence[str]) -> np.ndarray:
        """[hop, cell, 2], of whichever polarization's is stronger."""
        lines = self.lines[:, :, self.pol_index(pols)]
        return np.take_along_axis(lines, lines[..., 1:].argmax(axis=2, keepdims=True), 2)[:, :, 0]


def compute(wanted: Wanted, dwell: Dwell) -> Cache:
    """Drives the very feature classes that the Detector's models use."""
    layout, observations_s = dwell.scene.layout, wanted.observations_s
    six = (
        SixFeatures(layout, max(observations_s), Settings(columns=wanted.columns))
        if observations_s
        else None
    )
    maps = GraphMaps(layout) if wanted.maps else None
    stages = [stage for stage in (six, maps) if stage]
    front = FrontEnd(layout, max(stage.history_pulses for stage in stages))
    cache = _empty(wanted, dwell)
    smoothed = np.zeros((layout.cells * len(layout.pols), front.spectrum.bins), np.float32)
    for _ in front.follow(dwell.scene.blocks()):
        row = dwell.row(front.end_pulse)
        for stage in stages:
            stage.advance(front)
        cache.run_hops[row] = front.run_hops * (row >= WARM_UP_HOPS)
        cache.lines[row] = _lines(front, smoothed)
        if maps:
            cache.amplitudes[row] = _amplitudes(front)
            cache.columns[row] = maps.images()[..., -HOP_COLUMNS:, :]
        if six:
            for observation_s in observations_s:
                shorter_hops = whole_hops(max(observations_s) - observation_s)
                whole = cache.run_hops[row] >= six.span_hops - shorter_hops
                if whole.any():
                    values = _features(six, front, observation_s, wanted.hurst)
                    cache.six[observation_s][row][whole] = values[whole]
    return cache


def _empty(wanted: Wanted, dwell: Dwell) -> Cache:
    pols = dwell.scene.layout.pols
    shape = (*dwell.shape, len(pols))
    six = {s: np.full((*shape, len(FEATURES)), np.nan, np.float32) for s in wanted.observations_s}
    columns = np.zeros((dwell.hops * wanted.maps, *shape[1:], len(MAPS), HOP_COLUMNS, ROWS), "u1")
    amplitudes = np.zeros((*columns.shape[:3], _HOP_AMPLITUDES), np.uint8)
    return Cache(
        pols, six, columns, np.zeros(shape, np.int32), amplitudes, np.zeros((*shape, 2), "f4")
    )


def _features(six: SixFeatures, front: FrontEnd, observation_s: float, fractal: bool) -> np.ndarray:
    ridge = np.log(np.maximum(six.ridge_integral(observation_s), 1e-6))
    window = front.ring.latest(whole_hops(observation_s) * front.layout.hop_pulses)
    return np.dstack(
        [six.inputs(front, observation_s), ridge, hurst(abs(window)) if fractal else 0 * ridge]
    )


def _lines(front: FrontEnd, smoothed: np.ndarray) -> np.ndarray:
    """As the detector follows a cell's line, but in each polarization apart."""
    spectrum, count = front.spectrum, len(smoothed)
    peak, height = np.empty(count, np.int64), np.empty(count, np.float32)
    excess, live = spectrum.excess.reshape(count, 1, -1), front.run_hops.reshape(count, 1) > 0
    follow_line(excess, live, LINE_MEMORY, smoothed, (peak, height))
    return np.stack([spectrum.doppler_hz[peak], height * DB_PER_NEPER], 1).reshape(
        *front.live.shape, 2
    )


def _amplitudes(front: FrontEnd) -> np.ndarray:
    """The latest hop's power over the reference cells' usual one."""
    hop, spectrum = front.layout.hop_pulses, front.spectrum
    power = (
        abs(front.ring.latest(hop)[..., np.arange(_HOP_AMPLITUDES) * hop // _HOP_AMPLITUDES]) ** 2
    )
    gain = (hann(spectrum.window_pulses) ** 2).sum()
    usual = np.exp(spectrum.clutter, dtype=np.float64).mean(axis=2, keepdims=True) / gain
    return np.minimum(LEVELS_PER_NEPER * np.log1p(power / (usual + 1e-300)), 255)
