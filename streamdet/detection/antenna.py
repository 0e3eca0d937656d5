"""Whether the antenna stares."""

import math
from collections import deque

import numpy as np

from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout


def _turn_deg(angle_deg: np.ndarray, origin_deg: float) -> np.ndarray:
    return (angle_deg - origin_deg + 180) % 360 - 180


class Antenna:
    """Follows the bearing hop by hop. A hop's bearing is a median, as recorded angles glitch."""

    def __init__(self, layout: Layout, window_hops: int) -> None:
        self._beamwidth_deg = layout.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG
        self._bearings: deque[float] = deque(maxlen=window_hops + 1)  # unwrapped
        self.azimuth_deg = math.nan
        self.moving = False

    def stares(self, azimuth_deg: np.ndarray) -> bool:
        """Take a hop's angles [pulse]. False if the bearing has moved within the window."""
        known = azimuth_deg[np.isfinite(azimuth_deg)]
        if not len(known):
            self.azimuth_deg, self.moving = math.nan, False
            return True
        last = self._bearings[-1] if self._bearings else float(known[0])
        turns = _turn_deg(known, last)
        turns.sort()
        middle = len(turns) // 2
        self._bearings.append(last + float(turns[middle]))
        self.azimuth_deg = round(self._bearings[-1] % 360, 4)
        # The outer eighths are left out, so a step late in the hop shows now and a glitch does not.
        edge = len(turns) // 8
        seen = (*self._bearings, last + turns[edge], last + turns[-1 - edge])
        self.moving = bool(max(seen) - min(seen) > self._beamwidth_deg)
        return not self.moving
