"""DCCNN, the graph paper's rival: a supervised CNN for each map, concatenated into one MLP."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from streamdet.scorers.graph.map_shape import COLUMNS, MAPS, ROWS
from streamdet.training.graph.encoder import brightness
from streamdet.training.graph.fitting import Batches, descend, in_batches, seeded, tensor

KERNELS = (16, 32)
FEATURES, HEAD = 64, 64
STEPS, BATCH, RATE = 2000, 48, 2e-3


def _channel() -> nn.Module:
    """LeNet's shape: [image, 1, 32, 32] -> [image, 64]."""
    return nn.Sequential(
        nn.Conv2d(1, KERNELS[0], 3, padding=1),
        nn.MaxPool2d(4),
        nn.ReLU(),
        nn.Conv2d(*KERNELS, 3, padding=1),
        nn.MaxPool2d(4),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(KERNELS[1] * (COLUMNS // 16) * (ROWS // 16), FEATURES),
        nn.ReLU(),
    )


class Dccnn(nn.Module):
    """Each polarization's each map has its own weights, and a fixed place in the MLP's input."""

    def __init__(self, pols: int) -> None:
        super().__init__()
        self.channels = nn.ModuleList(_channel() for _ in range(pols * len(MAPS)))
        self.head = nn.Sequential(
            nn.Linear(len(self.channels) * FEATURES, HEAD), nn.ReLU(), nn.Linear(HEAD, 2)
        )

    def forward(self, images: Tensor, live: Tensor) -> Tensor:
        features = torch.zeros(len(images), len(self.channels), FEATURES, device=images.device)
        for index, channel in enumerate(self.channels):
            pol, kind = divmod(index, len(MAPS))
            windows = live[:, pol]
            if windows.any():
                features[windows, index] = channel(brightness(images[windows, pol, kind, None]))
        logits = self.head(features.flatten(1))
        return logits[:, 1] - logits[:, 0]

    def score(self, images: np.ndarray, live: np.ndarray) -> np.ndarray:
        """uint8 [window, pol, map, column, row] and bool [window, pol] -> log-odds [window]."""
        return in_batches(self, images, live, size=128)


def fit_dccnn(
    images: np.ndarray, live: np.ndarray, labels: np.ndarray, *, seed: int, effort: float = 1.0
) -> Dccnn:
    """Fit it to what `fit_graph` takes. Scoring needs the same polarizations in the same order."""
    with seeded(seed) as rng:
        batches = Batches(live, labels, rng)
        network = Dccnn(live.shape[1])
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

        def loss() -> Tensor:
            windows, kept, truth = batches.draw(BATCH)
            odds = network(tensor(images[windows]), tensor(kept))
            return F.binary_cross_entropy_with_logits(odds, tensor(truth).float())

        descend(network, loss, STEPS * effort, RATE, "Fitting DCCNN")
    return network
