"""Track before detect: the sum of rarity along every straight path in range and Doppler."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from streamdet.jit import kernel
from streamdet.pulses import Layout

FASTEST_MPS, SPEED_STEP_MPS = 30.0, 2.0
MOST_RARITY = 2.7  # no hop counts for more, so no spike can confirm
DRIFT = 0.82  # clutter's mean rarity is 0.43
LINE_DB, FULL_LINE_DB = 11.0, 14.0  # from the highest bin of noise to a line beyond doubt
AFLOAT_MPS = 0.41  # what the waves do to something that floats
FLOTSAM_DRIFT, FLOTSAM_WEIGHT, FADE_WEIGHT = 1.3, 1.65, 0.2  # it hides in the waves for seconds
FLOTSAM_MPS, FLOTSAM_LINE_DB = (0.25, 0.35), (12.0, 16.0)  # a line past both is something else
WAVE_DRIFT, WAVE_DB = 0.6, (16.0, 22.0)  # a line so strong would be rarer, were it no wave
GLINT_GAIN, GLINT_RARITY = 2.6, (2.1, 3.0)  # for a slow line that is plain
FIRST_MOST, FIRST_SUM, LATER_MOST = 4.2, 50.0, 1.9  # a hop, up to that sum and beyond it
# A patch of brighter sea, or a cell that the network stays on, is a little rare all the time. So
# beyond FIRST_SUM, a look tells a still path nothing under the one rarity, and all at the other.
TELLING_RARITY = (2.0, 2.7)
FLOTSAM_LEAD_SHARE = 0.7  # of its sum, against the moving paths'
UNSETTLED = 0.15  # a new threshold's rarities are at first trusted this much less
SETTLING_HOPS = 100
ADRIFT_SHARE = 0.5  # of the gain, for a still path with a line, as a spike has
SURE_RARITY = 6.0  # from here a path needs no fitting Doppler
SURE_GAIN = 0.8
DOPPLER_FIT_MPS = 1.4
PEAK_DB, PEAK_M = 5.0, 15.0  # under the cells this near, for a cell to carry a moving path
SLOW_WEIGHT, FAST_WEIGHT = 0.75, 1.5  # a wave can pass for a slow boat, but cannot keep up
SLOW_MPS, FAST_MPS = 2.0, 8.0
CREST_RARITY = (2.7, 4.5)  # a crest travels as fast as a boat whose Doppler folds onto the sea's
# A short visit is one draw from the sea, so its rarity counts in full. These are the decades of
# likelihood that it gives to something which shows in every other visit.
GLIMPSE_RARITY, GLIMPSE_GAIN = (1.2, 2.0, 3.0, 6.0), (-0.3, 0.3, 1.85, 3.4)
GLIMPSE_START = (72.0, 30.0)  # the sea reaches the one sum as often as a stare's does the other
STILL_LEAD = 6.0
MOST_SPREAD = 8  # cells

Look = tuple[np.ndarray, np.ndarray, np.ndarray]  # rarity, Doppler in Hz, strength in dB: [cell]


class Glimpse(NamedTuple):
    """What a look counts for in a scan's short visit."""

    decade: float  # to flotsam, for each of its rarity
    still_share: float  # of the plain still path's gain


STARE = Glimpse(0.0, 1.0)


