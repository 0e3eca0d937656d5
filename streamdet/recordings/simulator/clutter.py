"""Speckle on the surface's populations, and the receiver that digitises the sum."""

import math

import numpy as np
from scipy.ndimage import convolve1d

from streamdet.pulses import Layout
from streamdet.recordings.simulator.kernels import add_speckle, receive
from streamdet.recordings.simulator.lines import STAGES, LineFilters, width_index
from streamdet.recordings.simulator.sea import Receiver, Sea
from streamdet.recordings.simulator.slow import Chunk, gaussian_quantiles
from streamdet.recordings.simulator.surface import Population, Surface, range_taps

CROSS_POLS = ("HV", "VH")
_POOL = 1 << 15


class Clutter:
    """The sea's echo, in units where the noise has power 1."""

    def __init__(self, sea: Sea, layout: Layout, rng: np.random.Generator) -> None:
        self._layout = layout
        surface_rng, profile_rng, self._rng = rng.spawn(3)
        self._surface = Surface(sea, layout, surface_rng)
        self._cell_gain = _cell_gain(sea, layout.cells, profile_rng)
        pol_power = np.array([_population_power(sea, pol) for pol in layout.pols]).T
        self._pol_gain = np.sqrt(pol_power).astype(np.float32, order="C")
        self.power = np.outer(pol_power.sum(axis=0), self._cell_gain**2)  # mean, [pol, cell]

        parts = _pool(self._rng, 2, layout.cells, range_taps(sea, layout))
        self._pool = (parts[0] + 1j * parts[1]).astype(np.complex64)
        self._filters = LineFilters.shaped(sea.flatness, sea.skew)
        white = self._rng.normal(0, math.sqrt(0.5), (2, 3, len(layout.pols), layout.cells, STAGES))
        self._state = self._filters.settled(white[0] + 1j * white[1])

    def advance(self, chunk: Chunk) -> np.ndarray:
        """complex64 [pulse, pol, cell] for the next chunk."""
        pols, cells = len(self._layout.pols), self._layout.cells
        samples = np.zeros((chunk.pulses, pols, cells), np.complex64)
        populations = self._surface.advance(chunk)
        for population, gain, state in zip(populations, self._pol_gain, self._state, strict=True):
            if gain.any():
                add_speckle(
                    samples,
                    chunk.edge_pulse,
                    (population.amplitude * self._cell_gain, gain),
                    self._lines(population),
                    (self._filters.poles, self._filters.gains),
                    (self._pool, _places(self._rng, (pols, chunk.pulses), cells)),
                    state,
                )
        return samples

    def _lines(self, population: Population) -> tuple[np.ndarray, np.ndarray]:
        """[frame, cell] each: the Doppler shift as a turn a pulse, and the filter for the width."""
        radians_per_mps = 4 * math.pi / self._layout.working_wavelength_m / self._layout.prf_hz
        # A burst's speed and width are known only at the edges where it has some power.
        later = population.amplitude[:-1] == 0
        speed_mps = np.where(later, population.speed_mps[1:], population.speed_mps[:-1])
        width_mps = np.where(later, population.width_mps[1:], population.width_mps[:-1])
        angle = speed_mps * radians_per_mps
        turn = np.empty(angle.shape, np.complex64)
        turn.real, turn.imag = np.cos(angle), np.sin(angle)
        return turn, width_index(width_mps * radians_per_mps)


class Digitiser:
    """Adds the noise, then the receiver's gains, imbalance, offsets and ADC."""

    def __init__(self, receiver: Receiver, layout: Layout, rng: np.random.Generator) -> None:
        self._rng, self._quantised = rng, receiver.quantised
        gain_db = np.array([receiver.cross_gain_db * (pol in CROSS_POLS) for pol in layout.pols])
        self._gain = (math.sqrt(2) * receiver.noise_counts * 10 ** (gain_db / 20)).astype("f4")
        skew = math.radians(receiver.phase_error_deg)
        self._q_mix = (receiver.q_gain * np.array([math.sin(skew), math.cos(skew)])).astype("f4")
        own = rng.normal(0, receiver.cell_offset_counts, (2, len(layout.pols), layout.cells))
        self._zero = (receiver.zero_counts + own[0] + 1j * own[1]).astype(np.complex64)
        self._pool = _pool(rng, 1, layout.cells, np.ones(1))[0]

    def digitise(self, samples: np.ndarray) -> None:
        pulses, pols, cells = samples.shape
        place = _places(self._rng, (2, pols, pulses), cells)
        receive(samples, self._pool, place, self._gain, self._q_mix, self._zero, self._quantised)


def _pool_size(cells: int) -> int:
    return max(_POOL, 8 * cells)


def _pool(rng: np.random.Generator, rows: int, cells: int, taps: np.ndarray) -> np.ndarray:
    """float32 rows of mean 0 and variance 1/2, correlated by `taps`, and wrapped for `cells`."""
    # Quantiles, not draws: so few draws would put the noise's tail off by a fifth at 1e-3.
    quantiles = gaussian_quantiles(_pool_size(cells))
    pool = convolve1d([rng.permutation(quantiles) for _ in range(rows)], taps, mode="wrap")
    pool -= pool.mean(axis=1, keepdims=True)  # or else every cell would show a line at 0 Hz
    pool *= math.sqrt(0.5) / pool.std(axis=1, keepdims=True)
    return np.concatenate([pool, pool[:, :cells]], axis=1, dtype=np.float32)


def _places(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> np.ndarray:
    return rng.integers(0, _pool_size(cells), shape, np.int32)


def _population_power(sea: Sea, pol: str) -> np.ndarray:
    """The mean power of ripples, whitecaps and bursts. An unnamed polarization is taken as HH."""
    level_db, spikiness = 0.0, 1.0
    if pol == "VV":
        level_db, spikiness = sea.vv_db, sea.vv_spikiness
    elif pol in CROSS_POLS:
        level_db, spikiness = sea.cross_db, math.sqrt(sea.vv_spikiness)
    bursts = sea.burst_share * spikiness
    whitecaps = (1 - bursts) * sea.whitecap_share * spikiness
    shares = np.array([1 - bursts - whitecaps, whitecaps, bursts])
    return 10 ** ((sea.cnr_db + level_db) / 10) * shares


def _cell_gain(sea: Sea, cells: int, rng: np.random.Generator) -> np.ndarray:
    """float32 [cell]: amplitudes whose mean power is 1."""
    along = (np.arange(cells) + 0.5) / cells
    gain_db = sea.edge_db * (along > sea.edge_at) - sea.falloff_db * along
    power = 10 ** ((gain_db + rng.normal(0, sea.cell_spread_db, cells)) / 10)
    return np.sqrt(power / power.mean()).astype(np.float32)
