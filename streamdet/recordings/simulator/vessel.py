"""Large echoes: boats, ships and land, as rows of scatterers seen through a compressed pulse."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from streamdet.pulses import Layout
from streamdet.recordings.simulator.slow import Chunk
from streamdet.recordings.truth import TargetPath

Sidelobes = Literal["hamming", "none"]

SCATTERER_M = 5.0
SIDELOBE_REACH_M = 3000.0  # as for a pulse of 20 microseconds
_HAMMING = 0.426  # its two side terms, over the middle one
_ROLL_S = 6.0


@dataclass(frozen=True)
class Vessel:
    """A boat or a ship that lies along the beam."""

    offset_m: float  # of its nearer end beyond the first cell, at `start_s`
    length_m: float = 0.0
    scr_db: float = 25.0  # in each cell that it fills, over the clutter and noise where it starts
    speed_mps: float = 0.0  # positive: approaching
    sidelobes: Sidelobes = "hamming"  # the radar's range window: -42 dB, or -13 dB with none
    resolution_m: float | None = None  # from the pulse's peak to its first null; None is a cell

    spread_db: float = 3.0  # standard deviation of its scatterers' powers
    roll_mps: float = 0.05  # each scatterer's greatest speed to and fro
    start_s: float = 0.0
    end_s: float | None = None
    entry_s: float = 0.0  # how long it takes to enter the beam, and to leave it
    azimuth_deg: float | None = None  # at `start_s`, under a scan. None is always in the beam
    crossing_mps: float = 0.0  # clockwise

    @classmethod
    def land(cls, offset_m: float, length_m: float, **fields: Any) -> Vessel:
        """A shore or a breakwater: patchy, and still but for what the wind stirs."""
        return cls(offset_m, length_m, **{"scr_db": 30, "spread_db": 8, "roll_mps": 5e-4, **fields})

    def middle_m(self, time_s: np.ndarray | float) -> np.ndarray | float:
        return self.offset_m + self.length_m / 2 - self.speed_mps * (time_s - self.start_s)

    def path(self, layout: Layout) -> TargetPath:
        spacing_m = layout.working_spacing_m
        spill = (self.length_m / 2 + 2 * (self.resolution_m or spacing_m)) / spacing_m
        return TargetPath(
            cell=float(self.middle_m(0.0) / spacing_m + 1),
            spill_near=spill,
            spill_far=spill,
            cells_per_pulse=float(-self.speed_mps / spacing_m / layout.prf_hz),
            first_pulse=layout.pulses(self.start_s),
            end_pulse=None if self.end_s is None else layout.pulses(self.end_s),
        )


def compressed_pulse(distance: np.ndarray, sidelobes: Sidelobes) -> np.ndarray:
    """A point's amplitude so many resolutions away."""
    if sidelobes == "none":
        return np.sinc(distance)
    return np.sinc(distance) + _HAMMING * (np.sinc(distance - 1) + np.sinc(distance + 1))


