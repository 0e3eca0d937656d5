"""The seeded gradient descent that every network here is fitted by."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from streamdet.errors import StreamdetError

WEIGHT_DECAY = 0.05
MIN_STEPS = 10


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seed PyTorch's initial weights and dropout, and leave the caller's generator as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def device() -> torch.device:
    """A GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(device())


def descend(
    network: nn.Module, batch_loss: Callable[[], Tensor], steps: float, rate: float, title: str
) -> None:
    """Minimise the loss of fresh batches by Adam, with the rate warmed up and then annealed."""
    steps = max(round(steps), MIN_STEPS)
    network.to(device()).train()
    adam = torch.optim.AdamW(network.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, rate, total_steps=steps, pct_start=0.15)
    console = Console(stderr=True)
    quiet = not console.is_terminal
    for _ in track(range(steps), title, console=console, transient=True, disable=quiet):
        adam.zero_grad()
        batch_loss().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.step()
        schedule.step()
    network.eval()


@torch.no_grad()
def in_batches(function: Callable[..., Tensor], *arrays: np.ndarray, size: int) -> np.ndarray:
    """Apply a network to the arrays' rows, a few at a time so that its work stays in cache."""
    starts = range(0, max(len(arrays[0]), 1), size)
    parts = (function(*(tensor(array[at : at + size]) for array in arrays)) for at in starts)
    return np.concatenate([part.cpu().numpy() for part in parts])


class Batches:
    """Draws labelled windows: a fixed share of targets, and polarizations dropped at random."""

    TARGET_SHARE = 1 / 3

    def __init__(self, live: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        """live: bool [window, pol].  labels: [window], 1 target, 0 clutter, -1 neither."""
        self._live, self._labels, self._rng = live, labels, rng
        self._classes = [np.flatnonzero((labels == c) & live.any(axis=1)) for c in (0, 1)]
        for members, name in zip(self._classes, ("clutter", "target"), strict=True):
            if not len(members):
                raise StreamdetError(f"there is no {name} window to train on")

    def draw(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return windows [size], the polarizations each keeps [size, pol], and labels [size]."""
        targets = round(size * self.TARGET_SHARE)
        clutter, target = self._classes
        rng = self._rng
        windows = np.r_[rng.choice(clutter, size - targets), rng.choice(target, targets)]
        live = self._live[windows]
        ranks = np.where(live, rng.random(live.shape), 2).argsort(axis=1).argsort(axis=1)
        kept = ranks < rng.integers(1, live.sum(axis=1) + 1)[:, None]
        return windows, kept, self._labels[windows].astype(np.int64)
