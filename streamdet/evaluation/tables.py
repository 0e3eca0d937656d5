"""The results as tables of plain text, which the terminal and the report both show."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from streamdet.evaluation.alarms import Alarms
from streamdet.evaluation.metrics import MIN_FALSE_ALARMS, Rate
from streamdet.evaluation.results import Case, Mean, Results, Row, condition, grouped
from streamdet.evaluation.study import PROTOCOLS, WITHOUT
from streamdet.evaluation.variants import VARIANT_OF
from streamdet.scorers.cascade.features import NAMES

TRAINED_ON, TOO_LITTLE = "*", "!"
_NONE = "-"


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    labels: int  # how many leading columns hold words, not figures


def dwell_table(results: Results) -> Table:
    pols = list(dict.fromkeys(pol for dwell in results.dwells for pol in dwell.scr_db))
    rows = []
    for dwell in results.dwells:
        unmeasured = "too low" if dwell.has_target else "no target"
        ratios = {
            pol: unmeasured if db is None else f"{db:.1f}" for pol, db in dwell.scr_db.items()
        }
        size = [f"{dwell.scene.seconds:.0f}", str(dwell.shape[1])]
        rows.append([dwell.name, dwell.origin, *size, *(ratios.get(pol, _NONE) for pol in pols)])
    header = ["dwell", "data and labels", "seconds", "cells", *(f"SCR {pol}, dB" for pol in pols)]
    return Table("Dwells", "", header, rows, 2)


def detail_tables(results: Results) -> Iterator[Table]:
    """For each split, a row for every dwell, polarization, observation and method."""
    place = {dwell.name: at for at, dwell in enumerate(results.dwells)}
    header = ["dwell", "pol", "obs, s", "method", "Pd", "realised pfa", "matched Pd"]
    header += ["time to confirm, s", "false tracks"]
    for split, rows in grouped(results.rows, lambda row: row.case.split).items():
        lines = [_detail(row) for row in sorted(rows, key=lambda row: place[row.dwell])]
        yield Table(f"{split}: each dwell", PROTOCOLS[rows[0].case.protocol], header, lines, 4)


def mean_tables(results: Results) -> Iterator[Table]:
    """Means over the dwells, laid out as the deep-forest paper's Tables 11 to 14 are."""
    means = [mean for mean in results.means() if not is_variant(mean.case)]
    found = grouped((row for row in results.rows if row.alarms), lambda row: row.case)
    for split, part in grouped(means, lambda mean: mean.case.split).items():
        yield _by_pol(
            f"{split}: mean over dwells",
            "Each entry is Pd / realised pfa / matched Pd.",
            part,
            lambda m: f"{_share(m.pd)} / {_rare(m.realised_pfa)} / {_share(m.matched_pd)}",
        )
        if part[0].case in found:
            yield _by_pol(
                f"{split}: alarms",
                "Each entry is the median time to confirm, in seconds / the false tracks.",
                part,
                lambda m: " / ".join(_alarms([row.alarms for row in found[m.case] if row.alarms])),
            )
        trained = [mean for mean in part if mean.accuracy is not None]
        if trained and part[0].case.protocol == "random":
            idle = _percent(trained[0].always_clutter_accuracy)
            yield _by_pol(
                f"{split}: the deep-forest paper's figures",
                "Each entry is accuracy / precision (its equation 26) / false-alarm rate, with "
                f"each window given to the likelier class. Always saying clutter scores {idle}.",
                trained,
                lambda m: (
                    f"{_percent(m.accuracy)} / {_percent(m.precision)} / "
                    f"{_rare(m.paper_false_alarm_rate)}"
                ),
            )
        if by_class := [mean for mean in trained if mean.case.method == "lenet"]:
            yield _by_pol(
                f"{split}: the graph paper's Table 3",
                "Each entry is the accuracy on targets / on clutter.",
                by_class,
                lambda m: f"{_percent(m.recall)} / {_percent(1 - (m.paper_false_alarm_rate or 0))}",
            )
    yield from _ablation(results)
    yield from _fits(results)


def is_variant(case: Case) -> bool:
    return case.method.startswith(WITHOUT) or case.method in VARIANT_OF


def _fits(results: Results) -> Iterator[Table]:
    """As the deep-forest paper's Tables 8 and 13, and its Figures 15 to 17."""
    means = [mean for mean in results.means() if mean.training_accuracy is not None]
    header = [
        "method",
        "pol",
        "obs, s",
        "training accuracy",
        "accuracy",
        "precision",
        "matched Pd",
        "fit, s",
    ]
    for split, part in grouped(means, lambda mean: mean.case.split).items():
        rows = [
            [
                *(m.case.method, m.case.pol, f"{m.case.observation_s:.3f}"),
                *map(_percent, (m.training_accuracy, m.accuracy, m.precision)),
                *map(_share, (m.matched_pd, m.fit_s)),
            ]
            for m in part
        ]
        if results.study.varied or part[0].case.protocol == "random":
            yield Table(f"{split}: training and test", "", header, rows, 3)