class Evidence:
    """For each speed and cell, the best sum s = max(0, s + gain) of the paths that end there.

    A last row is for flotsam: a second still path, which outlasts fades but needs a slow line.
    """

    def __init__(self, layout: Layout) -> None:
        steps = round(FASTEST_MPS / SPEED_STEP_MPS)
        # Positive is receding.
        self._speeds_mps = SPEED_STEP_MPS * np.append(np.arange(-steps, steps + 1), 0)
        self._still = self._speeds_mps == 0
        self._weights = np.interp(
            abs(self._speeds_mps), [SLOW_MPS, FAST_MPS], [SLOW_WEIGHT, FAST_WEIGHT]
        )
        self._cells_per_s = self._speeds_mps / layout.working_spacing_m
        mps_per_hz = layout.working_wavelength_m / 2
        self._radar = (
            mps_per_hz,
            layout.prf_hz * mps_per_hz,
            max(1, round(PEAK_M / layout.working_spacing_m)),
        )
        self._sums = np.zeros((len(self._speeds_mps), layout.cells), np.float32)
        self._travel = np.zeros(len(self._speeds_mps))
        self._hops = 0.0
        self.best = np.zeros(layout.cells, np.float32)

    def add(self, look: Look, dt_s: float, hops: float, glimpse: Glimpse = STARE) -> None:
        """Take a look that comes `dt_s` after the last and holds so many hops of new pulses."""
        if self._hops < SETTLING_HOPS:
            trust = np.float32(1 - UNSETTLED * (1 - self._hops / SETTLING_HOPS))
            look, self._hops = (trust * look[0], *look[1:]), self._hops + hops
        move_paths(self._sums, self._cells_per_s, dt_s, self._travel)
        worth = (hops, *glimpse)
        add_look(look, self._speeds_mps, self._weights, self._radar, worth, self._sums, self.best)

    def move(self, dt_s: float) -> None:
        """Carry the paths over a time with no look. Each spreads as far as its speed may be out."""
        move_paths(self._sums, self._cells_per_s, dt_s, self._travel)
        if reach := min(
            round(dt_s * (self._cells_per_s[1] - self._cells_per_s[0]) / 2), MOST_SPREAD
        ):
            moving = ~self._still
            self._sums[moving] = maximum_filter1d(self._sums[moving], 2 * reach + 1)

    def inherit(self, other: Evidence, dt_s: float, share: float) -> None:
        """Let the paths of another bearing, last seen so long ago, go on at this one."""
        sums = other._sums * np.float32(share)
        move_paths(sums, self._cells_per_s, dt_s, other._travel.copy())
        np.maximum(self._sums, sums, out=self._sums)

    def of(self, cells: slice, speeds_mps: tuple[float, float]) -> float:
        """The best sum in these cells, of a path that is still or within these speeds."""
        fitting = (speeds_mps[0] <= self._speeds_mps) & (self._speeds_mps <= speeds_mps[1])
        return float(self._sums[fitting | self._still, cells].max(initial=0))

    def still_cell(self, cells: slice) -> int | None:
        """The cell among these whose still path beats every moving one by STILL_LEAD, if any."""
        most = self._sums[:, cells].max(axis=1, initial=0)
        most[-1] *= FLOTSAM_LEAD_SHARE
        most[self._still] -= STILL_LEAD
        if not self._still[row := most.argmax()]:
            return None
        return cells.start + int(self._sums[row, cells].argmax())

    def restart(self) -> None:
        self.clear(slice(None))
        self._travel[:] = self._hops = 0

    def clear(self, cells: slice) -> None:
        self._sums[:, cells] = self.best[cells] = 0


@kernel
def move_paths(sums: np.ndarray, cells_per_s: np.ndarray, dt_s: float, travel: np.ndarray) -> None:
    """Carry each row of sums [speed, cell] on by whole cells, and keep the rest in `travel`."""
    width = sums.shape[1]
    for speed in range(len(sums)):
        travel[speed] += cells_per_s[speed] * dt_s
        shift = round(travel[speed])
        if shift:
            travel[speed] -= shift
            row = sums[speed]
            for cell in range(width - 1, -1, -1) if shift > 0 else range(0, width, 1):
                row[cell] = row[cell - shift] if 0 <= cell - shift < width else 0


