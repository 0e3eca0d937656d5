"""What evaluation knows of each dwell before any detector has seen it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.training.labelling import Labelled
from streamdet.training.scenes import CLUTTER, TARGET, Scene, same_dwell
from streamdet.training.work import Map, run_all

_POWER_HOPS = 4


@dataclass(frozen=True)
class Dwell:
    """Evaluation's arrays are [hop, cell]: row r is the window that ends in hop r + 1."""

    name: str
    number: int | None  # in the IPIX table
    origin: str  # of the data and its labels
    scene: Scene  # with its live polarizations alone
    scr_db: dict[str, float | None]  # None: no target, or one that adds no measurable power
    has_target: bool

    @property
    def hops(self) -> int:
        return self.scene.pulses // self.scene.layout.hop_pulses

    @property
    def shape(self) -> tuple[int, int]:
        return self.hops, self.scene.layout.cells

    @property
    def hop_s(self) -> float:
        return self.scene.layout.hop_pulses / self.scene.layout.prf_hz

    def row(self, end_pulse: np.ndarray | int) -> np.ndarray | int:
        return end_pulse // self.scene.layout.hop_pulses - 1

    def labels(self, observation_s: float) -> np.ndarray:
        layout = self.scene.layout
        ends = np.arange(1, self.hops + 1) * layout.hop_pulses
        return self.scene.labels(ends, layout.pulses(observation_s))

    def answers_to(self, name: str) -> bool:
        """Whether a user who writes this IPIX number, file name or stem means this dwell."""
        return name in (self.name, str(self.number), self.scene.name, Path(self.scene.name).stem)


def survey_all(files: Sequence[Labelled], map: Map = map) -> list[Dwell]:
    """The files as dwells with distinct names and distinct samples."""
    dwells: list[Dwell] = []
    seen = Counter[str]()
    for dwell in run_all(_survey, files, "Reading the dwells", map):
        for other in dwells:
            if same_dwell(dwell.scene.group, other.scene.group):
                raise StreamdetError(
                    f"{other.scene.name} and {dwell.scene.name} are the same dwell: give only one"
                )
        seen[dwell.name] += 1
        suffix = f"~{seen[dwell.name]}" if seen[dwell.name] > 1 else ""
        dwells.append(replace(dwell, name=dwell.name + suffix))
    return dwells


def _survey(file: Labelled) -> Dwell:
    scene, known = file.scene(), file.opener().dwell
    power, labels = _powers(scene)
    scr_db = {
        pol: _scr_db(power[:, index], labels)
        for index, pol in enumerate(scene.layout.pols)
        if power[:, index].any()
    }
    if not scr_db:
        raise StreamdetError(f"{scene.name} has no live channel")
    plain = "".join(letter if letter.isprintable() else "?" for letter in scene.name)
    name, number = (f"#{known.number}", known.number) if known else (plain, None)
    has_target = bool((labels == TARGET).any())
    return Dwell(name, number, file.origin, scene.with_pols(list(scr_db)), scr_db, has_target)


def _powers(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Power about each channel's mean [stretch, pol, cell], and the labels [stretch, cell]."""
    step = _POWER_HOPS * scene.layout.hop_pulses
    means, variances, ends = [], [], []
    for block in scene.blocks():
        for start in range(0, len(block.samples), step):
            part = block.samples[start : start + step].astype(np.complex128)
            with np.errstate(invalid="ignore"):
                means.append(part.mean(axis=0))
                variances.append(part.var(axis=0))
            ends.append(block.first_pulse + start + len(part))
    live = np.array(variances) > 0  # not where flat or not finite
    mean = np.where(live, means, 0)
    offset = mean.sum(axis=0) / np.maximum(live.sum(axis=0), 1)
    power = np.where(live, np.array(variances) + np.abs(mean - offset) ** 2, 0)
    return power, scene.labels(np.array(ends), step)


def _scr_db(power: np.ndarray, labels: np.ndarray) -> float | None:
    """10 log10((P of the target cell - P of the clutter cells) / P of the clutter cells)."""
    target, clutter = (power[(labels == label) & (power > 0)] for label in (TARGET, CLUTTER))
    if not len(target) or not len(clutter) or target.mean() <= clutter.mean():
        return None
    return round(10 * math.log10(target.mean() / clutter.mean() - 1), 1)
