"""Targets: what describes one, and its echo."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings.simulator.kernels import add_echo
from streamdet.recordings.simulator.slow import (
    GAUSSIAN_QUANTILES,
    SINUSOIDS,
    Chunk,
    Sinusoids,
    chunk_frames,
    log_uniform,
    lognormal_amplitude,
    random_phasors,
    range_response,
)
from streamdet.recordings.truth import TargetPath

_KINDS = {"floating": 0.55, "moving": 0.35, "steady": 0.1}
_FADE_LIMIT = 1.8  # in standard deviations: a target out of the waves' shadow gets no brighter


@dataclass(frozen=True)
class Target:
    """A small object on the water. The defaults are like IPIX's floating sphere."""

    offset_m: float = 90.0  # beyond the first cell, at time 0
    scr_db: float = 5.0  # its mean power over that of the clutter and noise in its cell
    speed_mps: float = 0.0  # positive: approaching, with a positive Doppler shift
    pol_gain_db: tuple[float, float, float, float] = (
        0.0,
        0.0,
        0.0,
        0.0,
    )  # HH, HV, VH, VV on scr_db
    spill_m: float = 35.0  # its echo ends this far to either side; never less than a cell

    orbital_mps: float = 0.2  # RMS speed with which the waves carry it to and fro
    wave_period_s: float = 3.5
    jitter_mps: float = 0.03  # RMS speed of its own rocking, at a few hertz
    fade_db: float = 10.0  # standard deviation of its power, as waves hide it
    fade_s: float = 4.0  # typical time from one fade to the next
    diffuse_share: float = 0.05  # of its power: Rayleigh, from the water that it stirs
    diffuse_hz: float = 4.0

    start_s: float = 0.0
    end_s: float | None = None
    azimuth_deg: float | None = None  # at `start_s`, under a scan. None is always in the beam
    crossing_mps: float = 0.0  # clockwise

    @classmethod
    def in_cell(cls, cell: float, layout: Layout, **fields: Any) -> Target:
        """A target that starts in this cell, counted from 1."""
        return cls(offset_m=(cell - 1) * layout.working_spacing_m, **fields)

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        layout: Layout,
        scr_db: float | None = None,
        *,
        kind: str | None = None,
        seconds: float = 20.0,
    ) -> Target:
        """A "floating", "moving" or "steady" one that is in the swath halfway through `seconds`."""
        kind = kind or str(rng.choice(list(_KINDS), p=list(_KINDS.values())))
        spacing_m = layout.working_spacing_m
        middle_m = (rng.integers(layout.cells) + rng.uniform(-0.4, 0.4)) * spacing_m
        gain_db = rng.normal(0, 4, 4) - 15 * (rng.random(4) < 0.1)
        present = [_pol_index(pol) for pol in layout.pols]
        gain_db -= 10 * np.log10(np.mean(10 ** (gain_db[present] / 10)))
        target = cls(
            scr_db=rng.uniform(-10, 15) if scr_db is None else scr_db,
            pol_gain_db=tuple(gain_db.tolist()),
            spill_m=rng.uniform(5, 45),
            orbital_mps=log_uniform(rng, 0.05, 0.6),
            wave_period_s=log_uniform(rng, 1.8, 11),
            jitter_mps=log_uniform(rng, 0.005, 0.08),
            fade_db=rng.uniform(1, 13),
            fade_s=log_uniform(rng, 1.5, 10),
            diffuse_share=log_uniform(rng, 0.005, 0.5),
            diffuse_hz=log_uniform(rng, 0.5, 8),
        )
        fastest_mps = min(layout.prf_hz * layout.working_wavelength_m / 4, 20)
        speed_mps = {
            "floating": rng.normal(0, 0.15),
            "moving": rng.uniform(-1, 1) * fastest_mps * rng.choice([0.35, 1]),
            "steady": rng.uniform(-1, 1) * fastest_mps * rng.choice([0, 0.2, 1]),
        }[kind]
        if kind == "moving":
            target = replace(target, orbital_mps=target.orbital_mps * rng.uniform(0.1, 1))
        elif kind == "steady":
            target = target.steadied()
        return replace(target, speed_mps=speed_mps, offset_m=middle_m + speed_mps * seconds / 2)

    def steadied(self) -> Target:
        """The same target as a pure tone."""
        return replace(self, orbital_mps=0.0, jitter_mps=0.0, fade_db=0.0, diffuse_share=0.0)

    def path(self, layout: Layout) -> TargetPath:
        spacing_m = layout.working_spacing_m
        spill = max(self.spill_m / spacing_m, 1.0) - 1e-6  # the cell at the very end gets nothing
        return TargetPath(
            cell=float(self.offset_m / spacing_m + 1),
            spill_near=spill,
            spill_far=spill,
            cells_per_pulse=float(-self.speed_mps / spacing_m / layout.prf_hz),
            first_pulse=layout.pulses(self.start_s),
            end_pulse=None if self.end_s is None else layout.pulses(self.end_s),
        )


