"""Whether the antenna stares."""

import math
from collections import deque

import numpy as np

from streamdet.jit import kernel
from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout

PARTS = 4  # of a hop, each with a bearing of its own
MOST_JITTER_DEG = 4.0  # a greater change is a turn
LONGEST_HELD = 4 * PARTS  # a bearing that lasts longer is no jitter
JITTER_MEMORY, JITTER_SPREAD = 64, 7.0  # changes; and standard deviations that a window may span
SMOOTHED = 32 * PARTS


class Antenna:
    """Follows the bearing through the noise of its sensor, which it measures."""

    def __init__(self, layout: Layout, window_hops: int) -> None:
        self._beamwidth_deg = layout.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG
        self._window: deque[float] = deque(maxlen=PARTS * (window_hops + 1))  # unwrapped
        self._mean_deg, self._parts = 0.0, 0
        self._jitter = _Jitter()
        self.azimuth_deg = math.nan
        self.moving = False

    def stares(self, azimuth_deg: np.ndarray) -> bool:
        """Take a hop's angles [pulse]. False if the bearing has moved within the window."""
        bearings = part_medians(azimuth_deg, self._window[-1] if self._window else math.nan)
        if not len(bearings):
            self.azimuth_deg, self.moving = math.nan, False
            return True
        for bearing in bearings.tolist():
            self._jitter.note(bearing - self._window[-1] if self._window else 0.0)
            self._window.append(bearing)
            self._parts = min(self._parts + 1, SMOOTHED)
            self._mean_deg += (bearing - self._mean_deg) / self._parts
        doubt_deg, latest = JITTER_SPREAD * self._jitter.deg, self._window[-1]
        self.moving = max(self._window) - min(self._window) > self._beamwidth_deg + doubt_deg
        if self.moving or abs(self._mean_deg - latest) > doubt_deg:
            self._mean_deg, self._parts = latest, 1
        self.azimuth_deg = round(self._mean_deg % 360, 4)
        return not self.moving


class _Jitter:
    """Noise makes each change undo the last: the mean of their product is minus its variance."""

    def __init__(self) -> None:
        self.deg = self._variance = self._last_deg = 0.0
        self._held = self._changes = 0

    def note(self, change_deg: float) -> None:
        self._held += 1
        if not change_deg:
            return
        if abs(change_deg) < MOST_JITTER_DEG and self._held <= LONGEST_HELD:
            self._changes = min(self._changes + 1, JITTER_MEMORY)
            self._variance += (-change_deg * self._last_deg - self._variance) / self._changes
            self._variance = max(self._variance, 0.0)
            self.deg, self._last_deg = math.sqrt(self._variance), change_deg
        self._held = 0


@kernel
def part_medians(azimuth_deg: np.ndarray, last_deg: float) -> np.ndarray:
    """The median of each of PARTS runs of the known angles, unwrapped. Recorded angles glitch."""
    known = azimuth_deg[np.isfinite(azimuth_deg)]
    medians = np.empty(min(PARTS, len(known)))
    for at in range(len(medians)):
        part = known[at * len(known) // len(medians) : (at + 1) * len(known) // len(medians)]
        last_deg = part[0] if np.isnan(last_deg) else last_deg
        turn_deg = np.sort((part - last_deg + 180) % 360 - 180)[len(part) // 2]
        medians[at] = last_deg = last_deg + (turn_deg if abs(turn_deg) > 1e-9 else 0)
    return medians
