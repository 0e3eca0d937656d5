"""Which cells hold an echo, so that no estimate of the sea is taken from them.

The sea is wide in range or wide in Doppler. An echo is narrow in both.
"""

import numpy as np

from streamdet.jit import kernel

NEPERS_PER_DB = np.log(10) / 10
FLANK_BINS = 6  # 23 Hz: beyond a window's main lobe and a ship's roll
FAR_FLANK_BINS = 10
ECHO_HEIGHT = 10 * NEPERS_PER_DB
YOUNG_HEIGHT = 30 * NEPERS_PER_DB  # over the root of the hops in a mean: how far it may yet be off


@kernel
def find_echoes(
    moments: np.ndarray,
    learned_hops: np.ndarray,
    longest_cells: int,
    tested: tuple[int, int],
    echo: np.ndarray,
) -> None:
    """echo[c] = whether a mean log spectrum m = moments[c, pol, :bins] has a peak of height h.

    A peak at bin k stands h over its flanks in Doppler, and along range m[k] falls by h within
    `longest_cells`, before the swath is covered. h = ECHO_HEIGHT + YOUNG_HEIGHT / sqrt(hops).
    """
    cells, pols, bins = moments.shape[0], moments.shape[1], moments.shape[2] // 2
    over = np.empty(bins, np.float32)
    for cell in range(*tested):
        echo[cell] = False
        for pol in range(pols):
            if echo[cell] or learned_hops[cell, pol] == 0:
                continue
            height = np.float32(ECHO_HEIGHT + YOUNG_HEIGHT / np.sqrt(learned_hops[cell, pol]))
            if not over_flanks(moments[cell, pol, :bins], height, over):
                continue
            for k in range(bins):
                if over[k] > height:
                    floor = moments[cell, pol, k] - height
                    run = run_cells(moments[:, pol, k], cell, floor, 0, longest_cells)
                    echo[cell] |= run < min(longest_cells, cells)


@kernel
def flank(x: np.ndarray, k: int) -> float:
    """The higher flank of bin k: on each side, the lesser of x at the two distances."""
    near, far, wrapped = FLANK_BINS, FAR_FLANK_BINS, k - len(x)
    return max(min(x[k - near], x[k - far]), min(x[wrapped + near], x[wrapped + far]))


@kernel
def over_flanks(x: np.ndarray, height: np.float32, over: np.ndarray) -> bool:
    """over[k] = x[k] - flank(x, k), round the circle. True if any is more than `height`."""
    bins, near, far = len(x), FLANK_BINS, FAR_FLANK_BINS
    a, b, own, c, d = x, x[far - near :], x[far:], x[far + near :], x[2 * far :]
    inner = over[far:]
    for k in range(bins - 2 * far):
        below, above = a[k] if a[k] < b[k] else b[k], c[k] if c[k] < d[k] else d[k]
        inner[k] = own[k] - (below if below > above else above)
    for k in range(-far, far):
        over[k] = x[k] - flank(x, k % bins)
    count = 0
    for k in range(bins):
        count += over[k] > height
    return count > 0


@kernel
def run_cells(profile: np.ndarray, cell: int, floor: float, gap: int, most: int) -> int:
    """The length, up to `most`, of the run around `cell` with profile >= floor, but for gaps."""
    ends = 0
    for step in (-1, 1):
        end, other = 0, cell + step
        while 0 <= other < len(profile) and abs(other - cell) <= min(end + gap + 1, most):
            if profile[other] >= floor:
                end = abs(other - cell)
            other += step
        ends += end
    return min(ends + 1, most)
