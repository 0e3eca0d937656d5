"""Fits the network, then the cascade on its outputs, and exports both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from streamdet.detection.bundle import Bundle, onnx_session
from streamdet.detection.default import CASCADE, FEATURES, NETWORK
from streamdet.errors import StreamdetError
from streamdet.features.whitened import PLANES
from streamdet.training.cascade import GcForest, Sizes, export
from streamdet.training.default.batches import Batch, Batches
from streamdet.training.default.network import Network
from streamdet.training.default.windows import cut_windows
from streamdet.training.scenes import Scene
from streamdet.training.tracing import to_onnx
from streamdet.training.work import Map, run_all

STEPS, BATCH_CHANNELS, ECHOES, CASCADE_BATCHES = 20_000, 256, 8000, 250
CLUTTER_WEIGHT = 10.0  # moves the network's attention to the low false-alarm rates
RATE = 4e-3
PARITY_BATCHES = 12
CASCADE_SIZES = Sizes(trees=30, panes=(), preset_layers=2, max_layers=2)


class Source:
    """Batches from every PRF and carrier, each as often as it has windows."""

    def __init__(self, scenes: Sequence[Scene], seed: int, effort: float, map: Map) -> None:
        self._rng = np.random.default_rng(seed)
        groups = [part for part in cut_windows(scenes, seed, map) if not part.target.all()]
        if not groups:
            raise StreamdetError("the data hold no whole window of live clutter to train on")
        sizes = np.array([len(group.target) for group in groups])
        self._shares = sizes / sizes.sum()
        echoes = np.ceil(ECHOES * self._shares * min(1, 5 * effort)).astype(int)
        self._groups = [Batches(*pair, self._rng) for pair in zip(groups, echoes, strict=True)]

    def draw(self) -> tuple[Batches, Batch]:
        group = self._groups[self._rng.choice(len(self._groups), p=self._shares)]
        return group, group.draw(BATCH_CHANNELS)


def fit(
    scenes: Sequence[Scene], *, observation_s: float, seed: int, effort: float = 1.0, map: Map = map
) -> Bundle:
    """An uncalibrated bundle. It serves every observation, so `observation_s` changes nothing."""
    source = Source(scenes, seed, effort, map)
    network = fit_network(source, max(10, round(STEPS * effort)), seed)
    return to_bundle(network, source, max(12, round(CASCADE_BATCHES * min(1, 5 * effort))), seed)


def fit_network(source: Source, steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network().to(device)
    matrices = [p for p in network.encoder.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, weight_decay=0.0, fused=True),
    ]

    def step(at: int) -> None:
        group, batch = source.draw()
        log_odds = _run(network, batch)[:, 0]
        target = torch.from_numpy(batch.target).float().to(device)
        weight = torch.from_numpy(np.where(batch.target, 1, CLUTTER_WEIGHT) * batch.weight)
        # The offset makes the output a log-likelihood ratio, whatever the weight of clutter.
        odds = log_odds - np.log(CLUTTER_WEIGHT)
        loss = functional.binary_cross_entropy_with_logits(odds, target, weight.float().to(device))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min((at + 1) / 50, 1 - at / steps)
            optimiser.step()
        group.learn(batch, odds.detach().sigmoid().cpu().numpy())

    run_all(step, range(steps), "Fitting the network")
    return network.cpu().eval()


@torch.no_grad()
def to_bundle(network: Network, source: Source, batches: int, seed: int) -> Bundle:
    """Fit the cascade on fresh batches, and check both graphs against their native models."""
    example = {"image": torch.zeros(2, 3, PLANES, 74), "live": torch.ones(2, 3, dtype=torch.bool)}
    graph = to_onnx(network, example, ["summary"], free_axes=(0, 1, 3))
    session, rows, targets = onnx_session(graph), [], []
    rng = np.random.default_rng(seed)
    for index in range(batches):
        _, batch = source.draw()
        (summary,) = session.run(None, {"image": batch.image, "live": batch.live})
        # Mined clutter is thinned out again, so that the votes are log-odds like the network's.
        kept = batch.target | (rng.random(len(summary)) * batch.weight.max() < batch.weight)
        rows.append(summary[kept])
        targets.append(batch.target[kept])
        if index < PARITY_BATCHES and not np.allclose(summary, _run(network, batch), 1e-3, 1e-3):
            raise StreamdetError("the exported network does not score as the trained one does")
    folds = np.repeat(np.arange(batches), [len(part) for part in rows])
    x = np.concatenate(rows)
    forest = GcForest.fit(x, np.concatenate(targets), folds, CASCADE_SIZES, seed)
    graphs = {NETWORK: graph, CASCADE: export(forest, x)}
    return Bundle.of(kind="default", features=FEATURES, graphs=graphs)


def _run(network: Network, batch: Batch) -> torch.Tensor:
    device = next(network.parameters()).device
    return network(
        torch.from_numpy(batch.image).to(device), torch.from_numpy(batch.live).to(device)
    )
