"""Range sidelobes: the lines that a strong echo draws in other cells, and their removal.

They are taken out of each spectrum that a model sees, at their own Doppler only. So a weak target
beside a ship is still seen, unless it keeps the ship's speed and is no stronger than the sidelobe.
"""

import numpy as np
from scipy import fft

from streamdet.frontend.echoes import FLANK_BINS, NEPERS_PER_DB, flank, over_flanks, run_cells
from streamdet.frontend.periodogram import hann
from streamdet.frontend.references import NO_CELL, References
from streamdet.jit import kernel
from streamdet.lanes import LANES, if_greater, load, splat, store
from streamdet.pulses import Layout

SHARED_HEIGHT = np.float32(5 * NEPERS_PER_DB)  # over the clutter, in the cells on both sides
OWN_HEIGHT = np.float32(12 * NEPERS_PER_DB)  # over those cells, for a line to be the cell's own
SOURCE_HEIGHT = 20 * NEPERS_PER_DB  # over its flanks: a wave's spike is broader
STRONG_HEIGHT = 40 * NEPERS_PER_DB  # over the sea: an echo, even before it has lasted
STILL_BINS = 3
SMOOTH_STEP = 1.5 * NEPERS_PER_DB  # from cell to cell; the sea's speckle gives 4 to 6 dB
SLACK = 6 * NEPERS_PER_DB  # this much more is removed than was measured
DEPTH_SLACK = np.float32(0.4)  # and this share of its height, as scatterers beat with each other
FADE = np.float32(1.0 * NEPERS_PER_DB)  # a hop: a window outlasts the moment of measurement
ABSENT = np.float32(-1e3)


def leakage(tapers: np.ndarray, window_pulses: int, bins: int) -> np.ndarray:
    """float32 [distance in bins]: the most that a line shows through any of tapers [n, pulse].

    It is a log power over the line's peak in the front end's spectrum, with the slack.
    """
    fine = 8  # and a bin nearer, since a line lies anywhere in its bin and moves
    response = (np.abs(fft.fft(tapers, fine * bins)) ** 2).max(axis=0)
    response = np.maximum(response, np.roll(response[::-1], 1))[: fine * bins // 2 + 1]
    envelope = np.maximum.accumulate(response[::-1])[::-1][::fine]
    envelope = np.append(envelope[0], envelope[:-1]) / hann(window_pulses).sum() ** 2
    return (np.log(envelope + 1e-30) + SLACK).astype(np.float32)


class Sidelobes:
    """`lines` [cell, pol, bin] is the log power of each sidelobe, and ABSENT elsewhere."""

    def __init__(self, layout: Layout, references: References, bins: int) -> None:
        channels = (layout.cells, len(layout.pols))
        self.lines = np.full((*channels, bins), ABSENT, np.float32)
        self.present = np.zeros(channels, bool)
        self._references = references
        self._sides = np.sort(references.nearest, axis=1)
        self._sizes = references.guard_cells, references.echo_cells
        self._envelope = references.envelope

    def find(
        self,
        log_power: np.ndarray,
        clutter: tuple[np.ndarray, np.ndarray],
        valid: np.ndarray,
        cells: slice,
    ) -> None:
        """Update `cells` from the latest spectra of all the valid [cell, pol] channels."""
        geometry, state = (self._sides, self._envelope, *self._sizes), (self.lines, self.present)
        masks = valid, self._references.occupied
        find_sidelobes(log_power, clutter, masks, geometry, (cells.start, cells.stop), state)

    def ceiling(self, cells: slice, spread: np.ndarray) -> np.ndarray | None:
        """[cell, pol, bin]: the most log power that they give under a `leakage`. None if none."""
        if not self.present[cells].any():
            return None
        ceiling = np.full_like(self.lines[cells], ABSENT)
        spread_lines(self.lines[cells], self.present[cells], spread, ceiling)
        return ceiling

    def removed(
        self, log_power: np.ndarray, reference: np.ndarray, cells: slice, spread: np.ndarray
    ) -> np.ndarray:
        """The spectra [cell, pol, spectrum, bin] of `cells` without them, in a copy if need be."""
        if (ceiling := self.ceiling(cells, spread)) is not None:
            log_power = log_power.copy()
            subtract_ceiling(log_power, ceiling, reference[cells])
        return log_power


@kernel
def find_sidelobes(
    log_power: np.ndarray,
    clutter: tuple[np.ndarray, np.ndarray],
    masks: tuple[np.ndarray, np.ndarray],
    geometry: tuple[np.ndarray, np.ndarray, int, int],
    cells: tuple[int, int],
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
    (sides, envelope, guard, longest), (lines, present) = geometry, state
    valid, occupied = masks
    bins = log_power.shape[2]
    shared, excess, over = np.empty((3, bins), np.float32)
    found, chosen = np.empty(bins, np.bool_), np.empty(sides.shape[1], np.intp)
    for cell in range(*cells):
        for pol in range(log_power.shape[1]):
            sea, broad = clutter[0][cell, pol], clutter[1][cell, pol]
            own, held = log_power[cell, pol], lines[cell, pol]
            if present[cell, pol]:
                present[cell, pol] = _fade(held, broad)
            if not (
                valid[cell, pol] and _shared(log_power, valid, cell, sides, pol, shared, chosen)
            ):
                continue
            count = 0
            for k in range(bins):
                excess[k] = shared[k] - broad[k]
                count += excess[k] > SHARED_HEIGHT
            if count:
                over_flanks(excess, SHARED_HEIGHT, over)
            found[:] = False
            for k in range(bins if count else 0):
                if excess[k] <= SHARED_HEIGHT or own[k] > shared[k] + OWN_HEIGHT:
                    continue
                profile, level = log_power[:, pol, k], max(own[k], shared[k])
                found[k] = excess[k] > OWN_HEIGHT and _smooth(profile, cell, sides[cell])
                if not found[k] and over[k] > SHARED_HEIGHT:
                    sources = log_power[:, pol], occupied, broad[k] + STRONG_HEIGHT
                    found[k] = _under_envelope(sources, cell, k, level, envelope, guard)
                    if not found[k] and own[k] < level:  # as when all its references are nearer
                        found[k] = _under_envelope(sources, cell, k, own[k], envelope, guard)
                        level = own[k] if found[k] else level
                    land = min(k, bins - k) <= STILL_BINS and excess[k] > SOURCE_HEIGHT
                    if not (found[k] or land) and shared[k] > sea[k] + SHARED_HEIGHT:
                        floor = max(level - OWN_HEIGHT, (level + sea[k]) / 2)
                        found[k] = run_cells(profile, cell, floor, guard, longest) == longest
                if found[k]:
                    held[k], present[cell, pol] = max(held[k], level), True
            if present[cell, pol]:
                _spare_own_line(own, sea, found, held)


@kernel
def _spare_own_line(own: np.ndarray, sea: np.ndarray, found: np.ndarray, held: np.ndarray) -> None:
    top = 0
    for k in range(len(own)):
        if own[k] - sea[k] > own[top] - sea[top]:
            top = k
    if own[top] > sea[top] + SOURCE_HEIGHT and not found[top]:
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
    valid: np.ndarray,
    cell: int,
    sides: np.ndarray,
    pol: int,
    out: np.ndarray,
    chosen: np.ndarray,
) -> bool:
    """out = the lesser of the two halves' means. False with fewer than two cells in a half."""
    count = 0
    for at in range(sides.shape[1]):
        if sides[cell, at] != NO_CELL and valid[sides[cell, at], pol]:
            chosen[count], count = sides[cell, at], count + 1
    if count < 4:
        return False
    half, bins = count // 2, len(out)
    for start in range(0, bins, LANES):
        k, near, far = min(start, bins - LANES), splat(0), splat(0)
        for at in range(half):
            near += load(log_power, (chosen[at], pol, k))
        for at in range(half, count):
            far += load(log_power, (chosen[at], pol, k))
        near, far = near * splat(1 / half), far * splat(1 / (count - half))
        store(out, (k,), if_greater(near, far, far, near))
    return True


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
    sources: tuple[np.ndarray, np.ndarray, float],
    cell: int,
    k: int,
    level: float,
    envelope: np.ndarray,
    guard: int,
) -> bool:
    """Whether another cell's narrow line could put `level` at bin k.

    `sources` is the spectra [cell, bin], the cells with an echo, and a level that needs none.
    """
    spectra, occupied, strong = sources
    for distance in range(guard, len(envelope)):
        for other in (cell - distance, cell + distance):
            if not (0 <= other < len(spectra) and spectra[other, k] + envelope[distance] >= level):
                continue
            narrow = spectra[other, k] > flank(spectra[other], k) + SOURCE_HEIGHT
            if narrow and (occupied[other] or spectra[other, k] > strong):
                return True
    return False


