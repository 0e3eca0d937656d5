"""From scenes to a calibrated bundle on disk, by any recipe."""

import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

from streamdet.detection.choices import check_observation
from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import KINDS, Bundle, check_destination, save_bundle
from streamdet.training.calibration import calibrate, check_enough
from streamdet.training.scenes import Scene
from streamdet.training.sizes import Sizing
from streamdet.training.work import Map

HELD_OUT_SHARE = 0.2
MIN_HELD_OUT_S = 7.0  # its first seconds only warm the detector up
MANY_SCENES = 20


def train(
    recipe: str,
    scenes: Sequence[Scene],
    out_dir: str | os.PathLike[str],
    *,
    start: Bundle | None = None,
    held_out: Sequence[Scene] | None = None,
    observation_s: float = 0.512,
    seed: int = 0,
    effort: float = 1.0,
    sizing: Sizing | None = None,
    notes: dict[str, Any] | None = None,
    map: Map = map,
) -> Bundle:
    """Fit a recipe, calibrate it on the clutter of `held_out`, and save it whole or not at all.

    Without `held_out`, a part of the scenes is kept back. `notes` go into the manifest. With
    `start`, that `default` bundle is trained further. `sizing` is for `cascade` and `graph`.
    """
    if recipe not in KINDS:
        raise StreamdetError(f"the recipe must be one of {', '.join(KINDS)}, not {recipe!r}")
    observation_s = check_observation(observation_s)
    check_destination(out_dir)
    if held_out is None:
        scenes, held_out = hold_out(scenes)
    if not scenes or not held_out:
        raise StreamdetError("there is nothing to train on")
    check_enough(held_out, observation_s)
    if start is None:
        fit = import_module(f"streamdet.training.{recipe}").fit
        fit = fit if sizing is None else partial(fit, sizing=sizing)
        fitted: Bundle = fit(scenes, observation_s=observation_s, seed=seed, effort=effort, map=map)
    else:
        from streamdet.training.default.tuning import tune  # PyTorch loads slowly

        fitted = tune(start, scenes, seed=seed, effort=effort, map=map)
    earlier = start.manifest["training"].get("dwells", ()) if start else ()
    training = {
        **fitted.manifest["training"],
        "recipe": recipe,
        "streamdet": version("streamdet"),
        "observation_s": observation_s,
        "seed": seed,
        "effort": effort,
        "scenes": len(scenes),
        "seconds": round(sum(scene.seconds for scene in scenes), 1),
        "dwells": sorted({*earlier, *(scene.group for scene in (*scenes, *held_out))}),
        **(notes or {}),
    }
    return save_bundle(
        out_dir,
        kind=fitted.kind,
        features=fitted.features,
        graphs=fitted.graphs,
        calibration=calibrate(fitted, held_out, observation_s, map),
        training=training,
    )


def fitted_share(seconds: float) -> float:
    """How much of a recording to fit. The rest calibrates."""
    return 1 - min(max(HELD_OUT_SHARE, MIN_HELD_OUT_S / seconds), 0.5)


def hold_out(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Scenes to fit and scenes to calibrate on: every fifth of many, or the end of each of few."""
    if len(scenes) >= MANY_SCENES:
        step = round(1 / HELD_OUT_SHARE)
        return [scene for at, scene in enumerate(scenes) if at % step], list(scenes[::step])
    cuts = [(scene, round(scene.pulses * fitted_share(scene.seconds))) for scene in scenes]
    return (
        [scene.excerpt(0, cut) for scene, cut in cuts],
        [scene.excerpt(cut, scene.pulses) for scene, cut in cuts],
    )
