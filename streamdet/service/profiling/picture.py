"""A profile as a picture: where the time goes, and when the slow hops came."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from streamdet.outputs.figures import save_figure
from streamdet.service.profiling.profile import DUE, END_TO_END, RECEIVED, Profile
from streamdet.service.profiling.report import heading, verdict

_COLOURS = {RECEIVED: "#1f6fb2", DUE: "#00a676", END_TO_END: "#e4572e"}
_STAGE = "#56616d"
_MARKS = {"p50": "o", "p99": "D", "p99.9": "x", "max": "|"}
_LEAST_MS = 0.005


def save_picture(profile: Profile, path: Path) -> None:
    figure = Figure((12, 5.2), layout="constrained")
    spread, history = figure.subplots(1, 2, width_ratios=(1, 1.2))
    figure.suptitle(heading(profile).replace("\n", "; "), parse_math=False)
    figure.supxlabel(verdict(profile).replace("\n", " "), fontsize="medium", weight="bold")
    if profile.stages:
        _draw_spread(spread, profile)
        _draw_history(history, profile)
    for axes in (spread, history):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    save_figure(figure, path, dpi=130)


def _draw_spread(axes: Axes, profile: Profile) -> None:
    series = {**profile.stages, **profile.latencies}
    summaries = [one.summary() for one in series.values()]
    times_ms = {name: np.maximum([s[name] for s in summaries], _LEAST_MS) for name in _MARKS}
    rows, colours = np.arange(len(series)), [_COLOURS.get(name, _STAGE) for name in series]
    axes.hlines(rows, times_ms["p50"], times_ms["max"], colors=colours, alpha=0.35)
    for name, marker in _MARKS.items():
        size = 130 if name == "max" else 30
        axes.scatter(times_ms[name], rows, size, colours, marker=marker, label=name)
    axes.axvline(profile.hop_ms, color="black", ls=":", label="one hop")
    axes.set(xscale="log", xlabel="ms", ylim=(len(series) - 0.5, -0.5))
    axes.set_yticks(rows, list(series), parse_math=False)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    _legend_above(axes)


def _draw_history(axes: Axes, profile: Profile) -> None:
    for name, series in reversed(profile.latencies.items()):
        axes.plot(series.at_s, series.ms, ".", ms=4, color=_COLOURS[name], label=name)
    axes.axhline(profile.hop_ms, color="black", ls=":")
    axes.set(yscale="log", xlabel="time, s", ylabel="latency, ms", xlim=(0, profile.seconds))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    _legend_above(axes)


def _legend_above(axes: Axes) -> None:
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=5,
        frameon=False,
        columnspacing=1,
        handletextpad=0.3,
    )
