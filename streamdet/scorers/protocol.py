"""What the detector asks of a model."""

from importlib import import_module
from typing import Any, Protocol

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.timing import StageTimer


class Scorer(Protocol):
    history_pulses: int  # how far back it reads the ring
    span_hops: int  # unbroken hops that a score takes, or the front end's `dwell_hops` if fewer
    least_hops: int  # that it can do with
    habits: Habits
    halo_cells: int  # how far along range it reads, beyond the references
    dropped: np.ndarray  # bool [cell]: those that the latest hop had no budget for

    def recall(self, memory: dict[str, Any]) -> None:
        """From now on, keep what it learns of the sea in this, which is one bearing's."""

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        """Update the features of every cell with the latest hop."""

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        """float32 [cell], from the channels that are usable [cell, pol], where there are any."""


def make_scorer(bundle: Bundle, layout: Layout, observation_s: float) -> Scorer:
    """The scorer of the bundle's kind. The other kinds' kernels are never imported."""
    kind = import_module(f"streamdet.scorers.{bundle.kind}.scorer")
    return kind.Scorer(bundle, layout, observation_s)