def legend(results: Results) -> list[str]:
    """What the columns and the marks in use mean, and what could not be done."""
    pfa = results.study.pfa
    lines = [
        f"The set false-alarm rate is {pfa:g}. Pd (recall) and realised pfa are at each method's "
        f"own threshold. Matched Pd is at the one that gives {pfa:g} on the test clutter, which "
        "no live system knows. Brackets hold 95 % block-bootstrap intervals."
    ]
    if any(row.case.retrained for row in results.rows):
        lines.append(
            "A method marked (as is) was not retrained, and has a running threshold. The others "
            "were trained in each fold, with a threshold fixed on held-out training clutter."
        )
    if any(row.trained_on_dwell for row in results.rows):
        lines.append(f"{TRAINED_ON} The model's manifest says that it was trained on this dwell.")
    if short := [row.figures for row in results.rows if not row.figures.enough_clutter]:
        fewest = min(figures.independent_clutter_windows for figures in short)
        lines.append(
            f"{TOO_LITTLE} Too little clutter to measure a rate of {pfa:g}: that takes "
            f"{MIN_FALSE_ALARMS / pfa:,.0f} independent windows, and some have {fewest:,}."
        )
    return lines + [f"Left out, {note}." for note in results.notes]


def method_name(case: Case) -> str:
    return case.method if case.retrained or case.protocol == "bundle" else f"{case.method} (as is)"


def _detail(row: Row) -> list[str]:
    case, figures = row.case, row.figures
    return [
        row.dwell + f" {TRAINED_ON}" * row.trained_on_dwell,
        case.pol,
        f"{case.observation_s:.3f}",
        method_name(case),
        _with_interval(figures.pd, _share),
        f"{TOO_LITTLE} " * (not figures.enough_clutter)
        + _with_interval(figures.realised_pfa, _rare),
        _with_interval(figures.matched_pd, _share),
        *((_NONE, _NONE) if row.alarms is None else _alarms([row.alarms])),
    ]


def _alarms(found: list[Alarms]) -> tuple[str, str]:
    """The median wait, and the false tracks."""
    waits = [
        math.inf if each.confirm_s is None else each.confirm_s for each in found if each.has_target
    ]
    wait = _NONE if not waits else "never" if median(waits) == math.inf else f"{median(waits):.1f}"
    seconds = sum(each.tested_s for each in found)
    return wait, f"{sum(each.false_tracks for each in found)} in {seconds:.0f} s"


def _by_pol(title: str, note: str, means: list[Mean], entry: Callable[[Mean], str]) -> Table:
    pols, rows = list(dict.fromkeys(mean.case.pol for mean in means)), []
    for method, own in grouped(means, lambda mean: method_name(mean.case)).items():
        for observation_s, line in grouped(own, lambda mean: mean.case.observation_s).items():
            entries = {mean.case.pol: _marks(mean) + entry(mean) for mean in line}
            rows.append([method, f"{observation_s:.3f}", *(entries.get(p, _NONE) for p in pols)])
    return Table(title, note, ["method", "obs, s", *pols], rows, 2)


def _ablation(results: Results) -> Iterator[Table]:
    for split, losses in grouped(results.losses(), lambda loss: loss.case.split).items():
        rows = []
        for (_, pol, observation_s), line in grouped(losses, lambda x: condition(x.case)).items():
            entries = [f"{_points(loss.accuracy)} / {_points(loss.matched_pd)}" for loss in line]
            rows.append([pol, f"{observation_s:.3f}", *entries])
        note = "Each entry is the accuracy / matched Pd lost without it, in percentage points."
        yield Table(f"{split}: each feature's worth", note, ["pol", "obs, s", *NAMES], rows, 2)


def _marks(mean: Mean) -> str:
    marks = TRAINED_ON * mean.trained_on_dwell + TOO_LITTLE * (not mean.enough_clutter)
    return f"{marks} ".lstrip()


def _with_interval(rate: Rate | None, text: Callable[[float], str]) -> str:
    return _NONE if rate is None else f"{text(rate.value)} [{text(rate.low)}, {text(rate.high)}]"


def _share(value: float | None) -> str:
    return _NONE if value is None else f"{value:.2f}"


def _rare(value: float | None) -> str:
    if value is None:
        return _NONE
    return f"{value:.1e}".replace("e-0", "e-") if 0 < value < 0.995 else f"{value:.0f}"


def _percent(value: float | None) -> str:
    return _NONE if value is None else f"{value:.2%}"


def _points(value: float | None) -> str:
    return _NONE if value is None else f"{100 * value:.2f}"
