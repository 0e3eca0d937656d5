"""Finds range sidelobes: the lines that a strong echo draws in other cells."""

import numpy as np

from streamdet.frontend.echoes import FLANK_BINS, NEPERS_PER_DB, flank, run_cells
from streamdet.frontend.references import NO_CELL, References
from streamdet.frontend.removal import ABSENT, bins_over, spread_lines
from streamdet.jit import kernel
from streamdet.lanes import LANES, Lanes, any_greater, greater, highest, lesser, load, splat, store
from streamdet.pulses import Layout

SHARED_HEIGHT = np.float32(5 * NEPERS_PER_DB)  # over the clutter, in the cells on both sides
OWN_HEIGHT = np.float32(12 * NEPERS_PER_DB)  # over those cells, for a line to be the cell's own
SOURCE_HEIGHT = 20 * NEPERS_PER_DB  # over its flanks: a wave's spike is broader
STRONG_HEIGHT = 40 * NEPERS_PER_DB  # over the sea: an echo, even before it has lasted
STILL_BINS = 3
SMOOTH_STEP = 1.5 * NEPERS_PER_DB  # from cell to cell; the sea's speckle gives 4 to 6 dB
HULL_SLACK = 6 * NEPERS_PER_DB  # a hull's scatterers can add up afar, and cancel in its own cells
FADE = np.float32(1.0 * NEPERS_PER_DB)  # a hop: a window outlasts the moment of measurement

SHARED, EXCESS, LEVEL = range(3)  # rows of work


class Sidelobes:
    """`lines` [cell, pol, bin] is the log power of each sidelobe, and ABSENT elsewhere."""

    def __init__(self, layout: Layout, references: References, bins: int) -> None:
        channels = (layout.cells, len(layout.pols))
        self.lines = np.full((*channels, bins), ABSENT, np.float32)
        self.present = np.zeros(channels, bool)
        self._peaks = np.full(channels, np.inf, np.float32)
        self._references = references
        self._sides = np.sort(references.nearest, axis=1)
        self._sizes = references.guard_cells, references.echo_cells
        self._envelope = references.envelope

    def note_peaks(self, log_power: np.ndarray, cells: slice) -> None:
        """Spares `find` from reading the spectra that are too weak to be a source."""
        highest_bins(log_power[cells], self._peaks[cells])

    def find(
        self,
        log_power: np.ndarray,
        clutter: tuple[np.ndarray, np.ndarray],
        valid: np.ndarray,
        cells: slice,
        everywhere: bool = True,
    ) -> None:
        """Update `cells` from the latest spectra of all the valid [cell, pol] channels.

        Unless `everywhere`, only those that already have a sidelobe are searched.
        """
        geometry, state = (self._sides, self._envelope, *self._sizes), (self.lines, self.present)
        masks = valid, (self._references.occupied, self._peaks)
        find_sidelobes(
            log_power, clutter, masks, geometry, (cells.start, cells.stop, everywhere), state
        )

    def ceiling(self, cells: slice, spread: np.ndarray) -> np.ndarray | None:
        """[cell, pol, bin]: the most log power that they give under a `leakage`. None if none."""
        if not self.present[cells].any():
            return None
        ceiling = np.full_like(self.lines[cells], ABSENT)
        for channel in zip(*np.nonzero(self.present[cells]), strict=True):
            spread_lines(self.lines[cells][channel], spread, ceiling[channel])
        return ceiling


@kernel
def highest_bins(log_power: np.ndarray, peaks: np.ndarray) -> None:
    """peaks [cell, pol] = the most of log_power [cell, pol, bin]."""
    bins = log_power.shape[2]
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            most = load(log_power, (cell, pol, bins - LANES))
            for k in range(0, bins - LANES, LANES):
                most = greater(load(log_power, (cell, pol, k)), most)
            peaks[cell, pol] = highest(most)


