"""Which channels, and so which cells, can be scored."""

import numpy as np

from streamdet.jit import kernel


@kernel
def ripe_channels(
    run_hops: np.ndarray, span_hops: int, learned_hops: np.ndarray, least_learned: int
) -> np.ndarray:
    """bool [cell, pol]: those that have run, and have learned, for so long."""
    return (run_hops >= span_hops) & (learned_hops >= least_learned)


@kernel
def any_pol(channels: np.ndarray) -> np.ndarray:
    """bool [cell] from bool [cell, pol]. NumPy's `any` is slow along so short an axis."""
    cells = np.zeros(len(channels), np.bool_)
    for cell in range(len(channels)):
        for pol in range(channels.shape[1]):
            cells[cell] |= channels[cell, pol]
    return cells
