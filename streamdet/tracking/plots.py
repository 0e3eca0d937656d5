"""Plots: one look's unusual cells, with all the cells of each echo gathered into one."""

from typing import NamedTuple

import numpy as np

from streamdet.frontend.references import worst_sidelobes
from streamdet.frontend.spectrum import DB_PER_NEPER
from streamdet.jit import kernel
from streamdet.pulses import Layout
from streamdet.tracking.evidence import Look

FLOOR_RARITY = 1.3  # one clutter cell in twenty
FULL_RARITY = 3.5  # beyond this, strength alone ranks cells
SPILL_M, LAND_GAP_M = 37.5, 150.0
SAME_SPEED_MPS = 0.4  # of the parts of one ship
SAME_LINE_HZ = 6.0  # of an echo and its own spill or sidelobe: a bin and a half
ALIKE_DB = 12.0  # parts differ by less; what is weaker belongs only if it has the same line
BODY_DB, LEAST_BODY_DB = 15.0, 14.0  # a body is within this of its peak, and over that
JOINED_BODY_DB = 25.0
PLAIN_DB, PLAIN_STILL_DB = 35.0, 14.0  # such a line can join a long body, whatever its rarity
FULL_WEIGHT_DB = 8.0  # within this of the peak, cells weigh the same in the position
UNWINDOWED_DB = -6.0  # from the worst sidelobe to that of a pulse one cell wide

NO_PLOT, SIDELOBE = -1, -2
POSITION, RARITY, DOPPLER, STRENGTH, NEAR, FAR, FIRST, LAST = range(8)


class Plot(NamedTuple):
    """Places are along the cell axis, from 0."""

    position: float
    rarity: float
    doppler_hz: float
    strength_db: float
    near: float  # the ends of its body
    far: float
    first: float  # and of all its cells, spill included
    last: float


class Plots(NamedTuple):
    rows: np.ndarray  # float64 [plot, field], in Plot's order
    owner: np.ndarray  # int64 [cell]: its plot, NO_PLOT or SIDELOBE

    def plot(self, index: int) -> Plot:
        return Plot._make(self.rows[index].tolist())

    def among(self, cells: slice | np.ndarray) -> set[int]:
        """The plots that have any of these cells."""
        return set(self.owner[cells].tolist()) - {NO_PLOT, SIDELOBE}


class PlotFinder:
    def __init__(self, layout: Layout) -> None:
        self.spill_cells = max(1, min(int(SPILL_M / layout.working_spacing_m), 64))
        self.same_hz = 2 * SAME_SPEED_MPS / layout.working_wavelength_m
        self._gaps = self.spill_cells, max(round(LAND_GAP_M / layout.working_spacing_m), 2)
        self._gates = self.same_hz, float(layout.prf_hz)
        self._envelope_db = DB_PER_NEPER * worst_sidelobes(layout) + UNWINDOWED_DB

    def find(self, look: Look) -> Plots:
        return Plots(*gather_plots(look, self._gaps, self._gates, self._envelope_db))


