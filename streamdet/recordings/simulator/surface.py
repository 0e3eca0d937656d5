"""The sea's surface: how strong, fast and spread each population is, by frame and cell."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import lfilter

from streamdet.pulses import Layout
from streamdet.recordings.simulator.kernels import paint_bursts
from streamdet.recordings.simulator.sea import Sea
from streamdet.recordings.simulator.slow import (
    FRAME_S,
    GAUSSIAN_QUANTILES,
    SINUSOIDS,
    Chunk,
    Sinusoids,
    chunk_frames,
    lognormal_amplitude,
    random_phasors,
    range_response,
)

GRAVITY_MPS2 = 9.81
SHORTEST_BURST_S, LONGEST_BURST_S = 0.1, 1.5  # at half power
NARROW_BURST_MPS = (0.015, 0.08)
_REACH_PER_RESOLUTION = 1.37  # where `range_response` ends, over its half-power width
_CREST_PREFERENCE = 1.5
_BURST_FIELDS = "peak_s rise_s decay_s cell reach power speed_mps chirp_mps2 width_mps"
BURST = np.dtype([(name, np.float64) for name in _BURST_FIELDS.split()])


@dataclass(frozen=True)
class Population:
    """float32 [frame + 1, cell] each. The mean of the amplitude's square is 1."""

    amplitude: np.ndarray
    speed_mps: np.ndarray
    width_mps: np.ndarray


def reach_cells(sea: Sea, layout: Layout) -> float:
    """How far one scatterer's echo extends to either side."""
    return max(1.0, _REACH_PER_RESOLUTION * sea.resolution_m / layout.working_spacing_m)


def range_taps(sea: Sea, layout: Layout) -> np.ndarray:
    """The filter that correlates neighbouring cells, and keeps the power."""
    reach = reach_cells(sea, layout)
    taps = range_response(np.arange(1 - math.ceil(reach), math.ceil(reach)) / reach)
    return (taps / np.linalg.norm(taps)).astype(np.float32)


