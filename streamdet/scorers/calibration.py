"""A bundle's calibration: the score that clutter passes at each rate, on the training seas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.jit import kernel

# Rarity is -log10 of the rate. The table is in steps of a quarter of a decade.
RARITIES = np.arange(1, 25) / 4
_MIN_EVENTS, _MIN_SCENE_WINDOWS = 30, 1000


@dataclass(frozen=True)
class Habits:
    """What the threshold must know of a kind of model, and cannot learn in time."""

    wave_hops: int = 12  # how long a wave can hold the score up, beyond the observation
    first_rise: float = 0.5  # decades: how much harder than the calibration a new sea may be


def calibration_table(observation_s: float, scenes: Sequence[np.ndarray]) -> dict[str, Any]:
    """One entry of a manifest's calibration, from the clutter scores of each scene.

    Down to 1e-2 it is the median scene's, as pooled scores follow the few hardest. From there it
    rises as the pooled scores do, and past what they can measure, as in their last decade.
    """
    scores = np.concatenate([np.ravel(scene) for scene in scenes], dtype=np.float64)
    measured = RARITIES[len(scores) * 10**-RARITIES >= _MIN_EVENTS]
    if len(measured) < 4:
        raise StreamdetError(f"{len(scores)} clutter windows are too few to calibrate a model")
    levels = np.quantile(scores, 1 - 10**-measured)
    if large := [scene for scene in scenes if scene.size >= _MIN_SCENE_WINDOWS]:
        common = measured[measured <= 2]
        each = [np.quantile(scene, 1 - 10**-common) for scene in large]
        typical = np.median(each, axis=0)
        levels = np.append(typical, levels[len(common) :] - levels[len(common) - 1] + typical[-1])
    back = min(4, len(measured) - 1)
    slope = (levels[-1] - levels[-1 - back]) / (back / 4)
    levels = np.append(levels, levels[-1] + slope * (RARITIES[len(measured) :] - measured[-1]))
    steps = np.maximum(np.diff(levels), 1e-3 * (levels[-1] - levels[0]) + 1e-4)  # no ties
    levels = levels[0] + np.append(0, np.cumsum(steps))
    return {
        "observation_s": observation_s,
        "windows": len(scores),
        "scores": [round(float(level), 5) for level in levels],
    }


def calibrated_scores(calibration: list[dict[str, Any]], observation_s: float) -> np.ndarray:
    """The scores at RARITIES for any observation, interpolated between the bundle's entries."""
    if not calibration:
        return RARITIES * np.log(10)  # what a true log-likelihood ratio cannot pass more often
    try:
        entries = sorted(calibration, key=lambda entry: entry["observation_s"])
        known = np.log([entry["observation_s"] for entry in entries])
        table = np.array([entry["scores"] for entry in entries], np.float64)
        if table.shape[1:] != RARITIES.shape or not (np.diff(table) > 0).all():
            raise ValueError(f"each entry needs {len(RARITIES)} rising scores")
    except (KeyError, TypeError, ValueError) as error:
        raise StreamdetError(f"the model's calibration is damaged: {error}") from None
    return np.array([np.interp(np.log(observation_s), known, column) for column in table.T])


@kernel
def piecewise_linear(x: float, xs: np.ndarray, ys: np.ndarray) -> float:
    """The broken line through the points (xs, ys) at x, carried on straight past both ends."""
    k = 1
    while k < len(xs) - 1 and x > xs[k]:
        k += 1
    return ys[k - 1] + (x - xs[k - 1]) * (ys[k] - ys[k - 1]) / (xs[k] - xs[k - 1])


@kernel
def rescaled(score: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Scores of the calibration `own`, as the ones that are as rare on `wanted`."""
    out = np.empty_like(score)
    for at in range(len(score)):
        out[at] = piecewise_linear(score[at], own, wanted)
    return out
