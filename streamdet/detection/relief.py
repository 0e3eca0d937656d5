"""How the scores' level varies with range, apart from targets."""

import numpy as np

from streamdet.frontend.references import References
from streamdet.jit import kernel
from streamdet.scorers.calibration import RARITIES

MEMORY_HOPS = 200.0


def plateau_cells(references: References) -> int:
    """The narrowest run of cells that a target and its spill cannot fill."""
    return 2 * references.guard_cells + 2


class Relief:
    """Each cell's usual score, with every peak that is no wider than a target cut off.

    Scores run higher on the strong side of a clutter edge or slope. A morphological opening along
    range keeps such steps and slopes exactly where they are, and a target cannot lift it.
    """

    def __init__(self, scores: np.ndarray, references: References) -> None:
        self._scores = scores
        self._level = np.zeros(len(references.table))
        self._width = 0 if references.own_past else plateau_cells(references)
        self.halo_cells = self._width

    def follow(self, score: np.ndarray, live: np.ndarray) -> np.ndarray:
        """Take a hop's scores, and return float32 [cell] to subtract from them."""
        relief = np.zeros(len(score), np.float32)
        if self._width:
            follow_level(score, live, self._scores, self._level)
            opening(self._level, live, self._width, relief)
        return relief


@kernel
def follow_level(
    score: np.ndarray, live: np.ndarray, scores: np.ndarray, level: np.ndarray
) -> None:
    """A running quantile of each cell's score, less the calibration's, near the median.

    Scores that are far above it are passed over, so a boat leaves no wake in it.
    """
    step = 4 * (scores[3] - scores[0]) / MEMORY_HOPS
    for cell in range(len(score)):
        shifted = score[cell] - level[cell]
        if live[cell] and shifted < scores[9]:
            level[cell] += step * ((shifted > scores[0]) - 10 ** -RARITIES[0])


@kernel
def opening(level: np.ndarray, live: np.ndarray, width: int, out: np.ndarray) -> None:
    """out[c] = the greatest, over the runs of `width` cells that hold c, of their least level.

    Only live cells count, and one that is not live gets 0.
    """
    width = min(width, len(level))
    out[:] = -np.inf
    for first in range(len(level) - width + 1):
        least, count = np.inf, 0
        for cell in range(first, first + width):
            if live[cell]:
                least, count = min(least, level[cell]), count + 1
        if count < width:  # a target beside dead cells would pass for a plateau
            least = min(least, 0.0)
        for cell in range(first, first + width):
            out[cell] = max(out[cell], least) if live[cell] else 0.0
