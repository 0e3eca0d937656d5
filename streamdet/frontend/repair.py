"""The first look at a hop: dead channels, missing samples, glitches and other radars' pulses."""

import math

import numpy as np

from streamdet.frontend.tiles import Tiles
from streamdet.jit import kernel

MOST_RISE = 300.0  # of a channel's power from one hop to the next
LULL_MEMORY = 0.9  # a hop
LEAST_POWER, MOST_POWER = 1e-24, 1e24  # once scaled: spectra of these still fit a float32
PLAIN_AMPLITUDES = 1e-5, 1e5  # a stream between them is not scaled
BURST_OVER_LEVEL = 30.0
BURST_OVER_EDGES = 6.0
BURST_SHARE = 8  # a burst lasts at most a hop over this
ZEROS_LOG_CHANCE = -12.0

CLIPPED_HOPS, WITNESS_CELLS = 16, 35  # how long an echo may stay on the ADC's rails, and how far

CENTRE_I, CENTRE_Q, POWER, TIED = range(4)  # what each channel remembers of its last hop


class Repair:
    """Mends what can be mended, and declares a channel's hop dead where it cannot.

    Nothing that it rejects is learned from. `scale` is a power of two that brings any stream that
    float32 can hold into the range where its powers can be squared.
    """

    def __init__(self, cells: int, pols: int, tiles: Tiles) -> None:
        self.scale = 1.0
        self._tiles = tiles
        self.last = np.zeros((cells, pols, 4))

    def fit_scale(self, raw: np.ndarray) -> bool:
        """Choose the scale from a hop [pulse, pol, cell]. True if that changes it."""
        with np.errstate(invalid="ignore"):
            steps = np.abs(np.diff(raw.astype(np.complex128), axis=0))
        steps = steps[np.isfinite(steps) & (steps > 0)]
        usual = float(np.median(steps)) if len(steps) else 1 / self.scale
        if PLAIN_AMPLITUDES[0] < usual * self.scale < PLAIN_AMPLITUDES[1]:
            return False
        self.scale, self.last[:] = 2.0 ** -round(math.log2(usual)), 0
        return True

    def apply(self, raw: np.ndarray, out: np.ndarray, live: np.ndarray) -> None:
        """raw [pulse, pol, cell] -> out [cell, pol, pulse] and live [cell, pol]."""
        self._tiles.each_strip(
            lambda at: repair(raw, at.start, self.scale, self.last[at], out[at], live[at])
        )


@kernel
def repair(
    raw: np.ndarray,
    first_cell: int,
    scale: float,
    last: np.ndarray,
    out: np.ndarray,
    live: np.ndarray,
) -> None:
    """Copy scale raw[pulse, pol, first_cell:] to out [cell, pol, pulse], and mend it.

    A sample is missing if it is not finite, if it is zero fill, or if its power about the last
    hop's centre is over MOST_RISE times that hop's. Missing samples and short bursts take the mean
    of their neighbours. A hop that is flat, or a quarter missing, is zero and not live. A hop that
    was refused for its power lets the next be MOST_RISE times stronger, so what lasts gets in.

    An echo that saturates the ADC is flat or zero too. Neither counts in a channel that has lately
    repeated a quarter of its I or Q values, while one WITNESS_CELLS away shows that the feed works.
    """
    pulses = len(raw)
    power, missing = np.empty(pulses, np.float32), np.empty(pulses, np.bool_)
    for cell in range(len(out)):
        for pol in range(raw.shape[1]):
            x, kept = out[cell, pol], last[cell, pol]
            for n in range(pulses):
                x[n] = raw[n, pol, np.uint64(first_cell + cell)]
            for n in range(pulses * (scale != 1)):
                x[n] = complex(x[n].real * scale, x[n].imag * scale)
            varies, at = _varies(x), first_cell + cell
            kept[TIED] = CLIPPED_HOPS if varies and _ties(x) > pulses // 4 else kept[TIED] - 1
            clipped = kept[TIED] > 0 and (not varies or _zeros(x) > 0) and _witnessed(raw, pol, at)
            live[cell, pol] = (varies or clipped) and _mend(x, clipped, kept, power, missing)
            if not live[cell, pol]:
                x[:] = 0


@kernel
def _mend(
    x: np.ndarray, clipped: bool, kept: np.ndarray, power: np.ndarray, missing: np.ndarray
) -> bool:
    most_lost = len(x) // 4
    if _mark_absent(x, clipped, missing) > most_lost:
        return False
    if kept[POWER] == 0:
        _guess_level(x[~missing], kept)
    _powers(x, kept[CENTRE_I], kept[CENTRE_Q], power)
    limit, lost = np.float32(min(MOST_RISE * kept[POWER], MOST_POWER)), 0
    for n in range(len(x)):
        missing[n] |= not power[n] <= limit
        lost += missing[n]
    if lost > most_lost:
        kept[POWER] = limit
        return False
    if lost:
        _fill(x, missing)
    centre = np.complex64(0)
    for n in range(len(x)):
        centre += x[n] - x[0]
    centre = x[0] + centre / np.float32(len(x))
    _powers(x, centre.real, centre.imag, power)
    if _mark_bursts(power, missing):
        _fill(x, missing)
        centre = x.mean()
    _powers(x, kept[CENTRE_I], kept[CENTRE_Q], power)
    total = np.float32(0)
    for n in range(len(x)):
        total += power[n]
    kept[CENTRE_I], kept[CENTRE_Q] = centre.real, centre.imag
    # A lull does not make a wave a glitch.
    kept[POWER] = max(total / len(x), kept[POWER] * LULL_MEMORY)
    return bool(kept[TIED] > 0) or (bool(total > LEAST_POWER * len(x)) and _varies(x))


