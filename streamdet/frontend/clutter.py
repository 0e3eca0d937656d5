"""The kernels that learn the clutter spectrum, and that mend and measure it."""

import numpy as np

from streamdet.frontend.echoes import NEPERS_PER_DB, flank, over_flanks
from streamdet.frontend.removal import Lines, spread_lines, subtract_ceiling
from streamdet.jit import kernel

MEMORY_HOPS = 128
SETTLED_STRIDE = 2  # once the memory is full, the sea is looked at this much more rarely
NOISE_BANDS = 8
SIDELOBE_WEIGHT = np.float32(1 / 16)  # so that a line that lasts for minutes is learned in the end
YOUNG_HOPS = 64
ARRIVAL_HEIGHT = 15 * NEPERS_PER_DB
STEADY_SPREAD, MOST_OWN_SPREAD = 0.7, 3.0  # variances of a log power: speckle has 1.64
BRIEF_HOPS, USUAL_SPREAD, USUAL_WEIGHT = 32, 2.0, 3.0
LINE_HEIGHT = 10 * NEPERS_PER_DB
CREST_BINS, CREST_HEIGHT = 3, 4 * NEPERS_PER_DB  # a sea whose peak is so sharp is a line already


@kernel
def take_spectra(
    log_power: np.ndarray,
    sidelobes: Lines,
    clutter: tuple[np.ndarray, np.ndarray],
    learning: tuple[np.ndarray, np.ndarray, np.ndarray],
    excess: np.ndarray,
) -> None:
    """excess [cell, pol, bin] = log_power, less the sidelobes and the clutter. Then learn from it.

    `clutter` is the reference, and its spectrum without lines. `learning` is each channel's hops
    (0 learns nothing), whether it is alone, and its moments. One that is alone learns no new line.
    """
    (lines, present, spread), (reference, broad), (hops, alone, moments) = (
        sidelobes,
        clutter,
        learning,
    )
    bins = log_power.shape[2]
    ceiling, no_ceiling = np.empty(bins, np.float32), np.full(bins, -np.inf, np.float32)
    for cell in range(log_power.shape[0]):
        for pol in range(log_power.shape[1]):
            x, out = log_power[cell, pol], excess[cell, pol]
            own, top = x, no_ceiling
            if present[cell, pol]:
                own, top = x.copy(), ceiling
                spread_lines(lines[cell, pol], spread, ceiling)
                subtract_ceiling(own, ceiling, reference[cell, pol])
            for k in range(bins):
                out[k] = own[k] - reference[cell, pol, k]
            if alone[cell, pol] and hops[cell, pol] >= YOUNG_HOPS:
                x = _without_new_lines(x, moments[cell, pol])
            if hops[cell, pol] > 0 and (
                hops[cell, pol] <= MEMORY_HOPS or hops[cell, pol] % SETTLED_STRIDE == 0
            ):
                update_moments(x, top, broad[cell, pol], hops[cell, pol], moments[cell, pol])


@kernel
def update_moments(
    x: np.ndarray, ceiling: np.ndarray, sea: np.ndarray, hops: int, moments: np.ndarray
) -> None:
    """Fold x [bin] into its running mean and variance, with weight 1 / hops, or 2 / 128 past 128.

    A bin under the sidelobes' ceiling gets SIDELOBE_WEIGHT of that or, in a young mean, counts as
    no more than the sea.
    """
    weight, young, variance = (
        np.float32(1 / hops if hops <= MEMORY_HOPS else SETTLED_STRIDE / MEMORY_HOPS),
        hops < YOUNG_HOPS,
        moments[len(x) :],
    )
    slow = weight if young else weight * SIDELOBE_WEIGHT
    for k in range(len(x)):
        sidelobe = (ceiling[k] > x[k] - np.float32(1)) & (ceiling[k] > sea[k])
        step = (sea[k] if sidelobe & young & (x[k] > sea[k]) else x[k]) - moments[k]
        share = slow if sidelobe else weight
        moments[k] += share * step
        variance[k] = (np.float32(1) - share) * (variance[k] + share * step * step)