@kernel
def gather_plots(
    look: Look, gaps: tuple[int, int], gates: tuple[float, float], envelope_db: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take the cells over FLOOR_RARITY, strongest first. One that has no plot yet grows one.

    It is a sidelobe instead if it has a stronger cell's line and lies under that cell's envelope.
    A plot that grows into a stronger one joins it. `gaps` is the spill and land's widest gap, in
    cells, and `gates` is the Doppler spread of one ship and the PRF.
    """
    rarity, doppler_hz, strength_db = look
    lit = (rarity > FLOOR_RARITY) & (np.abs(doppler_hz + strength_db) < np.inf)
    cells, owner = np.flatnonzero(lit), np.full(len(rarity), NO_PLOT)
    rank = strength_db[cells] + 10 * np.minimum(rarity[cells], FULL_RARITY)
    rows, found = np.empty((len(cells), 8)), 0
    for peak in cells[np.argsort(-rank, kind="mergesort")]:
        if owner[peak] != NO_PLOT:
            continue
        if _is_sidelobe(look, owner, peak, gaps[0], gates[1], envelope_db):
            owner[peak] = SIDELOBE
            continue
        owner[peak], rows[found] = found, peak
        row = rows[found]
        row[RARITY], row[DOPPLER], row[STRENGTH] = rarity[peak], doppler_hz[peak], strength_db[peak]
        met = max(
            _grow(look, lit, owner, rows, peak, -1, gaps, gates),
            _grow(look, lit, owner, rows, peak, 1, gaps, gates),
        )
        if met == NO_PLOT:
            found += 1
        else:
            _join(owner, rows, found, met)
    for plot in range(found):
        rows[plot, POSITION] = _centre(strength_db, owner, rows[plot], plot)
    return rows[:found], owner


@kernel
def _apart_hz(one_hz: float, other_hz: float, prf_hz: float) -> float:
    return abs((one_hz - other_hz + prf_hz / 2) % prf_hz - prf_hz / 2)


@kernel
def _is_sidelobe(
    look: Look, owner: np.ndarray, cell: int, spill: int, prf_hz: float, envelope_db: np.ndarray
) -> bool:
    _, doppler_hz, strength_db = look
    for other in range(
        max(cell - len(envelope_db) + 1, 0), min(cell + len(envelope_db), len(owner))
    ):
        if owner[other] >= 0 and abs(other - cell) > spill:
            under = strength_db[cell] <= strength_db[other] + envelope_db[abs(other - cell)]
            if under and _apart_hz(doppler_hz[cell], doppler_hz[other], prf_hz) <= SAME_LINE_HZ:
                return True
    return False


@kernel
def _grow(
    look: Look,
    lit: np.ndarray,
    owner: np.ndarray,
    rows: np.ndarray,
    peak: int,
    step: int,
    gaps: tuple[int, int],
    gates: tuple[float, float],
) -> int:
    """Give the peak's plot the cells of its Doppler to one side. Returns the plot that it meets.

    Its body goes on across a gap of the spill, one cell more once it is long, and LAND_GAP_M if it
    is also still. Weaker cells within the spill of the body are its own, but are no part of it.
    """
    (rarity, doppler_hz, strength_db), (spill, land_gap) = look, gaps
    row, end, cell = rows[owner[peak]], peak, peak + step
    body_db = max(row[STRENGTH] - BODY_DB, LEAST_BODY_DB)
    while 0 <= cell < len(owner):
        gap, long = spill, row[FAR] - row[NEAR] > spill
        if long:
            gap = land_gap if abs(row[DOPPLER]) <= SAME_LINE_HZ else spill + 1
        if abs(cell - end) > gap:
            break
        plain = strength_db[cell] >= (PLAIN_STILL_DB if doppler_hz[cell] == 0 else PLAIN_DB)
        if (lit[cell] or (long and plain)) and owner[cell] != SIDELOBE:
            other_db = strength_db[cell] if owner[cell] == NO_PLOT else rows[owner[cell], STRENGTH]
            alike = abs(other_db - row[STRENGTH]) <= ALIKE_DB and abs(cell - end) <= spill + 1
            apart_hz = _apart_hz(doppler_hz[cell], doppler_hz[end], gates[1])
            body = strength_db[cell] >= body_db
            if apart_hz <= (gates[0] if alike else SAME_LINE_HZ) and (
                body or abs(cell - end) <= spill
            ):
                if owner[cell] != NO_PLOT:
                    return owner[cell]
                owner[cell], row[RARITY] = owner[peak], max(row[RARITY], rarity[cell])
                row[FIRST], row[LAST] = min(row[FIRST], cell), max(row[LAST], cell)
                if body:
                    end, row[NEAR], row[FAR] = cell, min(row[NEAR], cell), max(row[FAR], cell)
        cell += step
    return NO_PLOT


@kernel
def _join(owner: np.ndarray, rows: np.ndarray, part: int, whole: int) -> None:
    small, large = rows[part], rows[whole]
    for cell in range(int(small[FIRST]), int(small[LAST]) + 1):
        if owner[cell] == part:
            owner[cell] = whole
    large[FIRST], large[LAST] = min(large[FIRST], small[FIRST]), max(large[LAST], small[LAST])
    if small[STRENGTH] >= max(large[STRENGTH] - JOINED_BODY_DB, LEAST_BODY_DB):
        large[NEAR], large[FAR] = min(large[NEAR], small[NEAR]), max(large[FAR], small[FAR])


@kernel
def _centre(strength_db: np.ndarray, owner: np.ndarray, row: np.ndarray, plot: int) -> float:
    """The middle of a long body. For a short one, its cells' centre of power, clipped on top."""
    if row[FAR] - row[NEAR] > (row[LAST] - row[FIRST]) / 2 + 2:
        return (row[NEAR] + row[FAR]) / 2
    moment = mass = 0.0
    for cell in range(int(row[FIRST]), int(row[LAST]) + 1):
        if owner[cell] == plot:
            weight = min(10 ** ((strength_db[cell] - row[STRENGTH] + FULL_WEIGHT_DB) / 10), 1.0)
            moment, mass = moment + weight * cell, mass + weight
    return moment / mass
