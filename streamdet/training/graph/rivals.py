"""The graph paper's other networks: DCCNN, and LeNet.

Both take uint8 [window, 1, 2, 32, 32]: one polarization's STFT map, and its amplitudes in a row.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from streamdet.training.device import tensor
from streamdet.training.graph.encoder import brightness
from streamdet.training.graph.fitting import Batches, descend, in_batches, seeded
from streamdet.training.sizes import Descent

STFT, AMPLITUDE = range(2)
STEPS, BATCH, RATE = 2000, 48, 2e-3


def _lenet() -> nn.Module:
    """LeNet-5 up to its 84 features, with ReLU and max pooling."""
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
    )


def _along_time() -> nn.Module:
    """The same in one dimension, for 1,024 amplitudes."""
    return nn.Sequential(
        *(nn.Conv1d(1, 6, 8, 4, 2), nn.ReLU(), nn.MaxPool1d(4)),
        *(nn.Conv1d(6, 16, 5, padding=2), nn.ReLU(), nn.MaxPool1d(4)),
        *(nn.Flatten(), nn.Linear(256, 84), nn.ReLU()),
    )


class Rival(nn.Module):
    """LeNet has the map's channel alone. DCCNN joins the two channels' features in an MLP."""

    def __init__(self, dual: bool) -> None:
        super().__init__()
        self.map, self.amplitude = _lenet(), _along_time() if dual else None
        joined = (nn.Linear(2 * 84, 84), nn.ReLU()) if dual else ()
        self.head = nn.Sequential(*joined, nn.Linear(84, 2))

    def forward(self, pairs: Tensor) -> Tensor:
        planes = brightness(pairs[:, 0])
        features = [self.map(planes[:, STFT, None])]
        if self.amplitude is not None:
            features.append(self.amplitude(planes[:, AMPLITUDE, None].flatten(2)))
        logits = self.head(torch.cat(features, dim=1))
        return logits[:, 1] - logits[:, 0]

    def score(self, pairs: np.ndarray, _live: np.ndarray) -> np.ndarray:
        """Log-odds [window]."""
        return in_batches(self, pairs, size=256)


def fit_rival(
    name: str,
    pairs: np.ndarray,
    live: np.ndarray,
    labels: np.ndarray,
    *,
    seed: int,
    descent: Descent,
) -> Rival:
    """`dccnn` or `lenet`, on as many targets as clutter."""
    with seeded(seed) as rng:
        batches, network = Batches(live, labels, rng, share=0.5), Rival(name == "dccnn")

        def loss(size: int) -> Tensor:
            windows, _, truth = batches.draw(size)
            odds = network(tensor(pairs[windows]))
            return F.binary_cross_entropy_with_logits(odds, tensor(truth).float())

        descend(network, loss, (STEPS, BATCH, RATE), descent, f"Fitting {name}")
    return network
