"""A bundle's calibration, from the Detector's own scores on clutter that training never saw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.detection.detector import Detector
from streamdet.detection.stages import WARM_UP_HOPS
from streamdet.errors import StreamdetError
from streamdet.pulses import ASSUMED_CARRIER_HZ, Layout
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import calibration_table
from streamdet.training.scenes import CLUTTER, Scene
from streamdet.training.work import Map, run_all

OBSERVATIONS_S = (0.256, 0.512, 1.024, 2.048, 4.096)
MIN_WINDOWS = 400
ENOUGH_S = 150.0  # of 14 cells, for one observation: about 30 scores beyond 1e-3


def decide(scene: Scene, bundle: Bundle, observation_s: float, **options: Any) -> Decisions:
    """The decisions that a live radar would have got from the scene."""
    detector = _detector(scene.layout, bundle, observation_s, **options)
    return Decisions.join([Decisions.none(scene.layout.cells), *map(detector.push, scene.blocks())])


def calibrate(
    bundle: Bundle, scenes: Sequence[Scene], observation_s: float, map: Map = map
) -> list[dict[str, Any]]:
    """A table for `observation_s`, and for each other usual one that the bundle and scenes allow.

    Where there is plenty of clutter the others share it out, so five cost what two do.
    """
    others = [other for other in OBSERVATIONS_S if other != observation_s]
    wanted = [observation_s, *(other for other in others if _serves(bundle, scenes[0], other))]
    stride = int(np.clip(sum(scene.seconds for scene in scenes) // ENOUGH_S, 1, len(wanted)))
    stride = min(stride, len(scenes))
    work = [(scene, observation_s) for scene in scenes]
    for at, other in enumerate(wanted[1:]):
        work += [(scene, other) for scene in scenes[at % stride :: stride]]
    scores = run_all(partial(_clutter_scores, bundle), work, "Calibrating", map)
    tables = []
    for one in sorted(wanted):
        own = [part for (_, at), part in zip(work, scores, strict=True) if at == one]
        try:
            tables.append(calibration_table(one, own))
        except StreamdetError:
            if one == observation_s:
                raise
    return tables


def check_enough(scenes: Sequence[Scene], observation_s: float) -> None:
    """Refuse now what calibration would refuse after all the work of fitting."""
    windows = 0
    for scene in scenes:
        window, hop = scene.layout.pulses(observation_s), scene.layout.hop_pulses
        ends = np.arange(window + WARM_UP_HOPS * hop, scene.pulses, hop)
        windows += int(np.count_nonzero(scene.labels(ends, window) == CLUTTER))
        if windows >= MIN_WINDOWS:
            return
    raise StreamdetError(
        f"{windows} windows of held-out clutter are too few to calibrate a model: "
        "give longer recordings, or more cells of clutter"
    )


def _detector(layout: Layout, bundle: Bundle, observation_s: float, **options: Any) -> Detector:
    # With the assumptions filled in, it does not log them again for every scene.
    carrier_hz = layout.carrier_hz or ASSUMED_CARRIER_HZ
    layout = replace(layout, spacing_m=layout.working_spacing_m, carrier_hz=carrier_hz)
    return Detector(layout, bundle, observation=observation_s, tracking=False, **options)


def _serves(bundle: Bundle, scene: Scene, observation_s: float) -> bool:
    try:
        _detector(scene.layout, bundle, observation_s)
    except StreamdetError:
        return False
    return True


def _clutter_scores(bundle: Bundle, item: tuple[Scene, float]) -> np.ndarray:
    scene, observation_s = item
    decisions = decide(scene, bundle, observation_s)
    labels = scene.labels(decisions.end_pulse, scene.layout.pulses(observation_s))
    return decisions.score[decisions.live & (labels == CLUTTER)]
