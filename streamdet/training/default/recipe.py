"""Fits the screen and the network, and exports them."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
import torch
from torch.nn import functional

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.scorers.bundle import Bundle, onnx_session
from streamdet.scorers.default.images import PLANES
from streamdet.scorers.default.scorer import IMAGES, NETWORK
from streamdet.scorers.default.screen import speed_priors
from streamdet.training.default.batches import Batch, Source
from streamdet.training.default.network import Network
from streamdet.training.default.screen import Screen
from streamdet.training.device import device, tensor
from streamdet.training.scenes import Scene
from streamdet.training.tracing import to_onnx
from streamdet.training.work import Map, run_all

STEPS, WIDTHS, RATE = 22_000, (32, 40), 4e-3
SCREEN_STEPS, SCREEN_UNITS, SCREEN_RATE = 1500, 8, 2e-2
# These move each stage's attention to the false-alarm rates at which it works.
CLUTTER_WEIGHT, SCREEN_CLUTTER_WEIGHT = 10.0, 3.0
PARITY_BATCHES = 12


def fit(
    scenes: Sequence[Scene], *, observation_s: float, seed: int, effort: float = 1.0, map: Map = map
) -> Bundle:
    """An uncalibrated bundle. It serves every observation, so `observation_s` changes nothing."""
    source = Source(scenes, seed, effort, map)
    torch.manual_seed(seed)
    screen, network = Screen(SCREEN_UNITS), Network(*WIDTHS)
    fit_screen(screen, source, max(10, round(SCREEN_STEPS * min(1, 5 * effort))), SCREEN_RATE)
    fit_network(network, source, max(10, round(STEPS * effort)), RATE)
    return exported(screen, network, source)


def fit_screen(screen: Screen, source: Source, steps: int, rate: float) -> None:
    def log_odds(batch: Batch, layout: Layout) -> torch.Tensor:
        return screen(*_tensors(batch.image, batch.reference, batch.live, speed_priors(layout)))

    optimiser = torch.optim.Adam(screen.to(device()).parameters(), rate, (0.9, 0.98))
    _descend("screen", log_odds, [optimiser], SCREEN_CLUTTER_WEIGHT, source, steps)


def fit_network(network: Network, source: Source, steps: int, rate: float) -> None:
    def log_odds(batch: Batch, _: Layout) -> torch.Tensor:
        return network(*_tensors(batch.image, batch.live))[:, 0]

    matrices = [p for p in network.to(device()).encoder.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0.0, fused=True),
    ]
    _descend("network", log_odds, optimisers, CLUTTER_WEIGHT, source, steps)


def exported(screen: Screen, network: Network, source: Source) -> Bundle:
    """Fails unless the ONNX graph scores as PyTorch does."""
    example = {"image": torch.zeros(2, 3, PLANES, 74), "live": torch.ones(2, 3, dtype=torch.bool)}
    graph = to_onnx(network, example, ["log_odds"], free_axes=(0, 1, 3), fold=False)
    session = onnx_session(graph)
    for _, batch in (source.draw() for _ in range(PARITY_BATCHES)):
        (served,) = session.run(None, {"image": batch.image, "live": batch.live})
        trained = network(*_tensors(batch.image, batch.live)).detach().cpu()
        if not np.allclose(served, trained, 1e-3, 1e-3):
            raise StreamdetError("the exported network does not score as the trained one does")
    features = {"images": IMAGES, "screen": screen.weights()}
    return Bundle.of(kind="default", features=features, graphs={NETWORK: graph})


def imported(bundle: Bundle) -> tuple[Screen, Network]:
    """What `exported` was given."""
    stored = onnx.load_from_string(bundle.graphs[NETWORK]).graph.initializer
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    network = Network(len(weights["encoder.0.bias"]), len(weights["encoder.4.bias"]))
    network.load_state_dict(weights)
    return Screen.of(bundle.features["screen"]), network


def _descend(
    name: str,
    log_odds: Callable[[Batch, Layout], torch.Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    clutter_weight: float,
    source: Source,
    steps: int,
) -> None:
    parameters = [p for each in optimisers for p in each.param_groups[0]["params"]]

    def step(at: int) -> None:
        group, batch = source.draw()
        weight = np.where(batch.target, 1, clutter_weight) * batch.weight
        # The offset makes the output a log-likelihood ratio, whatever the weight of clutter.
        odds = log_odds(batch, group.windows.layout) - np.log(clutter_weight)
        truth = _tensors(batch.target.astype("f4"), weight.astype("f4"))
        functional.binary_cross_entropy_with_logits(odds, truth[0], truth[1]).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        for optimiser in optimisers:
            share = min((at + 1) / 50, 1 - at / steps)
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        group.learn(batch, odds.detach().sigmoid().cpu().numpy())

    run_all(step, range(steps), f"Fitting the {name}")


def _tensors(*arrays: np.ndarray) -> list[torch.Tensor]:
    return [tensor(array) for array in arrays]
