"""The graph paper's MFEn-GFDn, as a stream: each hop encodes only the maps' new columns."""

from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.scorers.graph.map_shape import HOP_COLUMNS, MAPS, ROWS, WINDOW_S
from streamdet.scorers.graph.maps import SETTINGS, GraphMaps
from streamdet.timing import StageTimer

ENCODER, FUSION = "mfen.onnx", "gfdn.onnx"
STEP_COLUMNS = HOP_COLUMNS + 2  # the first convolution looks two columns back


def windows_in(observation_s: float) -> int:
    """How many successive windows fit in an observation."""
    windows = whole_hops(observation_s) - GraphMaps.span_hops + 1
    if windows < 1:
        raise StreamdetError(
            f"the graph model needs an observation of {WINDOW_S} s or more, not {observation_s:g}"
        )
    return windows


class StreamingEncoder:
    """MFEn for a fixed batch of images. It keeps both convolutions' last two pooled columns."""

    def __init__(self, bundle: Bundle, images: int) -> None:
        self._session = bundle.session(ENCODER)
        self._past = {
            each.name: np.zeros((images, *each.shape[1:]), np.float32)
            for each in self._session.get_inputs()[1:]
        }

    def step(self, columns: np.ndarray) -> np.ndarray:
        """The newest columns, uint8 [image, 8, row] -> hidden features [image, 256]."""
        past = self._past
        features, pooled, summary = self._session.run(None, {"columns": columns, **past})
        past["pooled_2"], past["pooled_1"] = past["pooled_1"], pooled
        past["summary_2"], past["summary_1"] = past["summary_1"], summary
        return features


class Scorer:
    """GFDn's log-odds, averaged over the 0.512 s windows that fit in the observation."""

    habits, least_hops = Habits(), GraphMaps.span_hops

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        if bundle.features != SETTINGS:
            raise StreamdetError(f"{bundle.name} was trained on other maps: train it again")
        windows = windows_in(observation_s)
        self._bundle, self._fusion = bundle, bundle.session(FUSION)
        self._maps = GraphMaps(layout)
        self.history_pulses = self._maps.history_pulses
        self.span_hops = self._maps.span_hops + windows - 1
        self.halo_cells, self.dropped = 0, np.zeros(layout.cells, bool)
        self._encoders: dict[tuple[int, int], StreamingEncoder] = {}
        node_shape = self._fusion.get_inputs()[0].shape[1:]
        self._nodes = np.zeros((layout.cells, *node_shape), np.float32)
        self._odds = np.zeros((windows, layout.cells), np.float32)
        self._hops = 0

    def recall(self, memory: dict[str, Any]) -> None:
        """It learns nothing of its own."""

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        self._maps.advance(front)
        self._hops += 1
        front.tiles.each(lambda cells: self._score_window(front.run_hops[cells], cells))

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        odds = self._odds
        if front.dwell_hops < self.span_hops:
            odds = odds[
                (self._hops - np.arange(front.dwell_hops - self.least_hops + 1)) % len(odds)
            ]
        return odds.mean(axis=0, dtype=np.float64).astype(np.float32)

    def _score_window(self, run_hops: np.ndarray, cells: slice) -> None:
        nodes = self._nodes[cells]
        for pol in np.flatnonzero(run_hops.any(axis=0)).tolist():
            # A batch of one polarization keeps the first convolution's output in cache.
            columns = self._maps.images()[cells, pol, :, -STEP_COLUMNS:]
            columns = np.ascontiguousarray(columns).reshape(-1, STEP_COLUMNS, ROWS)
            if (cells.start, pol) not in self._encoders:
                self._encoders[cells.start, pol] = StreamingEncoder(self._bundle, len(columns))
            features = self._encoders[cells.start, pol].step(columns)
            nodes[:, pol] = features.reshape(len(nodes), len(MAPS), -1)
        live = np.zeros(nodes.shape[:2], bool)
        live[:, : run_hops.shape[1]] = run_hops >= self._maps.span_hops
        (odds,) = self._fusion.run(None, {"features": nodes, "live": live})
        self._odds[self._hops % len(self._odds), cells] = odds
