"""The seeded gradient descent that every network here is fitted by."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from streamdet.errors import StreamdetError
from streamdet.training.device import device, tensor
from streamdet.training.sizes import FEWEST_STEPS, Descent
from streamdet.training.work import run_all

WEIGHT_DECAY = 0.05


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seed PyTorch's initial weights and dropout, and leave the caller's generator as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def descend(
    network: nn.Module,
    batch_loss: Callable[[int], Tensor],
    own: tuple[int, int, float],
    descent: Descent,
    title: str,
    paper_optimiser: type[torch.optim.Adam | torch.optim.SGD] = torch.optim.Adam,
) -> None:
    """Minimise the loss of fresh batches. `own` is the network's tuned epochs, batch and rate.

    Tuned, that is AdamW with clipping, and a rate that is warmed up and then annealed.
    """
    steps, batch, rate = descent.steps(own[0]), descent.batch or own[1], descent.rate or own[2]
    network.to(device()).train()
    for name, weights in network.named_parameters() if descent.init == "xavier" else ():
        (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(weights)
    optimiser: torch.optim.Optimizer = paper_optimiser(network.parameters(), rate)
    schedule = None
    if descent.optimiser == "tuned":
        optimiser = torch.optim.AdamW(
            network.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rate, max(steps, FEWEST_STEPS), pct_start=0.15
        )

    def step(_: int) -> None:
        optimiser.zero_grad()
        (loss := batch_loss(batch)).backward()
        if not loss.isfinite():
            raise StreamdetError(f"{title} diverged at a rate of {rate:g}: lower --rate")
        if schedule is not None:
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        if schedule is not None:
            schedule.step()

    run_all(step, range(steps), title)
    network.eval()


@torch.no_grad()
def in_batches(function: Callable[..., Tensor], *arrays: np.ndarray, size: int) -> np.ndarray:
    """Apply a network to the arrays' rows, a few at a time so that its work stays in cache."""
    starts = range(0, max(len(arrays[0]), 1), size)
    parts = (function(*(tensor(array[at : at + size]) for array in arrays)) for at in starts)
    return np.concatenate([part.cpu().numpy() for part in parts])


class Batches:
    """Draws labelled windows: a fixed share of targets, and polarizations dropped at random."""

    def __init__(
        self, live: np.ndarray, labels: np.ndarray, rng: np.random.Generator, share: float = 1 / 3
    ) -> None:
        """live: bool [window, pol].  labels: [window], 1 target, 0 clutter, -1 neither."""
        self._live, self._labels, self._rng, self._share = live, labels, rng, share
        self._classes = [np.flatnonzero((labels == c) & live.any(axis=1)) for c in (0, 1)]
        for members, name in zip(self._classes, ("clutter", "target"), strict=True):
            if not len(members):
                raise StreamdetError(f"there is no {name} window to train on")

    def draw(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return windows [size], the polarizations each keeps [size, pol], and labels [size]."""
        targets = round(size * self._share)
        clutter, target = self._classes
        rng = self._rng
        windows = np.r_[rng.choice(clutter, size - targets), rng.choice(target, targets)]
        live = self._live[windows]
        ranks = np.where(live, rng.random(live.shape), 2).argsort(axis=1).argsort(axis=1)
        kept = ranks < rng.integers(1, live.sum(axis=1) + 1)[:, None]
        return windows, kept, self._labels[windows].astype(np.int64)
