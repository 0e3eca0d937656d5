"""Fits the two networks and the cascade, and exports them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import Bundle, onnx_session
from streamdet.scorers.default.images import PLANES
from streamdet.scorers.default.scorer import CASCADE, FEATURES, NETWORK, SMALL_NETWORK
from streamdet.training.cascade import GcForest, Sizes, export
from streamdet.training.default.batches import Batch, Batches
from streamdet.training.default.network import Network
from streamdet.training.default.windows import cut_windows
from streamdet.training.scenes import Scene
from streamdet.training.tracing import to_onnx
from streamdet.training.work import Map, run_all

STEPS, BATCH_CHANNELS, ECHOES, CASCADE_BATCHES = 20_000, 256, 8000, 250
WIDTHS = 40, 48
# Long training learns the few measured seas too well. A narrow network that stops early keeps the
# simpler rule, and the two together miss less on a new sea than either does.
SMALL_WIDTHS, SMALL_EFFORT, SMALL_SCENE_STEP = (24, 32), 0.1, 3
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
    graphs = {NETWORK: fit_graph(source, WIDTHS, effort, seed)}
    graphs[CASCADE] = fit_cascade(graphs[NETWORK], source, effort, seed)
    del source  # before the next one takes its memory
    some = scenes[::SMALL_SCENE_STEP] if len(scenes) > 100 else scenes
    source = Source(some, seed + 1, effort * SMALL_EFFORT, map)
    graphs[SMALL_NETWORK] = fit_graph(source, SMALL_WIDTHS, effort * SMALL_EFFORT, seed + 1)
    return Bundle.of(kind="default", features=FEATURES, graphs=graphs)


def fit_graph(source: Source, widths: tuple[int, int], effort: float, seed: int) -> bytes:
    """A trained network as ONNX. Fails unless that scores as PyTorch does."""
    network = fit_network(source, widths, max(10, round(STEPS * effort)), seed)
    example = {"image": torch.zeros(2, 3, PLANES, 74), "live": torch.ones(2, 3, dtype=torch.bool)}
    graph = to_onnx(network, example, ["summary"], free_axes=(0, 1, 3))
    session = onnx_session(graph)
    for _, batch in (source.draw() for _ in range(PARITY_BATCHES)):
        (served,) = session.run(None, {"image": batch.image, "live": batch.live})
        if not np.allclose(served, _run(network, batch).detach(), 1e-3, 1e-3):
            raise StreamdetError("the exported network does not score as the trained one does")
    return graph


def fit_network(source: Source, widths: tuple[int, int], steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network(*widths).to(device)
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


def fit_cascade(network: bytes, source: Source, effort: float, seed: int) -> bytes:
    """A small deep forest on the exported network's outputs for fresh batches, as ONNX."""
    session, rng, rows, targets = onnx_session(network), np.random.default_rng(seed), [], []
    for _ in range(max(12, round(CASCADE_BATCHES * min(1, 5 * effort)))):
        _, batch = source.draw()
        (summary,) = session.run(None, {"image": batch.image, "live": batch.live})
        # Mined clutter is thinned out again, so that the votes are log-odds like the network's.
        kept = batch.target | (rng.random(len(summary)) * batch.weight.max() < batch.weight)
        rows.append(summary[kept])
        targets.append(batch.target[kept])
    folds = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
    x = np.concatenate(rows)
    return export(GcForest.fit(x, np.concatenate(targets), folds, CASCADE_SIZES, seed), x)


def _run(network: Network, batch: Batch) -> torch.Tensor:
    device = next(network.parameters()).device
    return network(
        torch.from_numpy(batch.image).to(device), torch.from_numpy(batch.live).to(device)
    )
