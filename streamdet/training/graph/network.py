"""MFEn-GFDn as a whole: fitted to cached maps, and scoring them."""

from dataclasses import dataclass

import numpy as np

from streamdet.scorers.graph.map_shape import COLUMNS, ROWS
from streamdet.training.graph.encoder import FEATURES, Encoder, encode, fit_encoder
from streamdet.training.graph.fitting import Batches, in_batches, seeded
from streamdet.training.graph.fusion import Fusion, fit_fusion
from streamdet.training.sizes import Descent


@dataclass(frozen=True)
class GraphNetwork:
    encoder: Encoder
    fusion: Fusion

    def score(self, images: np.ndarray, live: np.ndarray) -> np.ndarray:
        """uint8 [window, pol, map, column, row] and bool [window, pol] -> log-odds [window]."""
        features = np.zeros((*images.shape[:3], FEATURES), np.float16)
        features[live] = encode(self.encoder, images[live])
        return in_batches(self.fusion, features, live, size=256)


def fit_graph(
    images: np.ndarray, live: np.ndarray, labels: np.ndarray, *, seed: int, descent: Descent
) -> GraphNetwork:
    """Fit both networks to windows as `GraphMaps.images` gives them.

    images: uint8 [window, pol, map, column, row].  live: bool [window, pol].
    labels: [window], 1 target, 0 clutter, -1 neither.
    """
    return fit_channels(images[live], live, labels, seed=seed, descent=descent)


def fit_channels(
    channels: np.ndarray, live: np.ndarray, labels: np.ndarray, *, seed: int, descent: Descent
) -> GraphNetwork:
    """As `fit_graph`, given only `images[live]`: dead polarizations then take no memory."""
    slots = np.maximum(np.cumsum(live).reshape(live.shape) - 1, 0)
    with seeded(seed) as rng:
        batches = Batches(live, labels, rng)
        encoder = fit_encoder(channels.reshape(-1, COLUMNS, ROWS), rng, descent)
        return GraphNetwork(encoder, fit_fusion(encode(encoder, channels), slots, batches, descent))