@kernel
def _witnessed(raw: np.ndarray, pol: int, cell: int) -> bool:
    """Whether a distant cell's hop is neither flat nor zero anywhere."""
    for other in (max(cell - WITNESS_CELLS, 0), min(cell + WITNESS_CELLS, raw.shape[2] - 1)):
        if _varies(raw[:, pol, other]) and _zeros(raw[:, pol, other]) == 0:
            return True
    return False


@kernel
def _zeros(x: np.ndarray) -> int:
    zeros = 0
    for n in range(len(x)):
        zeros += (x[n].real == 0) & (x[n].imag == 0)
    return zeros


@kernel
def _ties(x: np.ndarray) -> int:
    """How many samples repeat the I or the Q of the one before, and are not zero."""
    ties, later = 0, x[1:]
    for n in range(len(later)):
        same = (later[n].real == x[n].real) | (later[n].imag == x[n].imag)
        ties += same & ((x[n].real != 0) | (x[n].imag != 0))
    return ties


@kernel
def _varies(x: np.ndarray) -> bool:
    n = 1
    while n < len(x) and x[n] == x[0]:
        n += 1
    return n < len(x)


@kernel
def _powers(x: np.ndarray, centre_i: float, centre_q: float, power: np.ndarray) -> None:
    i, q = np.float32(centre_i), np.float32(centre_q)
    for n in range(len(x)):
        power[n] = (x[n].real - i) ** 2 + (x[n].imag - q) ** 2


@kernel
def _guess_level(x: np.ndarray, kept: np.ndarray) -> None:
    """For a channel's first hop, by medians. Coarse codes can make most samples equal."""
    kept[CENTRE_I], kept[CENTRE_Q] = np.median(x.real), np.median(x.imag)
    power = (x.real - kept[CENTRE_I]) ** 2 + (x.imag - kept[CENTRE_Q]) ** 2
    if power.max() > 0:
        kept[POWER] = max(np.median(power), power[power > 0].min())


@kernel
def _mark_absent(x: np.ndarray, clipped: bool, missing: np.ndarray) -> int:
    """Mark and count what is not finite, and zero fill.

    A coarse ADC gives true zeros too, so a run of r zeros is fill only if p^r < e^-12. The chance
    p of a zero is the hop's other runs of them, for each sample that is not zero.
    """
    lost, zeros = 0, _zeros(x)
    for n in range(len(x)):
        missing[n] = not abs(x[n].real) + abs(x[n].imag) < np.inf
        lost += missing[n]
    if zeros == 0 or clipped:
        return lost
    runs = int(x[0] == 0)
    for n in range(1, len(x)):
        runs += x[n] == 0 and x[n - 1] != 0
    log_chance, start = np.log((runs - 1 + 1e-4) / (len(x) - zeros + 1)), 0
    for n in range(len(x) + 1):
        if n == len(x) or x[n] != 0:
            if (n - start) * log_chance < ZEROS_LOG_CHANCE:
                missing[start:n] = True
                lost += n - start
            start = n + 1
    return lost


@kernel
def _mark_bursts(power: np.ndarray, burst: np.ndarray) -> bool:
    """Mark short runs that stand over the hop's level, and jump from the pulses on both sides.

    The level is the mean of min(p[n], p[n - longest]), which no such run can raise.
    """
    pulses, longest = len(power), len(power) // BURST_SHARE
    level = np.float32(0)
    for n in range(pulses - longest):
        level += power[n] if power[n] < power[n + longest] else power[n + longest]
    limit, over = level * np.float32(BURST_OVER_LEVEL / (pulses - longest)), 0
    for n in range(pulses):
        over += power[n] > limit
    if not (over and limit > 0):
        return False
    burst[:], found, start = False, False, 0
    for n in range(pulses + 1):
        if n == pulses or power[n] <= limit:
            if 0 < n - start <= longest:
                edges = max(power[start - 1] if start else 0, power[n] if n < pulses else 0)
                if power[start:n].max() > BURST_OVER_EDGES * edges:
                    burst[start:n], found = True, True
            start = n + 1
    return found


@kernel
def _fill(x: np.ndarray, missing: np.ndarray) -> None:
    """Replace each missing x[n] by the mean of the nearest good samples on its two sides."""
    for n in range(len(x)):
        if missing[n]:
            before, after = n, n
            while before >= 0 and missing[before]:
                before -= 1
            while after < len(x) and missing[after]:
                after += 1
            x[n] = (
                x[before if before >= 0 else after] + x[after if after < len(x) else before]
            ) / 2