class Surface:
    """Call `advance` for each chunk in turn."""

    def __init__(self, sea: Sea, layout: Layout, rng: np.random.Generator) -> None:
        self._sea, self._layout, self._rng = sea, layout, rng
        frequency_hz = rng.lognormal(0, 0.18, SINUSOIDS) / sea.wave_period_s
        angle = np.radians(sea.wave_angle_deg + rng.normal(0, 20, SINUSOIDS))
        self._omega = 2 * np.pi * frequency_hz
        # Deep water: k = omega^2 / g. The beam sees the part of it that lies along the range.
        self._radians_per_cell = self._omega**2 / GRAVITY_MPS2 * np.cos(angle)
        self._radians_per_cell *= layout.working_spacing_m
        self._phasors = random_phasors(rng, 1)
        along = np.exp(1j * np.outer(self._radians_per_cell, np.arange(layout.cells)))
        self._waves = Sinusoids(frequency_hz, self._phasors * along, chunk_frames(layout))
        # The face that tilts towards the radar is brightest, a little ahead of the fastest water.
        self._speed_lag = np.complex64(np.exp(1j * rng.uniform(0.2, 1.0)))
        self._taps = range_taps(sea, layout)
        self._patches = self._white(1)
        self._bursts = np.empty(0, BURST)
        self._mean_burst_s = self._burst_s(GAUSSIAN_QUANTILES).mean()
        self._peak_power = np.mean(self._burst_peak(GAUSSIAN_QUANTILES))
        self._drawn_to_s = -2 * LONGEST_BURST_S

    def advance(self, chunk: Chunk) -> tuple[Population, Population, Population]:
        """The ripples, the whitecaps and the bursts."""
        sea = self._sea
        waves = self._waves.at(chunk)
        texture, foam, eddies = self._advance_patches(len(chunk.edge_s) - 1)
        swell = lognormal_amplitude(waves.real, sea.swell_db)
        orbital = (waves * self._speed_lag).real * math.copysign(sea.orbital_mps, sea.drift_mps)
        speed_mps = sea.drift_mps + orbital + sea.eddy_mps * eddies
        ripple_mps = sea.drift_mps + sea.ripple_sway * (speed_mps - sea.drift_mps)
        spread = np.exp(0.2 * foam)
        ripples = Population(
            swell * lognormal_amplitude(texture, sea.texture_db), ripple_mps, sea.width_mps * spread
        )
        whitecaps = Population(
            swell * lognormal_amplitude(0.6 * texture + 0.8 * foam, 1.2 * sea.texture_db),
            speed_mps + sea.whitecap_mps,
            sea.whitecap_width_mps * spread,
        )
        power, speed, width = paint_bursts(chunk.edge_s, self._layout.cells, self._bursts_in(chunk))
        weight = 1 / np.maximum(power, 1e-20)
        bursts = Population(np.sqrt(power), speed_mps + speed * weight, width * weight)
        return ripples, whitecaps, bursts

    def _white(self, frames: int) -> np.ndarray:
        """[3, frames, cell] of variance 1, correlated in range."""
        margin, cells = len(self._taps) // 2, self._layout.cells
        white = self._rng.standard_normal((3, frames, cells + 2 * margin), np.float32)
        return convolve1d(white, self._taps)[..., margin : margin + cells]

    def _advance_patches(self, frames: int) -> np.ndarray:
        """Three Gauss-Markov fields [3, frame + 1, cell], drawn every fourth frame for speed."""
        keep = math.exp(-4 * FRAME_S / self._sea.texture_s)
        last = self._patches
        fresh, _ = lfilter(
            [math.sqrt(1 - keep**2)], [1, -keep], self._white(frames // 4), 1, keep * last
        )
        knots = np.concatenate([last, fresh], axis=1, dtype=np.float32)
        self._patches = knots[:, -1:]
        fields = np.empty((3, frames + 1, self._layout.cells), np.float32)
        fields[:, ::4] = knots
        for step in (1, 2, 3):
            share = step / 4
            variance = 1 - 2 * share * (1 - share) * (1 - keep)
            mixed = knots[:, :-1] * (1 - share) + knots[:, 1:] * share
            fields[:, step::4] = mixed / math.sqrt(variance)
        return fields

    def _burst_s(self, gaussian: np.ndarray) -> np.ndarray:
        return (self._sea.burst_s * np.exp(0.7 * gaussian)).clip(SHORTEST_BURST_S, LONGEST_BURST_S)

    def _burst_peak(self, gaussian: np.ndarray) -> np.ndarray:
        return 10 ** (self._sea.burst_spread_db / 10 * gaussian.clip(max=3))

    def _bursts_in(self, chunk: Chunk) -> np.ndarray:
        alive = self._bursts[self._bursts["peak_s"] + self._bursts["decay_s"] > chunk.edge_s[0]]
        until_s = chunk.edge_s[-1] + LONGEST_BURST_S
        self._bursts = np.concatenate([alive, self._draw_bursts(self._drawn_to_s, until_s)])
        self._drawn_to_s = until_s
        return self._bursts

    def _draw_bursts(self, from_s: float, until_s: float) -> np.ndarray:
        """A Poisson process that favours the crests, with a mean power of 1 in every cell."""
        sea, rng = self._sea, self._rng
        reach = reach_cells(sea, self._layout)
        span_cells = self._layout.cells - 1 + 2 * reach
        mean_area = self._mean_burst_s * 0.75 * reach
        # Twice as many are offered, because the crests keep half.
        offered = rng.poisson(2 * sea.burst_duty * (until_s - from_s) * span_cells / mean_area)
        peak_s, cell = (
            rng.uniform(from_s, until_s, offered),
            rng.random(offered) * span_cells - reach,
        )
        phase = np.outer(peak_s, self._omega) + np.outer(cell, self._radians_per_cell)
        height = (np.exp(1j * phase) * self._phasors.T).real.sum(axis=1)
        kept = rng.logistic(size=offered) < _CREST_PREFERENCE * height
        count = int(kept.sum())

        bursts = np.empty(count, BURST)
        bursts["peak_s"], bursts["cell"], bursts["reach"] = peak_s[kept], cell[kept], reach
        length_s = 2 * self._burst_s(rng.standard_normal(count))
        bursts["rise_s"] = length_s * rng.uniform(0.15, 0.5, count)
        bursts["decay_s"] = length_s - bursts["rise_s"]
        peak = self._burst_peak(rng.standard_normal(count))
        bursts["power"] = peak / (self._peak_power * sea.burst_duty)
        bursts["speed_mps"] = rng.normal(sea.burst_mps, sea.burst_scatter_mps, count)
        bursts["chirp_mps2"] = rng.normal(0, 0.25, count)
        bursts["width_mps"] = np.where(
            rng.random(count) < sea.narrow_share,
            rng.uniform(*NARROW_BURST_MPS, count),
            sea.burst_width_mps * rng.lognormal(0, 0.4, count),
        )
        return bursts