@kernel
def spread_lines(
    lines: np.ndarray, present: np.ndarray, spread: np.ndarray, ceiling: np.ndarray
) -> None:
    """ceiling[k] = the most of lines[j] + spread[|k - j|], over j = k and the lines' peaks."""
    bins = lines.shape[2]
    circle = np.empty(2 * bins, np.float32)
    for k in range(bins):
        circle[k] = circle[bins + k] = spread[min(k, bins - k)]
    for cell in range(lines.shape[0]):
        for pol in range(lines.shape[1]):
            x, out = lines[cell, pol], ceiling[cell, pol]
            for j in range(bins * present[cell, pol]):
                out[j] = max(out[j], x[j] + spread[0])
                if x[j] > ABSENT and x[j] >= max(x[j - 1], x[j + 1 - bins]):
                    shape = circle[bins - j :]
                    for k in range(bins):
                        out[k] = x[j] + shape[k] if x[j] + shape[k] > out[k] else out[k]


@kernel
def subtract_ceiling(log_power: np.ndarray, ceiling: np.ndarray, reference: np.ndarray) -> None:
    """Take the ceiling, with its slack, from each band of bins where it passes the clutter.

    e^x becomes e^x - e^ceiling, but no less than the band's edges are against the clutter, or a
    lull would make the band itself a line. log_power is [cell, pol, spectrum, bin], and its bins
    may be coarser than the others'.
    """
    bins = log_power.shape[3]
    step = ceiling.shape[2] // bins
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            top, clutter = ceiling[cell, pol, ::step], reference[cell, pol, : bins * step : step]
            for first in range(bins):
                if top[first] <= clutter[first] or (first and top[first - 1] > clutter[first - 1]):
                    continue
                stop = first + 1
                while stop < bins and top[stop] > clutter[stop]:
                    stop += 1
                for x in log_power[cell, pol]:
                    before, after = first - 1, stop - bins
                    edges = min(x[before] - clutter[before], x[after] - clutter[after], 0)
                    for k in range(first, stop):
                        under = top[k] + DEPTH_SLACK * (top[k] - clutter[k]) - x[k]
                        rest = x[k] + np.log(1 - np.exp(under)) if under < -0.01 else ABSENT
                        x[k] = min(x[k], max(rest, clutter[k] + edges))
