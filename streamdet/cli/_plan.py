"""The plan view of `detect --plot`, for a recording whose antenna scans."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import SubFigure

from streamdet.detection.offline import Step
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import Layout

_MOST_ROWS, _FINEST_DEG = 300, 0.5
_ARCS = 4  # straight pieces to a beam


class Plan:
    """The share of decisions that were detections, in each patch of range and bearing."""

    def __init__(self, layout: Layout, zones: Sequence[Zone]) -> None:
        self._layout, self._zones = layout, zones
        beams = round(360 / max(layout.working_beamwidth_deg, _FINEST_DEG))
        self._width_deg = 360 / beams
        self._starts = np.arange(0, layout.cells, math.ceil(layout.cells / _MOST_ROWS))
        self._looks, self._hits = np.zeros(beams), np.zeros((beams, len(self._starts)))
        self._origin_deg = math.nan  # the first bearing, so that each step fills one beam
        self._tracks: dict[int, list[tuple[float, float]]] = defaultdict(list)

    @property
    def scanned(self) -> bool:
        return bool(np.count_nonzero(self._looks) > 1)

    def add(self, step: Step) -> None:
        known = np.isfinite(step.decisions.azimuth_deg)
        if len(azimuth_deg := step.decisions.azimuth_deg[known]):
            self._origin_deg = float(np.nan_to_num(self._origin_deg, nan=azimuth_deg[0]))
            beams = np.rint((azimuth_deg - self._origin_deg) / self._width_deg).astype(int)
            hits = np.maximum.reduceat(step.decisions.detected[known], self._starts, axis=1)
            np.add.at(self._looks, beams % len(self._looks), 1)
            np.add.at(self._hits, beams % len(self._looks), hits)
        for track in step.tracks:
            if track.was_confirmed and track.azimuth_deg is not None:
                self._tracks[track.id].append((track.azimuth_deg, track.index))

    def draw(self, figure: SubFigure, track_colour: str) -> None:
        axes, looked = figure.subplots(), np.flatnonzero(self._looks)
        gaps = np.diff(looked, append=looked[0] + len(self._looks))
        first = looked[(gaps.argmax() + 1) % len(looked)]  # the sector begins after the widest gap
        beams = first + np.arange(len(self._looks) - gaps.max() + 1)
        edges = np.arange(_ARCS * len(beams) + 1) / _ARCS + first - 0.5
        edges_deg = self._origin_deg + edges * self._width_deg
        mesh = self._place(edges_deg[:, None], np.append(self._starts, self._layout.cells) - 0.5)
        with np.errstate(invalid="ignore"):
            shares = (self._hits / self._looks[:, None])[beams.repeat(_ARCS) % len(self._looks)]
        shown = axes.pcolormesh(*mesh, shares, cmap="Oranges", vmin=0, vmax=1, rasterized=True)
        middles_deg = (edges_deg[1:] + edges_deg[:-1]) / 2 % 360
        inside = [excluded_cells(self._zones, self._layout, a)[self._starts] for a in middles_deg]
        shade = np.where(inside, 0.5, np.nan)
        axes.pcolormesh(*mesh, shade, cmap="Greys", vmin=0, vmax=1, alpha=0.5, rasterized=True)
        for number, points in self._tracks.items():
            x, y = self._place(*np.array(points).T)
            axes.plot(x, y, color=track_colour, lw=1.2, marker="o", ms=4, markevery=[-1])
            axes.annotate(f"#{number}", (x[-1], y[-1]), (5, 3), textcoords="offset points")
        unit = "cells" if self._layout.range_m(0) is None else "m"
        axes.set(
            aspect="equal", adjustable="datalim", xlabel=f"east, {unit}", ylabel=f"north, {unit}"
        )
        sector = f"{edges_deg[0] % 360:.0f}° to {edges_deg[-1] % 360:.0f}°"
        axes.set_title(sector + "; grey is excluded" * bool(np.any(inside)))
        figure.colorbar(shown, label="share of looks with a detection", aspect=30)

    def _place(self, azimuth_deg: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """East and north of the radar."""
        first_m, angle = self._layout.range_m(0), np.radians(azimuth_deg)
        radius = index + 1 if first_m is None else first_m + index * self._layout.working_spacing_m
        return radius * np.sin(angle), radius * np.cos(angle)
