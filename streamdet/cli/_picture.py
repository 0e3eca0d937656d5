"""The picture of `detect --plot`: range and time, beside a plan view if the antenna scans."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from streamdet.cli._plan import Plan
from streamdet.detection.offline import Step
from streamdet.detection.zones import Zone
from streamdet.outputs.figures import save_figure
from streamdet.recordings import Recording

_MOST_COLUMNS, _MOST_ROWS = 1400, 500  # about the picture's pixels, so no detection is lost
_RARITY_SHOWN = 5
_HIT, _TRACK, _TRUTH, _BLANK = "#e4572e", "#111111", "#00a676", "#d9d9d9"


class Picture:
    """Keeps the maximum over each patch of cells and hops, so memory is bounded."""

    def __init__(self, recording: Recording, zones: Sequence[Zone] = ()) -> None:
        self._plan = Plan(recording.layout, zones)
        self._recording, layout = recording, recording.layout
        self._row_cells = math.ceil(layout.cells / _MOST_ROWS)
        self._column_pulses = layout.hop_pulses
        rows = math.ceil(layout.cells / self._row_cells)
        self._image = np.full((2, _MOST_COLUMNS, rows), np.nan, np.float32)  # rarity, detected
        self._tracks: dict[int, list[tuple[int, float]]] = defaultdict(list)
        self._first_pulse: int | None = None
        self._pulses = 0

    def add(self, step: Step) -> None:
        if self._first_pulse is None:
            self._first_pulse = step.clock.pulse
        decisions = step.decisions
        self._plan.add(step)
        self._pulses = max(self._pulses, step.clock.pulse + step.pulses - self._first_pulse)
        while self._pulses > _MOST_COLUMNS * self._column_pulses:
            halved = np.fmax(self._image[:, ::2], self._image[:, 1::2])
            self._image = np.concatenate([halved, np.full_like(halved, np.nan)], axis=1)
            self._column_pulses *= 2
        values = np.where(decisions.live, [decisions.rarity, decisions.detected], np.nan)
        starts = np.arange(0, values.shape[2], self._row_cells)
        columns = (decisions.end_pulse - 1 - self._first_pulse) // self._column_pulses
        for layer, new in zip(self._image, np.fmax.reduceat(values, starts, axis=2), strict=True):
            np.fmax.at(layer, columns, new)
        for track in step.tracks:
            if track.was_confirmed:
                self._tracks[track.id].append(
                    (track.end_pulse - self._first_pulse, track.index + 1)
                )

    def save(self, path: Path) -> None:
        layout = self._recording.layout
        scanned = self._plan.scanned
        page = Figure((12 + 5 * scanned, 3 if layout.cells == 1 else 5.5), layout="constrained")
        widths = [11, 6][: 1 + scanned]
        figure, *beside = page.subfigures(1, len(widths), False, width_ratios=widths)[0]
        if scanned:
            self._plan.draw(beside[0], _TRACK)
        axes = figure.subplots()
        width_s = _MOST_COLUMNS * self._column_pulses / layout.prf_hz
        extent = (0, width_s, 0.5, self._image.shape[2] * self._row_cells + 0.5)
        rarity, detected = self._image.transpose(0, 2, 1)
        blues = colormaps["Blues"].with_extremes(bad=_BLANK)
        draw = partial(
            axes.imshow, aspect="auto", interpolation="nearest", origin="lower", extent=extent
        )
        shown = draw(rarity, blues, vmin=0, vmax=_RARITY_SHOWN)
        draw(np.where(detected > 0, 1, np.nan), ListedColormap([_HIT]))
        figure.colorbar(shown, label="rarity in this sea's clutter, -log10", pad=0.02, aspect=30)
        key = [Patch(color=_HIT, label="detection"), Patch(color=_BLANK, label="no decision")]
        figure.legend(
            handles=key + self._draw_lines(axes), loc="outside lower center", ncols=4, frameon=False
        )
        self._label(axes)
        save_figure(page, path, dpi=150)

    def _draw_lines(self, axes: Axes) -> list[Line2D]:
        """Draws the tracks and the truth, and returns one line of each kind for the key."""
        prf_hz, truth = self._recording.layout.prf_hz, self._recording.truth
        lines = []
        for points in self._tracks.values():
            pulse, cell = np.array(points).T
            lines += axes.plot(pulse / prf_hz, cell, color=_TRACK, lw=1.2, label="confirmed track")
        origin = self._first_pulse or 0
        for target in truth.paths if truth else ():
            pulse = np.array([target.first_pulse, target.end_pulse or origin + self._pulses])
            lines += axes.plot(
                (pulse - origin) / prf_hz, target.cell_at(pulse), "--", color=_TRUTH, label="truth"
            )
        return list({line.get_label(): line for line in lines}.values())

    def _label(self, axes: Axes) -> None:
        layout = self._recording.layout
        axes.set_title(self._recording.name, parse_math=False)
        axes.set(xlabel="time, s", ylabel="cell")
        axes.set(xlim=(0, self._pulses / layout.prf_hz), ylim=(0.5, layout.cells + 0.5))
        axes.yaxis.set_major_locator(MaxNLocator(14, integer=True, min_n_ticks=1))
        if (first_m := layout.first_range_m) is not None and (
            step_m := layout.spacing_m
        ) is not None:
            scale = (lambda c: first_m + (c - 1) * step_m, lambda m: (m - first_m) / step_m + 1)
            axes.secondary_yaxis("right", functions=scale).set_ylabel("range, m")