@kernel
def add_look(
    look: Look,
    speeds_mps: np.ndarray,
    weights: np.ndarray,
    radar: tuple[float, float, int],
    worth: tuple[float, float, float],
    sums: np.ndarray,
    best: np.ndarray,
) -> None:
    """With `worth` = (hops, *glimpse), add `hops` times each path's gain. best [cell] is the most.

    With g = min(rarity, MOST_RARITY) - DRIFT, a moving path gains its weight times g. It gains
    nothing unless the cell is a peak in range and its Doppler fits, folded and with either sign.
    A slow line weighs as a slow path does, unless it is very rare.
    `radar` is the speeds of 1 Hz and of the PRF, and the cells in 15 m.
    """
    (rarity, doppler_hz, strength_db), (mps_per_hz, fold_mps, step) = look, radar
    hops, glimpse, still_share = worth
    plain, gain = np.empty((2, len(rarity)), np.float32)
    peaks, count = np.empty(len(rarity), np.int64), 0
    for cell in range(len(rarity)):
        plain[cell] = min(rarity[cell], MOST_RARITY) - DRIFT
        if plain[cell] > 0:
            top = strength_db[cell]
            for other in range(max(cell - step, 0), min(cell + step + 1, len(rarity))):
                if rarity[other] > DRIFT:
                    top = max(top, strength_db[other])
            if strength_db[cell] >= top - PEAK_DB:
                peaks[count], count = cell, count + 1
    best[:] = 0
    for row, speed_mps in enumerate(speeds_mps):
        weight, out = np.float32(hops * (weights[row] if speed_mps else 1)), sums[row]
        if row == len(speeds_mps) - 1 and glimpse:
            weight = np.float32(1)
            for cell in range(len(rarity)):
                gain[cell] = glimpsed(out[cell], rarity[cell], glimpse) - out[cell]
        elif row == len(speeds_mps) - 1:
            for cell in range(len(rarity)):
                gain[cell] = FADE_WEIGHT * min(told(rarity[cell], out[cell]) - FLOTSAM_DRIFT, 0)
            for cell in peaks[:count]:
                line_mps = abs(doppler_hz[cell]) * mps_per_hz
                most = FIRST_MOST if out[cell] < FIRST_SUM else LATER_MOST
                counted = told(rarity[cell], out[cell])
                gain[cell] += min(flotsam_gain(counted, line_mps, strength_db[cell]), most)
        elif speed_mps == 0:
            weight *= np.float32(still_share)
            for cell in range(len(rarity)):
                gain[cell] = still_gain(told(rarity[cell], out[cell]), strength_db[cell])
        else:
            for cell in range(len(rarity)):
                gain[cell] = plain[cell] if plain[cell] < 0 else 0
            folded = abs(speed_mps - fold_mps * np.rint(speed_mps / fold_mps))
            for cell in peaks[:count]:
                line_mps = abs(doppler_hz[cell]) * mps_per_hz
                if abs(line_mps - folded) <= DOPPLER_FIT_MPS or rarity[cell] >= SURE_RARITY:
                    doubt = (line_mps < SLOW_MPS) * (1 - _ramp(rarity[cell], CREST_RARITY))
                    gain[cell] = plain[cell] * (1 - doubt * (1 - SLOW_WEIGHT / weights[row]))
        for cell in range(len(rarity)):
            total = out[cell] + weight * gain[cell]
            out[cell] = total if total > 0 else 0
            best[cell] = total if total > best[cell] else best[cell]


@kernel
def told(rarity: float, total: float) -> float:
    """The rarity that counts on a still path with this sum. DRIFT leaves the sum as it is."""
    if total < FIRST_SUM or rarity <= DRIFT:
        return rarity
    return DRIFT + (rarity - DRIFT) * _ramp(rarity, TELLING_RARITY)


@kernel
def still_gain(rarity: float, strength_db: float) -> float:
    """g, or ADRIFT_SHARE of it with a line. Towards SURE_RARITY it rises to g + SURE_GAIN."""
    gain = min(rarity, MOST_RARITY) - DRIFT
    if gain <= 0:
        return gain
    line, sure = (
        _ramp(strength_db, (LINE_DB, FULL_LINE_DB)),
        _ramp(rarity, (MOST_RARITY, SURE_RARITY)),
    )
    return (1 - sure) * gain * (1 - line * (1 - ADRIFT_SHARE)) + sure * (gain + SURE_GAIN)


@kernel
def flotsam_gain(rarity: float, line_mps: float, strength_db: float) -> float:
    """What a peak in range adds: nothing for a fast line, and more for a slow one that is rare."""
    line, fast = _ramp(strength_db, FLOTSAM_LINE_DB), _ramp(line_mps, FLOTSAM_MPS)
    drift = FLOTSAM_DRIFT + WAVE_DRIFT * _ramp(strength_db, WAVE_DB)
    gain = FLOTSAM_WEIGHT * max(min(rarity, GLINT_RARITY[1]) - drift, 0) * (1 - line * fast)
    return gain + GLINT_GAIN * line * (1 - fast) * _ramp(rarity, GLINT_RARITY)


@kernel
def glimpsed(total: float, rarity: float, worth: float) -> float:
    """The sum after `worth` times the look's gain. It moves slower below GLIMPSE_START."""
    gain, (raw, level) = GLIMPSE_GAIN[0], GLIMPSE_START
    for at in range(1, len(GLIMPSE_GAIN)):
        ends = GLIMPSE_RARITY[at - 1], GLIMPSE_RARITY[at]
        gain += (GLIMPSE_GAIN[at] - GLIMPSE_GAIN[at - 1]) * _ramp(rarity, ends)
    total = min(total * raw / level, total + raw - level) + worth * gain
    return max(total * level / raw, total - raw + level)


@kernel
def _ramp(x: float, ends: tuple[float, float]) -> float:
    return min(max((x - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)
