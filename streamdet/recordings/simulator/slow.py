"""Slow random processes, on a grid of frames that does not depend on the PRF."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from streamdet.pulses import Layout

FRAME_S = 1 / 64
SINUSOIDS = 24


def gaussian_quantiles(count: int) -> np.ndarray:
    return ndtri((np.arange(count) + 0.5) / count)


GAUSSIAN_QUANTILES = gaussian_quantiles(4000)  # for means that have no formula


@dataclass(frozen=True)
class Chunk:
    """Some consecutive frames. Slow processes are drawn at their edges."""

    edge_s: np.ndarray  # float64 [frame + 1]
    edge_pulse: np.ndarray  # int64 [frame + 1], from the start of the chunk
    first_pulse: int

    @property
    def pulses(self) -> int:
        return int(self.edge_pulse[-1])


def chunk_frames(layout: Layout) -> int:
    return 4 * min(max(2048 // layout.cells, 2), 128)


def chunks(layout: Layout, pulses: int) -> Iterator[Chunk]:
    """Whole chunks that cover the pulses, so that a longer scene begins as a shorter one does."""
    frames, first_frame = chunk_frames(layout), 0
    while True:
        edge_s = (first_frame + np.arange(frames + 1)) * FRAME_S
        edge_pulse = np.ceil(edge_s * layout.prf_hz).astype(np.int64)
        if edge_pulse[0] >= pulses:
            return
        yield Chunk(edge_s, edge_pulse - edge_pulse[0], int(edge_pulse[0]))
        first_frame += frames


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def lognormal_amplitude(gaussian: np.ndarray, spread_db: float) -> np.ndarray:
    """An amplitude whose power has mean 1, and this standard deviation in decibels."""
    sigma = spread_db * math.log(10) / 10
    return np.exp(gaussian * (sigma / 2) - sigma**2 / 4)


def range_response(distance: np.ndarray) -> np.ndarray:
    """A point's amplitude in a cell this far away, as a share of the distance where it ends."""
    return np.cos(np.pi / 2 * np.minimum(np.abs(distance), 1)) ** 2


class Sinusoids:
    """x(t) = sum over k of weight[k] exp(2 pi j f[k] t): nearly Gaussian, and without state."""

    def __init__(self, frequency_hz: np.ndarray, weights: np.ndarray, frames: int) -> None:
        self._omega = 2 * np.pi * frequency_hz
        self._weights = weights  # complex [k, output]
        steps = np.outer(np.arange(frames + 1) * FRAME_S, self._omega)
        self._steps = np.exp(1j * steps).astype(np.complex64)

    @classmethod
    def around(
        cls, rng: np.random.Generator, centre_hz: float, spread: float, outputs: int, frames: int
    ) -> Sinusoids:
        """Independent outputs whose real and imaginary parts each have variance 1."""
        frequency_hz = centre_hz * rng.lognormal(0, spread, SINUSOIDS)
        frequency_hz *= rng.choice([-1, 1], SINUSOIDS)
        return cls(frequency_hz, random_phasors(rng, outputs), frames)

    def at(self, chunk: Chunk) -> np.ndarray:
        """complex64 [frame + 1, output]."""
        start = np.exp(1j * self._omega * chunk.edge_s[0])[:, None] * self._weights
        return self._steps @ start.astype(np.complex64)


def random_phasors(rng: np.random.Generator, outputs: int) -> np.ndarray:
    return np.exp(2j * np.pi * rng.random((SINUSOIDS, outputs))) * math.sqrt(2 / SINUSOIDS)
