"""A short further training of a `default` bundle, on scenes of one site."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import Bundle
from streamdet.training.default.batches import Source
from streamdet.training.default.recipe import exported, fit_network, fit_screen, imported
from streamdet.training.scenes import IPIX_LAYOUT, Scene, simulated_scenes
from streamdet.training.work import Map

STEPS, RATE = 2400, 1.5e-3
SCREEN_STEPS, SCREEN_RATE = 250, 4e-3
ECHO_EFFORT = 0.06
SIMULATED_SHARE = 0.4  # further scenes of other seas, so that it forgets none


def check_tunable(bundle: Bundle) -> None:
    if bundle.kind != "default" or "screen" not in bundle.features:
        raise StreamdetError(
            f"{bundle.name} cannot be tuned: only a bundle of the default kind with a screen can"
        )


def tune(
    start: Bundle,
    scenes: Sequence[Scene],
    *,
    seed: int,
    effort: float = 1.0,
    drawn_back: float = 0.0,
    map: Map = map,
) -> Bundle:
    """An uncalibrated bundle. A higher PRF gets fewer steps, as each costs more.

    The weights end `drawn_back` of the way to those of `start`.
    """
    check_tunable(start)
    layouts = list(dict.fromkeys(replace(s.layout, cells=IPIX_LAYOUT.cells) for s in scenes))
    seconds = min(sum(scene.seconds for scene in scenes) / len(scenes), 20.0)
    count = round(SIMULATED_SHARE * sum(scene.seconds for scene in scenes) / seconds)
    others = simulated_scenes(count, seed=seed, seconds=seconds, layouts=layouts)
    source = Source([*scenes, *others], seed, min(effort, 1) * ECHO_EFFORT, map)
    effort *= min(1, IPIX_LAYOUT.prf_hz / max(layout.prf_hz for layout in layouts))
    torch.manual_seed(seed)
    screen, network = imported(start)
    fit_screen(screen, source, max(10, round(SCREEN_STEPS * effort)), SCREEN_RATE)
    fit_network(network, source, max(10, round(STEPS * effort)), RATE)
    for tuned, first in zip((screen, network), imported(start), strict=True):
        for weight, before in zip(tuned.parameters(), first.parameters(), strict=True):
            weight.data.lerp_(before.data, drawn_back)
    return exported(screen, network, source)