class VesselEcho:
    """One vessel's samples. `background` [pol, cell] is the power that `scr_db` refers to."""

    def __init__(
        self, vessel: Vessel, layout: Layout, background: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._vessel, self._layout = vessel, layout
        self._resolution_m = vessel.resolution_m or layout.working_spacing_m
        count = math.floor(vessel.length_m / SCATTERER_M) + 1
        self._along_m = np.linspace(-0.5, 0.5, count) * vessel.length_m * (count > 1)
        power = 10 ** (rng.normal(0, vessel.spread_db, count) / 10)
        power *= 10 ** (vessel.scr_db / 10) / power.mean()
        power /= min(count, max(self._resolution_m / SCATTERER_M, 1))
        cell = np.clip(round(vessel.offset_m / layout.working_spacing_m), 0, layout.cells - 1)
        turn = np.exp(2j * np.pi * rng.random((len(layout.pols), count)))
        self._level = (np.sqrt(background[:, cell, None] * power) * turn).astype(np.complex64)
        self._roll_phase = rng.uniform(0, 2 * np.pi, count)
        self._roll_omega = 2 * np.pi / _ROLL_S * rng.uniform(0.8, 1.25, count)

    def add(self, samples: np.ndarray, chunk: Chunk) -> None:
        """Adds the echo to the chunk's samples [pulse, pol, cell], which may end early."""
        layout = self._layout
        for start, stop in pairwise(np.minimum(chunk.edge_pulse, len(samples)).tolist()):
            time_s = (chunk.first_pulse + np.arange(start, stop + 1)) / layout.prf_hz
            gain = self._in_beam(time_s[:-1])
            if not gain.any():
                continue
            cells, (before, after) = self._responses(time_s[[0, -1]])
            echo = self._phasors(time_s[:-1])[:, None] * self._level * gain[:, None, None]
            later = np.linspace(0, 1, stop - start, endpoint=False, dtype="f4")[:, None, None]
            samples[start:stop, :, cells] += echo @ before + (later * echo) @ (after - before)

    def _in_beam(self, time_s: np.ndarray) -> np.ndarray:
        vessel = self._vessel
        inside_s = time_s - vessel.start_s
        if vessel.end_s is not None:
            inside_s = np.minimum(inside_s, vessel.end_s - time_s)
        share = np.clip((inside_s + 1e-9) / max(vessel.entry_s, 1e-9), 0, 1)
        return (np.sin(np.pi / 2 * share) ** 2).astype(np.float32)

    def _phasors(self, time_s: np.ndarray) -> np.ndarray:
        """complex64 [pulse, scatterer]."""
        roll = np.sin(np.outer(time_s, self._roll_omega) + self._roll_phase) / self._roll_omega
        nearer_m = self._vessel.speed_mps * time_s[:, None] + self._vessel.roll_mps * roll
        return np.exp(4j * np.pi / self._layout.working_wavelength_m * nearer_m).astype("c8")

    def _responses(self, time_s: np.ndarray) -> tuple[slice, np.ndarray]:
        """The cells within reach, and float32 [time, scatterer, cell] of them."""
        spacing_m, cells = self._layout.working_spacing_m, self._layout.cells
        at_m = np.reshape(self._vessel.middle_m(time_s), (-1, 1)) + self._along_m
        ends = np.array([at_m.min() - SIDELOBE_REACH_M, at_m.max() + SIDELOBE_REACH_M]) / spacing_m
        first, stop = np.clip(ends, 0, cells).astype(int)
        distance = (np.arange(first, stop) * spacing_m - at_m[..., None]) / self._resolution_m
        return slice(first, stop), compressed_pulse(distance.astype("f4"), self._vessel.sidelobes)


def random_traffic(
    rng: np.random.Generator, layout: Layout, seconds: float, every_s: float = 15.0
) -> list[Vessel]:
    """Boats and ships of 10 to 45 dB. One enters the beam about `every_s`, for 8 to 25 s."""
    swath_m, traffic = (layout.cells - 1) * layout.working_spacing_m, []
    sidelobes: Sidelobes = "hamming" if rng.random() < 0.7 else "none"
    start_s = rng.uniform(0, every_s)
    while start_s < seconds:
        stay_s = rng.uniform(8, 25)
        length_m = min(rng.uniform(30, 300), swath_m / 3) * (rng.random() < 0.4)
        speed_mps = np.clip(rng.uniform(-10, 10), -swath_m / 3 / stay_s, swath_m / 3 / stay_s)
        travel_m = speed_mps * stay_s
        offset_m = rng.uniform(max(travel_m, 0), swath_m - length_m + min(travel_m, 0))
        times = {"start_s": start_s, "end_s": start_s + stay_s, "entry_s": rng.uniform(0, 1.5)}
        traffic.append(
            Vessel(offset_m, length_m, rng.uniform(10, 45), speed_mps, sidelobes, **times)
        )
        start_s += every_s * rng.uniform(0.5, 1.5)
    return traffic