class Echo:
    """One target's samples. `background` [pol, cell] is the power that `scr_db` refers to."""

    def __init__(
        self, target: Target, layout: Layout, background: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._target, self._layout, self._path = target, layout, target.path(layout)
        self._pols = [_pol_index(pol) for pol in layout.pols]
        level_db = target.scr_db + np.array(target.pol_gain_db)[self._pols]
        turn = np.exp(2j * np.pi * rng.random(4))[self._pols]
        self._level = np.sqrt(background.T) * 10 ** (level_db / 20) * turn  # [cell, pol]
        frames = chunk_frames(layout)
        self._sway_m = _sway(target, rng, frames)
        self._fades = Sinusoids.around(rng, 1 / target.fade_s, 0.8, 5, frames)
        self._diffuse = Sinusoids.around(rng, target.diffuse_hz, 0.7, 4, frames)
        self._fade_rms = math.sqrt(np.mean(self._fade(GAUSSIAN_QUANTILES) ** 2))

    def add(self, samples: np.ndarray, chunk: Chunk) -> None:
        """Adds the echo to the chunk's samples [pulse, pol, cell], which may end early."""
        path, cells = self._path, self._layout.cells
        pulse = chunk.first_pulse + chunk.edge_pulse
        index = path.cell_at(pulse) - 1
        first = max(math.ceil(index.min() - path.spill_near), 0)
        end = min(math.floor(index.max() + path.spill_far) + 1, cells)
        if first >= end:
            return
        distance = (np.arange(first, end) - index[:-1, None]) / path.spill_far
        # The nearest cell gets the whole echo, so that `scr_db` holds between two cells too.
        nearest = range_response((np.rint(index) - index)[:-1, None] / path.spill_far)
        response = np.where(np.abs(distance) < 1, range_response(distance) / nearest, 0)
        last = math.inf if path.end_pulse is None else path.end_pulse
        response[(pulse[:-1] < path.first_pulse) | (pulse[1:] > last)] = 0

        travel_m = self._target.speed_mps * pulse / self._layout.prf_hz + self._sway(chunk, pulse)
        phase = 4 * np.pi / self._layout.working_wavelength_m * travel_m
        level = self._level[np.rint(index).clip(0, cells - 1).astype(int)]
        envelope = (level * self._envelope(chunk)).astype(np.complex64, order="C")
        add_echo(samples, chunk.edge_pulse, envelope, phase, response.astype(np.float32), first)

    def _sway(self, chunk: Chunk, pulse: np.ndarray) -> np.ndarray:
        """Metres at the pulses, which fall up to one interval after the frames' edges."""
        metres, mps = self._sway_m.at(chunk).real.T
        return metres + mps * (pulse / self._layout.prf_hz - chunk.edge_s)

    def _fade(self, gaussian: np.ndarray) -> np.ndarray:
        return lognormal_amplitude(
            _FADE_LIMIT - np.logaddexp(0, 2 * (_FADE_LIMIT - gaussian)) / 2, self._target.fade_db
        )

    def _envelope(self, chunk: Chunk) -> np.ndarray:
        """complex [frame + 1, pol] of mean power 1. Polarizations fade mostly together."""
        fades = self._fades.at(chunk).real
        fade = self._fade(0.92 * fades[:, 4:] + 0.39 * fades[:, self._pols]) / self._fade_rms
        share = self._target.diffuse_share
        diffuse = self._diffuse.at(chunk)[:, self._pols]
        return fade * (math.sqrt(1 - share) + math.sqrt(share / 2) * diffuse)


def _pol_index(pol: str) -> int:
    return POLARIZATIONS.index(pol) if pol in POLARIZATIONS else 0


def _sway(target: Target, rng: np.random.Generator, frames: int) -> Sinusoids:
    """Displacement in metres and speed in m/s, from the waves and from rocking."""
    orbital_hz = rng.lognormal(0, 0.35, SINUSOIDS) / target.wave_period_s
    frequency_hz = np.concatenate([orbital_hz, rng.lognormal(math.log(2), 0.7, SINUSOIDS)])
    speed_mps = np.concatenate(
        [target.orbital_mps * random_phasors(rng, 1), target.jitter_mps * random_phasors(rng, 1)]
    )
    metres = speed_mps / (2j * np.pi * frequency_hz[:, None])
    return Sinusoids(frequency_hz, np.hstack([metres, speed_mps]), frames)
