"""The deep-forest paper's detector: six features into a gcForest."""

import math
from functools import cache
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.pulses import HOP_S, Layout
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.scorers.cascade.features import NAMES, Settings, SixFeatures
from streamdet.timing import StageTimer

_NO_EVIDENCE = -1e4


class Scorer:
    """The log of the forest's odds, averaged over the usable polarizations.

    Averaging odds, not their logs, keeps a target that shows in one polarization only.
    A bundle holds one forest for each window it was trained on, and the nearest one serves.
    """

    habits, least_hops = Habits(), WINDOW_HOPS

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        try:
            settings = Settings(**bundle.features["map"])
            windows = bundle.features["observation_s"]
            self._windows = {name: math.log(seconds) for name, seconds in windows.items()}
            self._session = cache(bundle.session)
            self._session(self._nearest(observation_s))
        except (KeyError, TypeError, ValueError) as error:
            raise StreamdetError(f"the features of {bundle.name} are damaged: {error!r}") from None
        self._observation_s = observation_s
        self._features = SixFeatures(layout, observation_s, settings)
        self.history_pulses = self._features.history_pulses
        self.span_hops = self._features.span_hops
        self.halo_cells, self.dropped = 0, np.zeros(layout.cells, bool)
        self._inputs = np.zeros((layout.cells, len(layout.pols), len(NAMES)), np.float32)

    def _nearest(self, observation_s: float) -> str:
        return min(self._windows, key=lambda n: abs(self._windows[n] - math.log(observation_s)))

    def _seconds(self, front: FrontEnd) -> float:
        return min(max(front.dwell_hops, self.least_hops) * HOP_S, self._observation_s)

    def recall(self, memory: dict[str, Any]) -> None:
        """Its features are held against the reference cells' at the same moment."""

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        self._features.advance(front)
        self._inputs = self._features.inputs(front, self._seconds(front))

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        log_odds = np.full(usable.shape, _NO_EVIDENCE, np.float32)
        session = self._session(self._nearest(self._seconds(front)))

        def run(cells: slice) -> None:
            rows = self._inputs[cells][usable[cells]]
            if len(rows):
                log_odds[cells][usable[cells]] = session.run(None, {"features": rows})[0]

        front.tiles.each(run)
        count = np.maximum(usable.sum(axis=1, dtype=np.float32), 1)
        return np.logaddexp.reduce(log_odds, axis=1) - np.log(count)
