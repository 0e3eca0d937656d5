"""Notices a radar whose phase means nothing from one pulse to the next."""

import numpy as np

from streamdet.jit import kernel

SAMPLED_CELLS, MEMORY_HOPS = 32, 32
LASTING = 0.3  # the correlation of successive powers in a channel that hears more than noise
KEPT_SHARE = 0.05  # of that correlation, which the samples of a coherent radar show in full
LEAST_SHARE, SCRAMBLED_SHARE = 1 / 8, 3 / 4


class CoherenceWatch:
    """An echo's power lasts from pulse to pulse, and in a coherent radar so does its phase."""

    def __init__(self, cells: int, pols: int) -> None:
        self._step = max(cells // SAMPLED_CELLS, 1)
        self._correlations = np.zeros((-(-cells // self._step), pols, 3))
        self.lost = False

    def note(self, hop: np.ndarray, live: np.ndarray) -> None:
        """Take a corrected hop [cell, pol, pulse]."""
        follow_correlations(hop, live, self._step, self._correlations)
        self.lost = scrambled(self._correlations.reshape(-1, 3))


@kernel
def scrambled(correlations: np.ndarray) -> bool:
    """Whether most channels whose power lasts, and enough in all, show next to none of phase."""
    lasting = lost = 0
    for power, real, imag in correlations:
        lasting += power > LASTING
        lost += power > LASTING and real**2 + imag**2 < KEPT_SHARE * power
    return lost >= max(LEAST_SHARE * len(correlations), SCRAMBLED_SHARE * lasting)


@kernel
def follow_correlations(hop: np.ndarray, live: np.ndarray, step: int, means: np.ndarray) -> None:
    """Running means, for every step-th cell, of the lag-one correlations of |x|^2 and of x."""
    for row in range(len(means)):
        for pol in range(hop.shape[1]):
            x, later = hop[row * step, pol], hop[row * step, pol, 1:]
            total = square = lagged = real = imag = 0.0
            for n in range(len(later)):
                i, q = np.float64(x[n].real), np.float64(x[n].imag)
                next_i, next_q = np.float64(later[n].real), np.float64(later[n].imag)
                power, next_power = i * i + q * q, next_i * next_i + next_q * next_q
                total += (power + next_power) / 2
                square += (power * power + next_power * next_power) / 2
                lagged += power * next_power
                real, imag = real + next_i * i + next_q * q, imag + next_q * i - next_i * q
            level = total * total / len(later)
            if live[row * step, pol] and square > level * (1 + 1e-9):
                now = (lagged - level) / (square - level), real / total, imag / total
                for at in range(3):
                    means[row, pol, at] += (now[at] - means[row, pol, at]) / MEMORY_HOPS
