"""Plots: one hop's unusual cells, with each echo's spill in range merged into its peak."""

from typing import NamedTuple

import numpy as np

from streamdet.jit import kernel
from streamdet.pulses import Layout

FLOOR_RARITY = 1.3  # one clutter cell in twenty
FULL_RARITY = 3.0  # beyond this, strength alone ranks cells
SPILL_M = 37.5
SAME_SPEED_MPS = 0.4


class Plot(NamedTuple):
    position: float  # along the cell axis, from 0
    rarity: float
    doppler_hz: float
    strength_db: float


class PlotFinder:
    def __init__(self, layout: Layout) -> None:
        self.spill_cells = max(1, min(int(SPILL_M / layout.working_spacing_m), 64))
        self.same_hz = 2 * SAME_SPEED_MPS / layout.working_wavelength_m
        self._prf_hz = float(layout.prf_hz)

    def find(
        self, rarity: np.ndarray, doppler_hz: np.ndarray, strength_db: np.ndarray
    ) -> list[Plot]:
        """The plots of one hop, in order of range. Each input is float32 [cell]."""
        rarity, doppler_hz, strength_db = (
            np.ascontiguousarray(x, np.float32) for x in (rarity, doppler_hz, strength_db)
        )
        rows = merge_spill(
            rarity, doppler_hz, strength_db, self.spill_cells, self.same_hz, self._prf_hz
        )
        return sorted(map(Plot._make, rows.tolist()))


@kernel
def merge_spill(
    rarity: np.ndarray,
    doppler_hz: np.ndarray,
    strength_db: np.ndarray,
    spill_cells: int,
    same_hz: float,
    prf_hz: float,
) -> np.ndarray:
    """float32 [cell] inputs -> float64 [plot, (position, rarity, doppler_hz, strength_db)].

    Cells over FLOOR_RARITY have the rank k = strength_db + 10 min(rarity, FULL_RARITY), in dB.
    A cell's kin are those within `spill_cells` and, modulo the PRF, within `same_hz` of it. A
    cell that outranks its kin is a plot, at sum(c 10^(k_c / 10)) / sum(10^(k_c / 10)) over them.
    """
    cells = len(rarity)
    plots = np.empty((cells, 4))
    found = 0
    for peak in range(cells):
        if not (rarity[peak] > FLOOR_RARITY and np.isfinite(doppler_hz[peak] + strength_db[peak])):
            continue
        top = strength_db[peak] + 10 * min(rarity[peak], FULL_RARITY)
        moment = mass = 0.0
        for cell in range(max(peak - spill_cells, 0), min(peak + spill_cells + 1, cells)):
            apart_hz = abs((doppler_hz[cell] - doppler_hz[peak] + prf_hz / 2) % prf_hz - prf_hz / 2)
            rank = strength_db[cell] + 10 * min(rarity[cell], FULL_RARITY)
            if not (rarity[cell] > FLOOR_RARITY and apart_hz <= same_hz and np.isfinite(rank)):
                continue
            if rank > top or (rank == top and cell < peak):
                mass = 0.0
                break
            weight = 10 ** ((rank - top) / 10)
            moment += weight * cell
            mass += weight
        if mass > 0:
            plots[found, 0], plots[found, 1] = moment / mass, rarity[peak]
            plots[found, 2], plots[found, 3] = doppler_hz[peak], strength_db[peak]
            found += 1
    return plots[:found]
