"""A beam that moves: its pattern in time, and the sea and the echoes that it sees."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.recordings.simulator.clutter import Clutter
from streamdet.recordings.simulator.sea import Sea
from streamdet.recordings.simulator.slow import Chunk

Pattern = Literal["steps", "hops", "sweep", "round"]
PATTERNS = ("steps", "hops", "sweep", "round")
SEAS = 3  # that take turns from beam to beam, so that neighbours differ


@dataclass(frozen=True)
class Scan:
    """So many beams side by side, clockwise from the first.

    `steps` takes them in turn and `hops` in a shuffled order. `sweep` goes back and forth, and
    `round` always clockwise. One beam is a stare.
    """

    pattern: Pattern = "steps"
    first_deg: float = 0.0
    beams: int = 10
    dwell_s: float = 0.512  # that a bearing spends in the beam
    wind_deg: float = 0.0  # the bearing at which the sea is as stated
    upwind_db: float = 4.0  # over crosswind, and that over downwind

    def __post_init__(self) -> None:
        if self.pattern not in PATTERNS or self.beams < 1 or not 0 < self.dwell_s < math.inf:
            raise StreamdetError(
                f"a scan needs one of the patterns {', '.join(PATTERNS)}, a beam and a dwell"
            )

    def azimuth_deg(self, pulse: np.ndarray, layout: Layout) -> np.ndarray:
        beam = (pulse + 0.5) / layout.prf_hz / self.dwell_s
        if self.pattern == "sweep":
            beam = self.beams - abs(beam % (2 * self.beams) - self.beams) - 0.5
        elif self.pattern == "round":
            beam = beam % self.beams - 0.5
        else:
            order = np.arange(self.beams)
            order = np.random.default_rng(0).permutation(order) if self.pattern == "hops" else order
            beam = order[beam.astype(int) % self.beams]
        return (self.first_deg + beam * layout.working_beamwidth_deg) % 360


def beam_gain(off_deg: np.ndarray, layout: Layout) -> np.ndarray:
    """The two-way voltage gain of a Gaussian beam."""
    off = ((off_deg + 180) % 360 - 180) / layout.working_beamwidth_deg
    return np.exp(-4 * math.log(2) * off**2).astype(np.float32)


class ScannedClutter:
    """Patches a beamwidth apart, each with the power and mean Doppler of its angle to the wind."""

    def __init__(self, sea: Sea, layout: Layout, scan: Scan, rng: np.random.Generator) -> None:
        self._seas = [Clutter(sea, layout, each) for each in rng.spawn(SEAS)]
        self._layout, self._scan = layout, scan
        self._drift = 4 * math.pi * sea.drift_mps / layout.working_wavelength_m / layout.prf_hz

    def power(self, azimuth_deg: float) -> np.ndarray:
        """The mean, [pol, cell]."""
        return self._seas[0].power * self._level(self._facing(np.array(azimuth_deg))) ** 2

    def advance(self, chunk: Chunk, azimuth_deg: np.ndarray) -> np.ndarray:
        width_deg, first_deg = self._layout.working_beamwidth_deg, self._scan.first_deg
        beam = ((azimuth_deg - first_deg + width_deg) % 360 - width_deg) / width_deg
        index, pulse = np.arange(SEAS)[:, None], chunk.first_pulse + np.arange(len(beam))
        patch_deg = first_deg + width_deg * (index + SEAS * np.rint((beam - index) / SEAS))
        gain, facing = beam_gain(azimuth_deg - patch_deg, self._layout), self._facing(patch_deg)
        gain = gain / np.linalg.norm(gain, axis=0) * self._level(facing)
        weights = (gain * np.exp(1j * self._drift * (facing - 1) * pulse)).astype(np.complex64)
        first, *others = (
            sea.advance(chunk) * weight[:, None, None]
            for sea, weight in zip(self._seas, weights, strict=True)
        )
        return sum(others, first)

    def _facing(self, azimuth_deg: np.ndarray) -> np.ndarray:
        return np.cos(np.radians(azimuth_deg - self._scan.wind_deg))

    def _level(self, facing: np.ndarray) -> np.ndarray:
        return 10 ** (self._scan.upwind_db * (facing - 1) / 20)