@kernel
def find_sidelobes(
    log_power: np.ndarray,
    clutter: tuple[np.ndarray, np.ndarray],
    masks: tuple[np.ndarray, tuple[np.ndarray, np.ndarray]],
    geometry: tuple[np.ndarray, np.ndarray, int, int],
    cells: tuple[int, int, bool],
    state: tuple[np.ndarray, np.ndarray],
) -> None:
    """Fade each channel's lines, and add those that are sidelobes in log_power [cell, pol, bin].

    `clutter` is the sea's spectrum, with and without its own narrow lines. S is the lesser of the
    mean log power in the nearer and in the further reference cells. A bin can be a sidelobe if S
    stands SHARED_HEIGHT over the sea, and the cell has under S + OWN_HEIGHT. It is one if it is
    smooth along range, or if it is a line that a strong echo explains or no ship could fill.
    Land, which is strong, still and rough, stays whole. A strong line that is no sidelobe clears
    what was held at its Doppler.
    """
    sides, (lines, present), (valid, echoes) = geometry[0], state, masks
    bins = log_power.shape[2]
    work = np.empty((3, bins), np.float32)
    found, chosen = np.empty(bins, np.bool_), np.empty(sides.shape[1], np.intp)
    for cell in range(cells[0], cells[1]):
        for pol in range(log_power.shape[1]):
            if present[cell, pol]:
                present[cell, pol] = _fade(lines[cell, pol], clutter[1][cell, pol])
            if not (valid[cell, pol] and (cells[2] or present[cell, pol])):
                continue
            shares = _shared(log_power, clutter[1], valid, (cell, pol), sides, work, chosen)
            if shares or present[cell, pol]:
                found[:] = False
            if shares and _mark(log_power, clutter, (cell, pol), echoes, geometry, work, found):
                present[cell, pol] = True
                for k in range(bins):
                    level = work[LEVEL, k] if found[k] else ABSENT
                    lines[cell, pol, k] = max(lines[cell, pol, k], level)
            if present[cell, pol]:
                own, sea = log_power[cell, pol], clutter[0][cell, pol]
                _spare_own_line(own, sea, found, lines[cell, pol])


@kernel
def _mark(
    log_power: np.ndarray,
    clutter: tuple[np.ndarray, np.ndarray],
    channel: tuple[int, int],
    echoes: tuple[np.ndarray, np.ndarray],
    geometry: tuple[np.ndarray, np.ndarray, int, int],
    work: np.ndarray,
    found: np.ndarray,
) -> bool:
    """Mark one channel's sidelobes in `found`, and put their levels in work[LEVEL]."""
    (sides, envelope, guard, longest), (cell, pol), bins = geometry, channel, len(found)
    own, sea, shared, excess = log_power[channel], clutter[0][channel], work[SHARED], work[EXCESS]
    any_found = False
    for k in bins_over(excess, SHARED_HEIGHT):
        if own[k] > shared[k] + OWN_HEIGHT:
            continue
        level = max(own[k], shared[k])
        found[k] = excess[k] > OWN_HEIGHT and _smooth(log_power[:, pol, k], cell, sides[cell])
        if not found[k] and excess[k] - flank(excess, k) > SHARED_HEIGHT:
            sources = log_power, echoes, clutter[1][cell, pol, k] + STRONG_HEIGHT
            found[k] = _under_envelope(sources, (cell, pol, k), level, envelope, guard)
            if not found[k] and own[k] < level:  # as when all its references are nearer
                found[k] = _under_envelope(sources, (cell, pol, k), own[k], envelope, guard)
                level = own[k] if found[k] else level
            land = min(k, bins - k) <= STILL_BINS and excess[k] > SOURCE_HEIGHT
            if not (found[k] or land) and shared[k] > sea[k] + SHARED_HEIGHT:
                floor = max(level - OWN_HEIGHT, (level + sea[k]) / 2)
                found[k] = run_cells(log_power[:, pol, k], cell, floor, guard, longest) == longest
        work[LEVEL, k], any_found = level, any_found or found[k]
    return any_found


@kernel
def _spare_own_line(own: np.ndarray, sea: np.ndarray, found: np.ndarray, held: np.ndarray) -> None:
    top, most, count = 0, np.float32(SOURCE_HEIGHT), 0
    for k in range(len(own)):
        count += own[k] - sea[k] > most
    for k in range(len(own) if count else 0):
        if own[k] - sea[k] > most:
            top, most = k, own[k] - sea[k]
    if count and not found[top]:
        for k in range(top - FLANK_BINS, top + FLANK_BINS + 1):
            held[k % len(own)] = ABSENT


