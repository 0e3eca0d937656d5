"""Where the antenna points, when it steps, and how long each bearing has been in its beam."""

import math

import numpy as np

from streamdet.compass import STEP
from streamdet.frontend.hops import Hop
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.jit import kernel
from streamdet.pulses import HOP_S, Layout

PARTS = 8  # of a hop, each with a bearing of its own
SLACK = 1.05  # on the beamwidth, so that the fastest scan which is promised is served
MOST_JITTER_DEG = 4.0  # a greater change is a turn
LONGEST_HELD = 28  # parts: a bearing that lasts longer is a dwell, and no jitter
JITTER_MEMORY, JITTER_SPREAD = 128, 7.0  # changes; and standard deviations that a window may span


def served_scans(layout: Layout, least_hops: int = WINDOW_HOPS) -> str:
    """What to tell someone whose antenna is too fast."""
    width_deg, least_s = layout.working_beamwidth_deg, least_hops * HOP_S
    stated = "" if layout.beamwidth_deg else "n assumed"
    return (
        f"a{stated} {width_deg:g} degree beam is served while azimuth_deg changes by at most "
        f"{width_deg / least_s:.3g} degrees a second, or rests for {least_s:g} s at each step"
    )


class Antenna:
    """Follows the bearing through the noise of its sensor, which it measures."""

    def __init__(self, layout: Layout, span_hops: int) -> None:
        self.azimuth_deg = math.nan  # the mean over `held_hops`
        self.held_hops = span_hops  # that lie within a beamwidth, up to `span_hops`
        self._beamwidth_deg, self._span_hops = layout.working_beamwidth_deg, span_hops
        self._bearings = np.full(PARTS * span_hops, np.nan)  # unwrapped; infinite before a step
        self._last_deg, self._jitter = math.nan, _Jitter()

    def follow(self, hop: Hop) -> int | None:
        """Take a hop. If the antenna steps in it, this is where the new dwell begins.

        Unless that is its start, the hop is not taken, and must be cut again from there.
        """
        parts, before_deg = part_medians(hop.azimuth_deg, self._last_deg), self._last_deg
        if math.isnan(parts[-1]):
            self.azimuth_deg, self.held_hops = math.nan, min(self.held_hops + 1, self._span_hops)
            return None
        if parts.min() != before_deg or parts.max() != before_deg:
            for bearing in parts.tolist():
                self._jitter.note(bearing - self._last_deg)
                self._last_deg = bearing
        else:
            self._jitter.note(0.0, PARTS)
        doubt_deg, start = JITTER_SPREAD * self._jitter.deg, None
        step_deg = STEP * self._beamwidth_deg + doubt_deg
        if abs(parts[-1] - before_deg) > step_deg:
            self._bearings[:], self.held_hops = np.inf, 0
            if start := dwell_start(hop.azimuth_deg, parts[-1], step_deg):
                return start
        drop_strays(hop.azimuth_deg, parts[-1], step_deg + 2 * doubt_deg, hop.present)
        spread_deg = SLACK * self._beamwidth_deg + doubt_deg
        self.held_hops, mean_deg = hold(parts, spread_deg, self._bearings)
        self.azimuth_deg = round(mean_deg, 4) % 360
        return start


class _Jitter:
    """Noise makes each change undo the last: the mean of their product is minus its variance."""

    def __init__(self) -> None:
        self.deg = self._variance = self._last_deg = 0.0
        self._held = self._changes = 0

    def note(self, change_deg: float, parts: int = 1) -> None:
        self._held += parts
        if not change_deg:
            return
        if abs(change_deg) < MOST_JITTER_DEG and self._held <= LONGEST_HELD:
            self._changes = min(self._changes + 1, JITTER_MEMORY)
            self._variance += (-change_deg * self._last_deg - self._variance) / self._changes
            self._variance = max(self._variance, 0.0)
            self.deg, self._last_deg = math.sqrt(self._variance), change_deg
        self._held = 0


@kernel
def _turn(to_deg: float, from_deg: float) -> float:
    return (to_deg - from_deg + 180) % 360 - 180


@kernel
def part_medians(azimuth_deg: np.ndarray, last_deg: float) -> np.ndarray:
    """The median of each of PARTS runs of angles, unwrapped. Recorded angles glitch.

    Of two middle ones it is the nearer to the last. All are NaN if no angle is known.
    """
    known, medians = azimuth_deg[np.isfinite(azimuth_deg)], np.full(PARTS, np.nan)
    for at in range(PARTS * (len(known) > 0)):
        first = at * len(known) // PARTS
        turns = known[first : max((at + 1) * len(known) // PARTS, first + 1)].copy()
        last_deg = turns[0] if np.isnan(last_deg) else last_deg
        for n in range(len(turns)):
            turns[n] = _turn(turns[n], last_deg)
        if turns.min() < turns.max():
            turns.sort()
        low, high = turns[(len(turns) - 1) // 2], turns[len(turns) // 2]
        turn = low if abs(low) < abs(high) else high
        medians[at] = last_deg = last_deg + (turn if abs(turn) > 1e-9 else 0)
    return medians


@kernel
def dwell_start(azimuth_deg: np.ndarray, bearing_deg: float, reach_deg: float) -> int:
    """The start that has the most angles within reach after it, and the fewest before it."""
    start = lead = most = 0
    for n in range(len(azimuth_deg) - 1):
        lead += 1 if abs(_turn(azimuth_deg[n], bearing_deg)) > reach_deg else -1
        if lead > most:
            start, most = n + 1, lead
    return start


@kernel
def drop_strays(
    azimuth_deg: np.ndarray, bearing_deg: float, reach_deg: float, present: np.ndarray
) -> None:
    """Unmark a last few pulses that are out of reach: too few to be sure of a step."""
    for n in range(len(present) - 1, -1, -1):
        if not abs(_turn(azimuth_deg[n], bearing_deg)) > reach_deg:
            return
        present[n] = False


@kernel
def hold(parts: np.ndarray, spread_deg: float, bearings: np.ndarray) -> tuple[int, float]:
    """Add a hop's parts to `bearings`. Gives the latest hops that lie within the spread.

    With them comes their mean. NaN is a time before the stream began, which counts as held.
    """
    bearings[:-PARTS], bearings[-PARTS:] = bearings[PARTS:].copy(), parts
    low, high, total, known = np.inf, -np.inf, 0.0, 0
    for hops in range(len(bearings) // PARTS):
        own = bearings[len(bearings) - PARTS * (hops + 1) :][:PARTS]
        if not np.isnan(own[0]):
            low, high = min(low, own.min()), max(high, own.max())
            if not high - low <= spread_deg:
                return hops, total / known if known else parts[-1]
            total, known = total + own.mean(), known + 1
    return len(bearings) // PARTS, total / known
