"""The `cfar` recipe. It learns nothing, so training it only calibrates its threshold."""

from collections.abc import Sequence

from streamdet.detection.bundle import Bundle
from streamdet.training.scenes import Scene


def fit(scenes: Sequence[Scene], *, observation_s: float, seed: int, effort: float = 1.0) -> Bundle:
    return Bundle.of(kind="cfar", features={"method": "CA+OS"}, graphs={})
