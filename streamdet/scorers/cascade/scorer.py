"""The deep-forest paper's detector: six features into a gcForest."""

import math

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.scorers.cascade.features import NAMES, Settings, SixFeatures, model_inputs
from streamdet.timing import StageTimer

_NO_EVIDENCE = -1e4


class Scorer:
    """The log of the forest's odds, averaged over the usable polarizations.

    Averaging odds, not their logs, keeps a target that shows in one polarization only.
    A bundle holds one forest for each window it was trained on, and the nearest one serves.
    """

    habits = Habits()

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        try:
            settings = Settings(**bundle.features["map"])
            windows = bundle.features["observation_s"]
            name = min(windows, key=lambda name: abs(math.log(windows[name] / observation_s)))
        except (KeyError, TypeError, ValueError) as error:
            raise StreamdetError(f"the features of {bundle.name} are damaged: {error!r}") from None
        self._session, self._observation_s = bundle.session(name), observation_s
        self._features = SixFeatures(layout, observation_s, settings)
        self.history_pulses = self._features.history_pulses
        self.span_hops = self._features.span_hops
        self.halo_cells, self.dropped = 0, np.zeros(layout.cells, bool)
        self._inputs = np.zeros((layout.cells, len(layout.pols), len(NAMES)), np.float32)

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        self._features.advance(front)
        self._inputs = model_inputs(self._features.values(front), self._observation_s)

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        log_odds = np.full(usable.shape, _NO_EVIDENCE, np.float32)

        def run(cells: slice) -> None:
            rows = self._inputs[cells][usable[cells]]
            if len(rows):
                log_odds[cells][usable[cells]] = self._session.run(None, {"features": rows})[0]

        front.tiles.each(run)
        count = np.maximum(usable.sum(axis=1, dtype=np.float32), 1)
        return np.logaddexp.reduce(log_odds, axis=1) - np.log(count)