@kernel
def _without_new_lines(x: np.ndarray, mean: np.ndarray) -> np.ndarray:
    rest = x.copy()
    for k in range(len(x)):
        if x[k] > mean[k] + ARRIVAL_HEIGHT and x[k] > flank(x, k) + ARRIVAL_HEIGHT:
            rest[k] = mean[k]
    return rest


@kernel
def forget_own_echo(
    alone: np.ndarray, learned_hops: np.ndarray, broad: np.ndarray, reference: np.ndarray
) -> None:
    """Take a target out of the reference of each channel that is `alone`, as far as it shows.

    A line that is steadier than speckle goes, and so does the variance that a wandering one adds.
    """
    bins = broad.shape[2]
    for cell, pol in zip(*np.nonzero(alone)):  # noqa: B905  (Numba's zip has no strict)
        clutter, spread = reference[cell, pol, :bins], reference[cell, pol, bins:]
        steady = STEADY_SPREAD * min(learned_hops[cell, pol] / MEMORY_HOPS, 1)
        for k in range(bins):
            if spread[k] < steady and clutter[k] > broad[cell, pol, k]:
                for near in range(k - 2, k + 3):
                    clutter[near % bins] = broad[cell, pol, near % bins]
        for k in range(bins):
            spread[k] = min(spread[k], MOST_OWN_SPREAD)


@kernel
def steady_young(learned_hops: np.ndarray, reference: np.ndarray) -> None:
    """Mend the reference [cell, pol] of n < BRIEF_HOPS windows, which seem to vary too little.

    With w = USUAL_WEIGHT (1 - n / BRIEF_HOPS), the spread gains USUAL_SPREAD w / (n + w).
    """
    bins = reference.shape[2] // 2
    for cell in range(reference.shape[0]):
        for pol in range(reference.shape[1]):
            hops = learned_hops[cell, pol]
            if 0 < hops < BRIEF_HOPS:
                weight = USUAL_WEIGHT * (1 - hops / BRIEF_HOPS)
                reference[cell, pol, bins:] += np.float32(USUAL_SPREAD * weight / (hops + weight))


@kernel
def cut_lines(reference: np.ndarray, near_echo: np.ndarray, broad: np.ndarray) -> None:
    """broad [cell, pol, bin] = the clutter spectrum, with each line lowered to its flanks.

    A sidelobe that was learned inside the sea's spectrum has the sea for a flank. So `near_echo`
    [cell], any other peak that is CREST_HEIGHT over the mean of the bins CREST_BINS off takes that.
    Its skirts stay, or more would be removed, and with it a weak target of nearly that speed.
    """
    bins = broad.shape[2]
    for cell in range(broad.shape[0]):
        for pol in range(broad.shape[1]):
            clutter, out = reference[cell, pol, :bins], broad[cell, pol]
            over_flanks(clutter, np.float32(0), out)
            for k in range(bins):
                out[k] = clutter[k] - out[k] if out[k] > LINE_HEIGHT else clutter[k]
            for k in range(bins * near_echo[cell]):
                beside = (clutter[k - CREST_BINS] + clutter[k + CREST_BINS - bins]) / 2
                peak = clutter[k] >= max(clutter[k - 1], clutter[k + 1 - bins])
                if peak and out[k] == clutter[k] > beside + CREST_HEIGHT:
                    out[k] = beside


@kernel
def measure_noise(reference: np.ndarray, known: np.ndarray, noise_power: np.ndarray) -> None:
    """The power of the clutter spectrum's quietest eighth, for the known channels [cell, pol].

    Euler's constant turns the mean log of an exponential variable into the log of its mean.
    """
    for cell in range(reference.shape[0]):
        for pol in range(reference.shape[1]):
            if known[cell, pol]:
                level = quietest_level(reference[cell, pol, : reference.shape[2] // 2])
                noise_power[cell, pol] = np.exp(level + np.euler_gamma)


@kernel
def quietest_level(log_power: np.ndarray) -> np.float32:
    """The mean of log_power [bin] over its quietest eighth."""
    band, quietest = len(log_power) // NOISE_BANDS, np.float32(np.inf)
    for index in range(NOISE_BANDS):
        total, part = np.float32(0), log_power[index * band : (index + 1) * band]
        for k in range(band):
            total += part[k]
        quietest = min(quietest, total / np.float32(band))
    return quietest
