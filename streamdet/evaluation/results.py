"""What an evaluation found, and its form as JSON."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from statistics import fmean
from typing import Any

import numpy as np

from streamdet.evaluation.alarms import Alarms
from streamdet.evaluation.dwells import Dwell
from streamdet.evaluation.metrics import CURVE_RATES, Figures, PaperFigures
from streamdet.evaluation.study import WITHOUT, Study
from streamdet.evaluation.trials import Fit

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Case:
    """A method in one condition."""

    protocol: str
    split: str
    pol: str
    observation_s: float
    method: str
    retrained: bool  # if so, its threshold was fixed in training; if not, it runs


@dataclass(frozen=True)
class Row:
    case: Case
    dwell: str
    trained_on_dwell: bool  # by the bundle's manifest
    figures: Figures
    paper: PaperFigures | None
    fit: Fit | None = None
    alarms: Alarms | None = None


@dataclass(frozen=True)
class Mean:
    """A case's figures, with every dwell weighted equally."""

    case: Case
    dwells: int
    trained_on_dwell: bool
    enough_clutter: bool
    pd: float | None
    realised_pfa: float | None
    matched_pd: float | None
    accuracy: float | None
    always_clutter_accuracy: float | None
    precision: float | None
    paper_false_alarm_rate: float | None
    recall: float | None
    training_accuracy: float | None
    fit_s: float | None


@dataclass(frozen=True)
class Loss:
    """What the cascade loses without one feature: the deep-forest paper's Table 12."""

    case: Case
    feature: str
    accuracy: float | None
    matched_pd: float | None


@dataclass(frozen=True)
class Picture:
    """One dwell's scores beside its truth, all [hop, cell]."""

    case: Case
    hop_s: float
    score: np.ndarray  # NaN outside the test
    detected: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Results:
    study: Study
    dwells: list[Dwell]
    rows: list[Row] = field(default_factory=list)
    pictures: dict[str, Picture] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def means(self) -> list[Mean]:
        return [_mean(case, rows) for case, rows in grouped(self.rows, lambda r: r.case).items()]

    def losses(self) -> list[Loss]:
        losses = []
        by_condition = grouped(self.means(), lambda m: condition(m.case))
        for means in by_condition.values():
            whole = {mean.case.method: mean for mean in means}.get("cascade")
            for mean in means:
                if whole and mean.case.method.startswith(WITHOUT):
                    feature = mean.case.method.removeprefix(WITHOUT)
                    accuracy = _less(whole.accuracy, mean.accuracy)
                    losses.append(
                        Loss(mean.case, feature, accuracy, _less(whole.matched_pd, mean.matched_pd))
                    )
        return losses

    def to_json(self) -> str:
        document = {
            "format_version": FORMAT_VERSION,
            "streamdet": version("streamdet"),
            "study": asdict(
                replace(
                    self.study, gap_s=self.study.working_gap_s, sizing=self.study.working_sizing
                )
            ),
            "curve_rates": CURVE_RATES.tolist(),
            "dwells": [_dwell_facts(dwell) for dwell in self.dwells],
            "rows": [_flat(row, "case", "figures") for row in self.rows],
            "means": [_flat(mean, "case") for mean in self.means()],
            "ablation": [_flat(loss, "case") for loss in self.losses()],
            "notes": self.notes,
        }
        return json.dumps(document, allow_nan=False)


def condition(case: Case) -> tuple[str, str, float]:
    """What the methods that are compared with each other have in common."""
    return case.split, case.pol, case.observation_s


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    """The items by key, both in their first order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _mean(case: Case, rows: list[Row]) -> Mean:
    def of(parts: Iterable[Any], name: str) -> float | None:
        values = [getattr(part, name) for part in parts if part is not None]
        values = [value for value in values if value is not None]
        return fmean(values) if values else None

    figures, papers = [row.figures for row in rows], [row.paper for row in rows]
    return Mean(
        case,
        dwells=len(rows),
        trained_on_dwell=any(row.trained_on_dwell for row in rows),
        enough_clutter=all(each.enough_clutter for each in figures),
        pd=of((each.pd for each in figures), "value"),
        realised_pfa=of((each.realised_pfa for each in figures), "value"),
        matched_pd=of((each.matched_pd for each in figures), "value"),
        accuracy=of(papers, "accuracy"),
        always_clutter_accuracy=of(papers, "always_clutter_accuracy"),
        precision=of(papers, "precision"),
        paper_false_alarm_rate=of(papers, "false_alarm_rate"),
        recall=of(papers, "recall"),
        training_accuracy=of((row.fit for row in rows), "accuracy"),
        fit_s=of((row.fit for row in rows), "seconds"),
    )


def _less(whole: float | None, part: float | None) -> float | None:
    return None if whole is None or part is None else whole - part


def _flat(record: Any, *merged: str) -> dict[str, Any]:
    fields = asdict(record)
    inner = {name: value for part in merged for name, value in fields.pop(part).items()}
    return inner | fields


def _dwell_facts(dwell: Dwell) -> dict[str, Any]:
    return {
        "name": dwell.name,
        "file": dwell.scene.name,
        "identity": dwell.scene.group,
        "origin": dwell.origin,
        "seconds": dwell.scene.seconds,
        "cells": dwell.scene.layout.cells,
        "prf_hz": dwell.scene.layout.prf_hz,
        "has_target": dwell.has_target,
        "scr_db": dwell.scr_db,
    }
