from functools import partial

import numpy as np
import pytest
import torch

from streamdet.errors import StreamdetError
from streamdet.training.graph import fit_graph
from streamdet.training.graph.encoder import Autoencoder, Encoder, brightness
from streamdet.training.graph.export import check_parity, export
from streamdet.training.graph.fitting import Batches, descend, seeded
from streamdet.training.graph.fusion import Fusion
from streamdet.training.graph.network import GraphNetwork
from streamdet.training.graph.rivals import fit_rival
from streamdet.training.sizes import Descent


def windows(seed, count=160):
    """Noise, with a line at a random row in the targets. Two polarizations, often one dead."""
    rng = np.random.default_rng(seed)
    images = rng.integers(40, size=(count, 2, 3, 32, 32), dtype="u1")
    labels = rng.integers(2, size=count)
    for window in np.flatnonzero(labels):
        images[window, :, :, :, rng.integers(32)] += 70
    live = np.array([[1, 0], [0, 1], [1, 1]], bool)[rng.integers(3, size=count)]
    images[~live] = 255
    return images, live, labels


def naive_fusion(network, nodes):
    """GAT, SAGPool and the readouts on one graph [node, 256], with no masks."""
    readouts = []
    for attention, pooling, kept in zip(
        network.attentions, network.poolings, (6, 3, 1), strict=True
    ):
        z, a = attention.project(nodes), attention.attend.weight.flatten()
        e = torch.tensor([[a @ torch.cat([mine, other]) for other in z] for mine in z])
        nodes = (z + torch.maximum(e, 0.2 * e).softmax(dim=1) @ z).relu()
        score = pooling.rate(nodes)[:, 0]
        nodes = (nodes * score.tanh()[:, None])[score.argsort(descending=True)[:kept]]
        readouts += [nodes.mean(dim=0), nodes.amax(dim=0)]
    clutter, target = network.head(torch.cat(readouts))
    return target - clutter


@pytest.mark.parametrize("live", [(1, 1, 1, 1), (0, 1, 0, 0), (1, 0, 0, 1), (0, 1, 1, 1)])
@torch.no_grad()
def test_masked_fusion_equals_the_equations_on_the_live_nodes(live):
    with seeded(0):
        network, features = Fusion().eval(), 3 * torch.randn(1, 4, 3, 256)
    mask = torch.tensor([live], dtype=torch.bool)
    expected = naive_fusion(network, features[mask].flatten(0, 1))
    torch.testing.assert_close(network(features, mask)[0], expected, atol=1e-5, rtol=1e-4)


def test_the_autoencoder_learns_to_rebuild_maps_without_labels():
    maps, live, labels = windows(0, 40)
    images = torch.from_numpy(maps[live[:, 0] & (labels == 1), 0, 0][:8])
    with seeded(0):
        network = Autoencoder()

    def loss(_):
        return torch.mean(
            (network(images.to(next(network.parameters()).device)).cpu() - brightness(images)) ** 2
        )

    descend(network, loss, (60, 8, 3e-3), Descent(), "")
    assert loss(8).item() < 0.25 * brightness(images).var()


@pytest.mark.parametrize(
    "fit", [fit_graph, partial(fit_rival, "dccnn"), partial(fit_rival, "lenet")]
)
def test_each_network_learns_from_cached_maps(fit):
    network = fit(*windows(1), seed=0, descent=Descent(effort=0.02))
    images, live, labels = windows(2)
    live[:, 1:] &= live[:, :1] | (fit is fit_graph)  # a rival has only the first
    labels = np.where(live.any(axis=1), labels, -1)
    score = network.score(images, live)
    assert np.mean(score[labels == 1] > np.quantile(score[labels == 0], 0.95)) > 0.9
    assert network.score(images[:0], live[:0]).shape == (0,)


def test_the_papers_optimiser_takes_plain_steps_from_xaviers_weights():
    network, sizes = torch.nn.Linear(200, 100), []

    def loss(size):
        sizes.append(size)
        return network.bias.sum()

    descend(network, loss, (1, 1, 1), Descent(32, 0.01, 7, "xavier", "paper"), "", torch.optim.SGD)
    assert sizes == [32] * 7
    np.testing.assert_allclose(network.bias.detach().cpu(), -0.07, rtol=1e-5)
    assert network.weight.std().item() == pytest.approx((2 / 300) ** 0.5, rel=0.03)


def test_parity_passes_a_true_export_and_refuses_another_networks():
    with seeded(0) as rng:
        one, other = (GraphNetwork(Encoder().eval(), Fusion().eval()) for _ in range(2))
    bundle, channels = export(one, {}), windows(3)[0][:, 0]
    check_parity(one, bundle, channels, rng)
    with pytest.raises(StreamdetError, match="does not score"):
        check_parity(GraphNetwork(other.encoder, one.fusion), bundle, channels, rng)


def test_batches_keep_some_live_polarization_and_skip_unlabelled_windows():
    rng = np.random.default_rng(0)
    live, labels = rng.random((300, 4)) < 0.6, rng.integers(-1, 2, 300)
    drawn, kept, truth = Batches(live, labels, rng).draw(900)
    assert (kept <= live[drawn]).all()
    assert set(kept.sum(axis=1)) == {1, 2, 3, 4}
    assert np.bincount(truth).tolist() == [600, 300]
    with pytest.raises(StreamdetError, match="no target window"):
        Batches(live, np.zeros(300, int), rng)
