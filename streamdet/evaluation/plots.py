"""The report's pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from streamdet.evaluation.metrics import CURVE_RATES, MIN_FALSE_ALARMS
from streamdet.evaluation.results import Mean, Picture, Row, grouped
from streamdet.evaluation.tables import is_variant, method_name
from streamdet.training.scenes import CLUTTER, NEITHER, TARGET

_HIT, _FALSE, _MISS, _SPILL, _BLANK = "#00875a", "#d7263d", "#a9cdf0", "#f3ead3", "#e3e3e3"
_TRUTH = "#ff9df2"  # it stands out from every shade of the scores, and from a false alarm
_MOST_COLUMNS = 1024  # no more than the picture has pixels


def curves(rows: Sequence[Row], pfa: float) -> Figure:
    """ROC and set against realised rate for one condition: each method's mean over the dwells."""
    figure = Figure((10.5, 4.4), layout="constrained")
    roc, held = figure.subplots(1, 2)
    rows = [row for row in rows if not is_variant(row.case)]
    for at, (name, own) in enumerate(grouped(rows, lambda row: method_name(row.case)).items()):
        style = f"C{at % 10}{'--' if at >= 10 else '-'}"
        _mean_line(roc, [row.figures.roc for row in own], style)
        _mean_line(held, [row.figures.realised_by_set for row in own], style)
        held.plot([], [], style, label=" " + name.replace("$", r"\$"))
    windows = min(row.figures.independent_clutter_windows for row in rows)
    measurable = min(MIN_FALSE_ALARMS / max(windows, 1), 1)
    for axes in (roc, held):
        axes.axvspan(1e-9, measurable, color="0.93", zorder=0, label="too little clutter")
        axes.axvline(pfa, color="0.3", lw=0.8, ls=":", label="set rate")
        axes.set(xscale="log", xlim=(CURVE_RATES[0], 1))
        axes.grid(alpha=0.3)
    held.plot(CURVE_RATES, CURVE_RATES, "k--", lw=0.8, label="realised = set")
    roc.set(title="ROC", xlabel="realised false-alarm rate", ylabel="Pd", ylim=(0, 1.01))
    held.set(title="Set against realised rate", xlabel="set false-alarm rate", ylabel="realised")
    held.set(ylim=(CURVE_RATES[0], 1), yscale="log")
    figure.legend(*held.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _mean_line(axes: Axes, lines: list[list[float] | None], style: str) -> None:
    if measured := [line for line in lines if line is not None]:
        axes.plot(CURVE_RATES, np.mean(measured, axis=0), style)


def _percent_limits(limits: tuple[float, float]) -> tuple[float, float]:
    """These, with no more than a margin over 100."""
    return limits[0], min(limits[1], 100 + 0.05 * (100 - limits[0]))


def variants(means: Sequence[Mean]) -> Figure:
    """As the deep-forest paper's Figures 15 to 17: accuracy, and the time to fit."""
    figure = Figure((10.5, 1.3 + 0.26 * len(means)), layout="constrained")
    scores, times = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    names = [mean.case.method for mean in means]
    for field, style, label in (
        ("training_accuracy", "C0o", "training accuracy"),
        ("accuracy", "C1s", "test accuracy"),
        ("precision", "C2x", "test precision"),
    ):
        scores.plot(
            100 * np.array([getattr(m, field) for m in means], float), names, style, label=label
        )
    times.barh(names, [mean.fit_s or 0 for mean in means], color="0.6")
    scores.set(xlabel="%", xlim=_percent_limits(scores.get_xlim()), ylim=(len(means) - 0.5, -0.5))
    times.set(xlabel="fit, seconds of CPU", visible=any(mean.fit_s for mean in means))
    scores.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def by_dwell(rows: Sequence[Row]) -> Figure:
    """As its Figure 18: each method's accuracy on each dwell's target and clutter."""
    figure = Figure((10.5, 3.6), layout="constrained")
    targets, clutter = figure.subplots(1, 2)
    for name, own in grouped(rows, lambda row: row.case.method).items():
        papers = [row.paper for row in own if row.paper]
        recall, false = np.array([(p.recall, p.false_alarm_rate) for p in papers], float).T
        dwells = [row.dwell.replace("$", r"\$") for row in own]
        targets.plot(dwells, 100 * recall, "o-", label=name)
        clutter.plot(dwells, 100 * (1 - false), "o-")
    for axes, title in ((targets, "Accuracy on the target"), (clutter, "Accuracy on clutter")):
        axes.set_ylim(_percent_limits(axes.get_ylim()))
        axes.set(title=title, ylabel="%")
        axes.tick_params("x", labelrotation=45)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def range_time(picture: Picture) -> Figure:
    """The scores with the target's cell marked, over the decisions coloured by the truth."""
    figure = Figure((10.5, 4.6), layout="constrained")
    above, below = figure.subplots(2, 1, sharex=True, sharey=True)
    hops, cells = picture.score.shape
    extent = (0, hops * picture.hop_s, 0.5, cells + 0.5)
    style = {"aspect": "auto", "interpolation": "nearest", "origin": "lower", "extent": extent}
    low, high = np.nanquantile(picture.score, (0.02, 0.995))
    shades = colormaps["viridis"].with_extremes(bad=_BLANK)
    shown = above.imshow(_pooled(picture.score), shades, vmin=low, vmax=high, **style)
    figure.colorbar(shown, ax=above, label="score", pad=0.01)
    hop, cell = np.nonzero(picture.labels[:: max(hops // 100, 1)] == TARGET)
    above.plot(hop * max(hops // 100, 1) * picture.hop_s, cell + 1, ".", color=_TRUTH, ms=2.5)
    colours = ListedColormap([_BLANK, "white", _SPILL, _MISS, _HIT, _FALSE])
    below.imshow(_pooled(_outcomes(picture)), colours, vmin=-0.5, vmax=5.5, **style)
    above.set(ylabel="cell")
    below.set(xlabel="time, s", ylabel="cell", xlim=extent[:2])
    below.yaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    names = ("target found", "target missed", "false alarm", "spill, not counted", "not tested")
    key = [
        Patch(color=color, label=name)
        for color, name in zip((_HIT, _MISS, _FALSE, _SPILL, _BLANK), names, strict=True)
    ]
    truth = Line2D([], [], color=_TRUTH, ls=":", lw=3, label="target's cell")
    figure.legend(handles=[truth, *key], loc="outside lower center", ncols=6, frameon=False)
    return figure


def _outcomes(picture: Picture) -> np.ndarray:
    labels, detected = picture.labels, picture.detected
    cases = {
        0: np.isnan(picture.score),
        2: labels == NEITHER,
        4: detected & (labels == TARGET),
        5: detected & (labels == CLUTTER),
        3: labels == TARGET,
    }
    return np.select(list(cases.values()), list(cases), 1)


def _pooled(image: np.ndarray) -> np.ndarray:
    """[hop, cell] to [cell, column], by maxima, so that no detection is lost."""
    starts = np.arange(0, len(image), -(-len(image) // _MOST_COLUMNS))
    return np.fmax.reduceat(image, starts, axis=0).T
