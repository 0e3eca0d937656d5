"""The `cfar` recipe. It learns nothing, so training it only calibrates its threshold."""

from collections.abc import Sequence

from streamdet.scorers.bundle import Bundle
from streamdet.training.scenes import Scene
from streamdet.training.work import Map


def fit(
    scenes: Sequence[Scene], *, observation_s: float, seed: int, effort: float = 1.0, map: Map = map
) -> Bundle:
    return Bundle.of(kind="cfar", features={"method": "CA+OS"}, graphs={})
