"""Zones: exclusion zones, where nothing is reported, and guard zones, where alarms are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout


@dataclass(frozen=True)
class Zone:
    """A patch of sea, as (from, to) pairs with both ends included. A pair left out means all.

    Bearings run clockwise, so (350, 10) crosses north. `cells` count from 1, and serve radars
    that state no ranges.
    """

    range_m: tuple[float, float] | None = None
    azimuth_deg: tuple[float, float] | None = None
    cells: tuple[int, int] | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.range_m is None and self.azimuth_deg is None and self.cells is None:
            raise StreamdetError("a zone needs range_m, azimuth_deg or cells")
        for key, pair, low, high in (
            ("range_m", self.range_m, 0, math.inf),
            ("azimuth_deg", self.azimuth_deg, 0, 360),
            ("cells", self.cells, 1, math.inf),
        ):
            if pair is None:
                continue
            if len(pair) != 2 or not all(low <= end <= high for end in pair):
                limits = f"from {low} to {high}" if high < math.inf else f"of {low} or more"
                raise StreamdetError(f"a zone's {key} must be two numbers {limits}, not {pair}")
            if key != "azimuth_deg" and pair[0] > pair[1]:
                raise StreamdetError(f"a zone's {key} must give the nearer end first, not {pair}")

    def covers(self, layout: Layout, azimuth_deg: float) -> np.ndarray:
        """bool [cell]: the cells inside the zone at one bearing (NaN if unknown).

        A limit that the stream gives no means to check covers nothing: an unwanted alarm is
        better than a blind radar.
        """
        index = np.arange(layout.cells)
        inside = np.full(layout.cells, self._faces(azimuth_deg))
        if self.cells is not None:
            inside &= (self.cells[0] <= index + 1) & (index + 1 <= self.cells[1])
        if self.range_m is not None:
            first_m = layout.range_m(0)
            range_m = (math.nan if first_m is None else first_m) + index * layout.working_spacing_m
            # Files state ranges with rounding noise, such as 3201.0002.
            inside &= (self.range_m[0] - 0.01 <= range_m) & (range_m <= self.range_m[1] + 0.01)
        return inside

    def lacking(self, layout: Layout, has_bearing: bool = True) -> str | None:
        """Why the zone cannot be placed on this radar, if it cannot."""
        if self.range_m is not None and layout.range_m(0) is None:
            return "it is in metres, and the data do not state first_range_m and spacing_m"
        if self.azimuth_deg is not None and not has_bearing:
            return "it has bearings, and the data state no azimuth_deg"
        return None

    def _faces(self, azimuth_deg: float) -> bool:
        if self.azimuth_deg is None:
            return True
        start, stop = self.azimuth_deg
        width = stop - start if start <= stop else stop - start + 360
        return bool((azimuth_deg - start) % 360 <= width)


def excluded_cells(zones: Sequence[Zone], layout: Layout, azimuth_deg: float) -> np.ndarray:
    """bool [cell]: the cells inside any of the zones at one bearing."""
    excluded = np.zeros(layout.cells, bool)
    for zone in zones:
        excluded |= zone.covers(layout, azimuth_deg)
    return excluded


def guarding(
    guards: Sequence[Zone], layout: Layout, cell: int, azimuth_deg: float | None
) -> tuple[bool, tuple[str, ...]]:
    """Whether a track here is an alarm, and the names of the guard zones that it is in.

    With none, or with one that cannot be placed on this radar, every track is.
    """
    bearing = math.nan if azimuth_deg is None else azimuth_deg
    names = tuple(
        zone.name or f"guard zone {number}"
        for number, zone in enumerate(guards, 1)
        if zone.covers(layout, bearing)[cell - 1]
    )
    unplaced = any(zone.lacking(layout, azimuth_deg is not None) for zone in guards)
    return bool(names) or unplaced or not guards, names
