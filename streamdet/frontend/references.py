"""Which cells stand for the clutter of a tested cell, and a robust value from them."""

import numpy as np

from streamdet.jit import kernel
from streamdet.pulses import Layout

GUARD_M = 30.0
REFERENCE_STEP_M = 15.0
LONGEST_ECHO_M = 495.0  # the largest ships, with their spill
REFERENCE_CELLS = 10
SURROUNDING_CELLS = 16
MIN_REFERENCE_CELLS = 3
NO_CELL = -1  # pads a row of a table


def worst_sidelobes(layout: Layout) -> np.ndarray:
    """float32 [distance in cells]: the log of the most power that an echo puts there, over its own.

    It is (r / (pi d))^2, as for a pulse with no window whose resolution r is two cells and at
    least 30 m. It reaches as far as the longest echo.
    """
    spacing_m = layout.working_spacing_m
    distance_m = np.arange(1, max(round(LONGEST_ECHO_M / spacing_m), 3) + 1) * spacing_m
    amplitude = np.minimum(max(2 * spacing_m, GUARD_M) / (np.pi * distance_m), 1)
    return 2 * np.log(np.append(1, amplitude), dtype=np.float32)


class References:
    """For each cell, the nearest cells of open sea, about 15 m apart, as int32 [cell, n].

    `table` starts beyond the cell's guards, and `surroundings` at the cell itself. Both pass over
    the cells that `avoid` was last given. `nearest` is `table` with none passed over.
    """

    def __init__(self, layout: Layout) -> None:
        spacing_m, cells = layout.working_spacing_m, layout.cells
        self.guard_cells = max(1, round(GUARD_M / spacing_m))
        # A short range takes them closer together.
        room = (cells - 2 * self.guard_cells - 1) // REFERENCE_CELLS
        self.step_cells = max(1, min(round(REFERENCE_STEP_M / spacing_m), room))
        self.envelope = worst_sidelobes(layout)
        self.echo_cells = len(self.envelope) - 1
        self.alone = cells <= 2 * self.guard_cells + 1  # one target can fill the swath
        self.table = np.empty((cells, REFERENCE_CELLS), np.int32)
        self.surroundings = np.empty((cells, SURROUNDING_CELLS), np.int32)
        self._choose(np.zeros(cells, bool))
        self.nearest = self.table.copy()

    def avoid(self, occupied: np.ndarray) -> None:
        """Pass over these cells [cell] from now on, wherever there are others within reach."""
        if not np.array_equal(occupied, self.occupied):
            self._choose(occupied)

    def _choose(self, occupied: np.ndarray) -> None:
        self.occupied = occupied
        reach = max(self.echo_cells, SURROUNDING_CELLS * self.step_cells)
        choose_cells(occupied, self.guard_cells + 1, self.step_cells, reach, self.table)
        choose_cells(occupied, 0, self.step_cells, reach, self.surroundings)

    def valid(self, channels: np.ndarray) -> np.ndarray:
        """bool [cell, n, pol]: which entries of `table` are among these channels [cell, pol]."""
        return channels[self.table] & (self.table != NO_CELL)[..., None]

    def lacking(self, channels: np.ndarray) -> np.ndarray:
        """bool [cell, pol]: where none of `table` is among these channels."""
        if channels.all() and self.table[:, 0].min() != NO_CELL:
            return ~channels
        return ~self.valid(channels).max(axis=1)

    def median(
        self,
        values: np.ndarray,
        valid: np.ndarray,
        cells: slice = slice(None),
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """The upper median of float32 [cell, pol, k] over each cell's valid reference cells.

        A cell with no valid [cell, pol] reference keeps its own values. Only the rows
        `cells` of the result are written.
        """
        out = np.empty_like(values) if out is None else out
        first, stop, _ = cells.indices(len(values))
        reference_median(values, valid, self.table, first, stop, out)
        return out


@kernel
def choose_cells(
    occupied: np.ndarray, nearest: int, step: int, reach: int, table: np.ndarray
) -> None:
    """table[c] = the first free cells at `nearest`, `nearest + step`, ... `reach` from c.

    Both sides give in turn. Where that makes fewer than three, the cells inside `nearest` make
    them up, furthest first. Where no cell is free, the occupied ones serve.
    """
    cells, width = table.shape
    for cell in range(cells):
        count = 0
        for any_cell in (False, True):
            for distances, wanted in (
                (range(nearest, reach + 1, step), width),
                (range(nearest - 1, 0, -1), MIN_REFERENCE_CELLS),
            ):
                for distance in distances:
                    if count >= wanted:
                        break
                    for other in range(cell - distance, cell + distance + 1, max(2 * distance, 1)):
                        if (
                            count < wanted
                            and 0 <= other < cells
                            and (any_cell or not occupied[other])
                        ):
                            table[cell, count] = other
                            count += 1
            if count:
                break
        table[cell, count:] = NO_CELL


@kernel
def reference_median(
    values: np.ndarray, valid: np.ndarray, table: np.ndarray, first: int, stop: int, out: np.ndarray
) -> None:
    """out[c, p] = the element of rank m // 2 among the m valid values[table[c], p], for each k.

    Of two it is the lesser. Infinities pad them to ten, so that it is always the sixth, which a
    fixed network of comparisons finds with no branch. That vectorises along k.
    """
    width = values.shape[2]
    rows = np.empty((REFERENCE_CELLS, width), np.float32)
    a, b = rows[:5], rows[5:]
    for cell in range(first, stop):
        for pol in range(values.shape[1]):
            count = 0
            for other in table[cell]:
                if other != NO_CELL and valid[other, pol]:
                    for k in range(width):
                        rows[count, k] = values[other, pol, k]
                    count += 1
            if count == 0:
                for k in range(width):
                    out[cell, pol, k] = values[cell, pol, k]
                continue
            low = count + 5 - (count // 2 if count > 2 else 0)
            for row in range(count, REFERENCE_CELLS):
                for k in range(width):
                    rows[row, k] = -np.inf if row < low else np.inf
            for k in range(width):
                a0, a1, a2, a3, a4 = _sorted(a[0, k], a[1, k], a[2, k], a[3, k], a[4, k])
                b0, b1, b2, b3, b4 = _sorted(b[0, k], b[1, k], b[2, k], b[3, k], b[4, k])
                least = _ordered(_ordered(a0, b4)[1], _ordered(a1, b3)[1])[0]
                least = _ordered(least, _ordered(a2, b2)[1])[0]
                least = _ordered(least, _ordered(a3, b1)[1])[0]
                out[cell, pol, k] = _ordered(least, _ordered(a4, b0)[1])[0]


@kernel
def _ordered(a: float, b: float) -> tuple[float, float]:
    """The lesser and the greater. Unlike min and max, this vectorises."""
    return (a if a < b else b), (b if a < b else a)


@kernel
def _sorted(a: float, b: float, c: float, d: float, e: float) -> tuple[float, ...]:
    (a, d), (b, e) = _ordered(a, d), _ordered(b, e)
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    (a, b), (c, e) = _ordered(a, b), _ordered(c, e)
    (b, c), (d, e) = _ordered(b, c), _ordered(d, e)
    c, d = _ordered(c, d)
    return a, b, c, d, e
