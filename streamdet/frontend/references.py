"""Which cells stand for the clutter of a tested cell, and a robust value from them."""

import numpy as np

from streamdet.jit import kernel
from streamdet.pulses import Layout

GUARD_M = 30.0
REFERENCE_STEP_M = 15.0
REFERENCE_CELLS = 10
SURROUNDING_CELLS = 15
MIN_REFERENCE_CELLS = 3


def nearest_cells(cells: int, nearest: int, step: int, count: int) -> np.ndarray:
    """For each cell, int32 [cell, count] of those at `nearest`, `nearest + step`, ... from it.

    Both sides give in turn, and one side makes up for the other at an end of the range. Fewer
    are returned, the same number for every cell, if the range is too short.
    """
    distances = nearest + step * np.arange(count)
    offsets = np.stack([-distances, distances], axis=1).ravel()[nearest == 0 :]
    found = np.arange(cells)[:, None] + offsets
    inside = (found >= 0) & (found < cells)
    order = np.argsort(~inside, axis=1, kind="stable")[:, : min(count, inside.sum(axis=1).min())]
    return np.ascontiguousarray(np.take_along_axis(found, order, axis=1), np.int32)


class References:
    """The reference cells of every cell: the nearest ones beyond its guards, about 15 m apart."""

    def __init__(self, layout: Layout) -> None:
        self.guard_cells = max(1, round(GUARD_M / layout.working_spacing_m))
        self.step_cells = max(1, round(REFERENCE_STEP_M / layout.working_spacing_m))
        self.reach_cells = self.guard_cells + 1 + self.step_cells * (REFERENCE_CELLS // 2 - 1)
        for step in range(self.step_cells, 0, -1):  # a short range takes them closer together
            self.table = nearest_cells(layout.cells, self.guard_cells + 1, step, REFERENCE_CELLS)
            if self.table.shape[1] == REFERENCE_CELLS:
                break
        if self.table.shape[1] < MIN_REFERENCE_CELLS:
            self.table = np.empty((layout.cells, 0), np.int32)
        # With the cell and its guards too, so that even in 14 cells a target is outnumbered.
        self.surroundings = nearest_cells(layout.cells, 0, step, SURROUNDING_CELLS)

    @property
    def own_past(self) -> bool:
        """Whether there are too few cells, so that each must be its own reference."""
        return self.table.shape[1] == 0

    def median(
        self,
        values: np.ndarray,
        valid: np.ndarray,
        cells: slice = slice(None),
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """The upper median of float32 [cell, pol, k] over each cell's valid reference cells.

        A cell with fewer than three valid [cell, pol] references keeps its own values. Only the
        rows `cells` of the result are written.
        """
        out = np.empty_like(values) if out is None else out
        first, stop, _ = cells.indices(len(values))
        reference_median(values, valid, self.table, first, stop, out)
        return out


@kernel
def reference_median(
    values: np.ndarray, valid: np.ndarray, table: np.ndarray, first: int, stop: int, out: np.ndarray
) -> None:
    """out[c, p] = the element of rank m // 2 among the m valid values[table[c], p], for each k.

    Bubbling the larger half away has no branches, so it vectorises along k.
    """
    width = values.shape[2]
    rows = np.empty((table.shape[1], width), values.dtype)
    top = np.empty(width, values.dtype)
    for cell in range(first, stop):
        for pol in range(values.shape[1]):
            count = 0
            for other in table[cell]:
                if valid[other, pol]:
                    for k in range(width):
                        rows[count, k] = values[other, pol, k]
                    count += 1
            if count < MIN_REFERENCE_CELLS:
                for k in range(width):
                    out[cell, pol, k] = values[cell, pol, k]
                continue
            for last in range(count - 1, count // 2 - 1, -1):
                for k in range(width):
                    top[k] = rows[last, k]
                for index in range(last):
                    row = rows[index]
                    for k in range(width):
                        a, b = row[k], top[k]
                        row[k] = a if a < b else b
                        top[k] = b if a < b else a
            for k in range(width):
                out[cell, pol, k] = top[k]
