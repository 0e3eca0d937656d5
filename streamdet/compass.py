"""Something kept for each bearing that the antenna visits, about a beamwidth apart."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from heapq import nsmallest

MOST_BEARINGS, FORGET_S = 720, 900.0
STEP = 0.45  # in beamwidths, like the next: a jump of the antenna
OWN, KEPT, STARED = 0.5, 0.55, 0.9  # how far a bearing reaches; while it is in use; if it is alone


def turn_deg(to_deg: float, from_deg: float) -> float:
    """Clockwise, from -180 to 180."""
    return math.remainder(to_deg - from_deg, 360)


@dataclass(slots=True, eq=False)
class Slot[T]:
    azimuth_deg: float
    kept: T
    seen_s: float = -math.inf


class Compass[T]:
    """One that has gone unvisited for FORGET_S is dropped. Past `most`, the nearest is shared."""

    def __init__(
        self, beamwidth_deg: float, make: Callable[[], T], most: int = MOST_BEARINGS
    ) -> None:
        self.current = Slot(math.nan, make())
        self.slots = [self.current]
        self._beamwidth_deg, self._make, self._most = beamwidth_deg, make, most
        self._last_deg = math.nan

    def point(self, azimuth_deg: float, now_s: float) -> bool:
        """Whether `current` has changed. Its `seen_s` is for the caller to set."""
        current, width, last_deg = self.current, self._beamwidth_deg, self._last_deg
        if azimuth_deg == last_deg or math.isnan(azimuth_deg):
            return False
        self._last_deg = azimuth_deg
        if math.isnan(current.azimuth_deg):
            current.azimuth_deg = azimuth_deg
        off_deg = turn_deg(azimuth_deg, current.azimuth_deg)
        if abs(off_deg) <= width * (KEPT if len(self.slots) > 1 else STARED):
            return False
        self.slots = [s for s in self.slots if s is current or now_s - s.seen_s < FORGET_S]
        nearest = min(self.slots, key=lambda slot: abs(turn_deg(azimuth_deg, slot.azimuth_deg)))
        far = abs(turn_deg(azimuth_deg, nearest.azimuth_deg)) > OWN * width
        if far and len(self.slots) < self._most:
            if abs(turn_deg(azimuth_deg, last_deg)) < STEP * width:  # a sweep, which will go on
                azimuth_deg = (current.azimuth_deg + math.copysign(width, off_deg)) % 360
            self.slots.append(nearest := Slot(azimuth_deg, self._make()))
        self.current = nearest
        return nearest is not current

    def apart_deg(self, slot: Slot[T]) -> float:
        return abs(turn_deg(slot.azimuth_deg, self.current.azimuth_deg))

    def nearest(self, count: int, beamwidths: float = math.inf) -> list[Slot[T]]:
        """The others that are nearest to `current`, within so many beamwidths."""
        others = (slot for slot in self.slots if slot is not self.current)
        found = nsmallest(count, others, key=self.apart_deg)
        return [slot for slot in found if self.apart_deg(slot) <= beamwidths * self._beamwidth_deg]
