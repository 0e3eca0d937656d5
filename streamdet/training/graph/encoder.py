"""MFEn: the convolutional autoencoder that turns any of the maps into 256 hidden features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from streamdet.scorers.graph.map_shape import COLUMNS, HOP_COLUMNS, LEVELS_PER_NEPER, ROWS
from streamdet.training.device import tensor
from streamdet.training.graph.fitting import descend, in_batches
from streamdet.training.sizes import Descent

KERNELS = (64, 128)
FEATURES = 256
ROW_POOL = 4
POOLED_ROWS = ROWS // ROW_POOL
POOLED_HOPS = (COLUMNS - 2) // HOP_COLUMNS
SUMMARY_HOPS = POOLED_HOPS - 2

STEPS, BATCH, RATE = 1500, 32, 2e-3


def brightness(images: Tensor) -> Tensor:
    """uint8 levels as the networks see them. The scale is fixed: no image sets its own."""
    return images.float() * (0.5 / LEVELS_PER_NEPER) - 0.5


class Encoder(nn.Module):
    """Two 3 x 3 convolutions, two max poolings and a dense layer.

    An output column depends on its own input column and the two before it, and the padding in
    time is the image's own oldest columns, never zeros. The first pooling is a hop wide. So an
    activation is the same in every image that holds it, and a stream computes it once.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, KERNELS[0], 3, padding=(0, 1))
        self.second = nn.Conv2d(KERNELS[0], KERNELS[1], 3, padding=(0, 1))
        self.dense = nn.Linear(KERNELS[1] * SUMMARY_HOPS, FEATURES)

    def pooled(self, columns: Tensor) -> Tensor:
        """uint8 [image, 2 + 6 hops, 32] -> [image, 64, hops, 8]."""
        response = self.first(brightness(columns)[:, None])
        return F.max_pool2d(response, (HOP_COLUMNS, ROW_POOL)).relu()

    def summary(self, pooled: Tensor) -> Tensor:
        """[image, 64, 2 + hops, 8] -> [image, 128, hops, 1]: the maximum over Doppler.

        No ReLU follows, as half of the kernels then die in training.
        """
        return F.max_pool2d(self.second(pooled), (1, POOLED_ROWS))

    def forward(self, images: Tensor) -> Tensor:
        """uint8 [image, column, row] -> [image, 256]."""
        return self.dense(self.summary(self.pooled(images)).flatten(1))


class Autoencoder(nn.Module):
    """The encoder and its mirror image.

    The decoder is told where each maximum was, so the features spend nothing on where a shape
    lies in Doppler and everything on what it looks like.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.dense = nn.Linear(FEATURES, KERNELS[1] * SUMMARY_HOPS)
        self.second = nn.ConvTranspose2d(KERNELS[1], KERNELS[0], 3, padding=(0, 1))
        self.first = nn.ConvTranspose2d(KERNELS[0], 1, 3, padding=(0, 1))
        nn.init.normal_(self.first.weight, std=0.02)  # the default takes it for a layer of 9 inputs

    def forward(self, images: Tensor) -> Tensor:
        """uint8 [image, column, row] -> its brightness, rebuilt from the hidden features."""
        encoder, pools = self.encoder, ((HOP_COLUMNS, ROW_POOL), (1, POOLED_ROWS))
        response = encoder.first(brightness(images)[:, None])
        pooled, fine = F.max_pool2d(response, pools[0], return_indices=True)
        summary, coarse = F.max_pool2d(encoder.second(pooled.relu()), pools[1], return_indices=True)
        hidden = encoder.dense(summary.flatten(1))
        rebuilt = F.max_unpool2d(self.dense(hidden).view(summary.shape), coarse, pools[1])
        rebuilt = F.max_unpool2d(self.second(rebuilt).relu(), fine, pools[0])
        return self.first(rebuilt)[:, 0]


def fit_encoder(images: np.ndarray, rng: np.random.Generator, descent: Descent) -> Encoder:
    """Fit the autoencoder to uint8 [image, column, row], without labels, and keep its encoder."""
    # Most images are plain noise, which would teach it nothing about lines and bursts.
    interest = images.max(axis=2).mean(axis=1) ** 2 + 1e-6
    chances = np.cumsum(interest) / interest.sum()

    def draw(count: int) -> np.ndarray:
        return images[np.searchsorted(chances[:-1], rng.random(count))]

    network = Autoencoder().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(size: int) -> Tensor:
        batch = tensor(draw(size))
        return F.mse_loss(network(batch), brightness(batch))

    descend(network, loss, (STEPS, BATCH, RATE), descent, "Fitting MFEn", torch.optim.SGD)
    standardise(network.encoder, draw(min(len(images), 8192)))
    return network.encoder


def encode(encoder: Encoder, images: np.ndarray) -> np.ndarray:
    """uint8 [..., column, row] -> float16 [..., 256]."""
    flat = images.reshape(-1, COLUMNS, ROWS)
    features = in_batches(lambda batch: encoder(batch).half(), flat, size=32)
    return features.reshape(*images.shape[:-2], FEATURES)


@torch.no_grad()
def standardise(encoder: Encoder, images: np.ndarray) -> None:
    """Rotate and scale the dense layer so that these images' features are nearly white.

    An autoencoder's features are close to collinear, which gradient descent on GFDn cannot undo.
    """
    features = in_batches(encoder, images, size=32).astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(features.T))
    whiten = tensor((axes / np.sqrt(variances + variances.mean() * 1e-2 + 1e-12)).T).float()
    encoder.dense.bias.copy_(whiten @ (encoder.dense.bias - tensor(features.mean(axis=0)).float()))
    encoder.dense.weight.copy_(whiten @ encoder.dense.weight)