@kernel
def _fade(lines: np.ndarray, clutter: np.ndarray) -> bool:
    left = 0
    for k in range(len(lines)):
        lines[k] = lines[k] - FADE if lines[k] > clutter[k] else ABSENT
        left += lines[k] > ABSENT
    return left > 0


@kernel
def _shared(
    log_power: np.ndarray,
    broad: np.ndarray,
    valid: np.ndarray,
    channel: tuple[int, int],
    sides: np.ndarray,
    work: np.ndarray,
    chosen: np.ndarray,
) -> bool:
    """work = the lesser of the two halves' means, and its excess over `broad`.

    True if that passes SHARED_HEIGHT anywhere, with at least two cells in each half.
    """
    (cell, pol), count, shares = channel, 0, False
    for at in range(sides.shape[1]):
        if sides[cell, at] != NO_CELL and valid[sides[cell, at], pol]:
            chosen[count], count = sides[cell, at], count + 1
    if count < 4:
        return False
    half, bins = count // 2, work.shape[1]
    for start in range(0, bins, 2 * LANES):
        low, high = min(start, bins - LANES), min(start + LANES, bins - LANES)
        near = _means(log_power, chosen, (0, half), pol, low, high)
        far = _means(log_power, chosen, (half, count), pol, low, high)
        for k, shared in ((low, lesser(near[0], far[0])), (high, lesser(near[1], far[1]))):
            excess = shared - load(broad, (cell, pol, k))
            store(work, (SHARED, k), shared)
            store(work, (EXCESS, k), excess)
            shares |= any_greater(excess, splat(SHARED_HEIGHT))
    return shares


@kernel
def _means(
    x: np.ndarray, cells: np.ndarray, among: tuple[int, int], pol: int, low: int, high: int
) -> tuple[Lanes, Lanes]:
    first, second, weight = splat(0), splat(0), splat(1 / (among[1] - among[0]))
    for at in range(np.uint64(among[0]), np.uint64(among[1])):
        first += load(x, (cells[at], pol, low))
        second += load(x, (cells[at], pol, high))
    return first * weight, second * weight


@kernel
def _smooth(profile: np.ndarray, cell: int, sides: np.ndarray) -> bool:
    """Whether the references hardly differ in turn, and the cell is not far over the nearest."""
    if sides[0] == NO_CELL:
        return False
    total, nearest = 0.0, 0
    for at in range(1, len(sides)):
        if abs(sides[at] - cell) < abs(sides[nearest] - cell):
            nearest = at
        if not sides[at - 1] < cell < sides[at]:
            total += abs(profile[sides[at]] - profile[sides[at - 1]])
    level = profile[cell] < profile[sides[nearest]] + SHARED_HEIGHT
    return level and total < SMOOTH_STEP * (len(sides) - 2)


@kernel
def _under_envelope(
    sources: tuple[np.ndarray, tuple[np.ndarray, np.ndarray], float],
    place: tuple[int, int, int],
    level: float,
    envelope: np.ndarray,
    guard: int,
) -> bool:
    """Whether another cell's narrow line could put `level` at this cell, polarization and bin.

    `sources` is the spectra, the cells with an echo and the peaks, and a level that needs no echo.
    Where the line falls evenly along range it is allowed HULL_SLACK, from two guards on.
    """
    (spectra, (occupied, peaks), strong), (cell, pol, k) = sources, place
    even = _falls_evenly(spectra[:, pol, k], cell, guard)
    for other in range(max(cell - len(envelope) + 1, 0), min(cell + len(envelope), len(spectra))):
        distance = abs(other - cell)
        if distance < guard or not (occupied[other] or peaks[other, pol] > strong):
            continue
        height, slack = spectra[other, pol, k], HULL_SLACK * (even and distance >= 2 * guard)
        enough = height + envelope[distance] + slack >= level and (
            occupied[other] or height > strong
        )
        if enough and height > flank(spectra[other, pol], k) + SOURCE_HEIGHT:
            return True
    return False


@kernel
def _falls_evenly(profile: np.ndarray, cell: int, step: int) -> bool:
    """Whether three cells a step apart lie in a line. `cell` is the middle one, but at the ends."""
    middle = cell + step * (cell < step) - step * (cell + step >= len(profile))
    if not step <= middle < len(profile) - step:
        return False
    bend = (profile[middle - step] + profile[middle + step]) / 2 - profile[middle]
    return abs(bend) < SMOOTH_STEP
