"""GFDn: fuses the maps' hidden features as the nodes of a complete graph, and decides."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from streamdet.training.device import tensor
from streamdet.training.graph.encoder import FEATURES
from streamdet.training.graph.fitting import Batches, descend
from streamdet.training.sizes import Descent

KEPT_NODES = (6, 3, 1)
WIDTH = 64
HEAD = 64
ABSENT = -1e4  # a score that no present node reaches

STEPS, BATCH, RATE = 3000, 192, 3e-3


class Attention(nn.Module):
    """Graph attention (GAT) among the present nodes.

    z_i = W h_i,  alpha_ij = softmax_j LeakyReLU(a . [z_i, z_j]),
    h_i' = ReLU(z_i + sum_j alpha_ij z_j).  Without the first z_i, every node of a complete graph
    comes out nearly the same, and pooling has nothing to choose between.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, WIDTH)
        self.attend = nn.Linear(WIDTH, 2, bias=False)

    def forward(self, nodes: Tensor, present: Tensor) -> Tensor:
        """[graph, node, inputs] and bool [graph, node] -> [graph, node, 64]."""
        projected = self.project(nodes)
        halves = self.attend(projected)
        pairs = F.leaky_relu(halves[:, :, None, 0] + halves[:, None, :, 1], 0.2)
        weights = torch.where(present[:, None], pairs, ABSENT).softmax(dim=2)
        return (projected + weights @ projected).relu()


class Pooling(nn.Module):
    """Self-attention pooling (SAGPool): keep the best nodes, each scaled by tanh(its score)."""

    def __init__(self, kept: int) -> None:
        super().__init__()
        self.kept = kept
        self.rate = nn.Linear(WIDTH, 1)
        nn.init.ones_(self.rate.bias)  # or three gates near zero would starve the last layers

    def forward(self, nodes: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Absent nodes come last, and stay absent."""
        scores = torch.where(present, self.rate(nodes)[:, :, 0], ABSENT)
        best, index = scores.topk(min(self.kept, int(nodes.shape[1])), dim=1)
        chosen = nodes.gather(1, index[:, :, None].expand(-1, -1, WIDTH))
        return chosen * best.tanh()[:, :, None], best > ABSENT


def readout(nodes: Tensor, present: Tensor) -> Tensor:
    """The mean and the maximum over the present nodes: [graph, node, 64] -> [graph, 128]."""
    weight = present[:, :, None].float()
    mean = (nodes * weight).sum(dim=1) / weight.sum(dim=1).clamp(min=1)
    highest = torch.where(present[:, :, None], nodes, ABSENT).amax(dim=1)
    return torch.cat([mean, highest * weight[:, 0]], dim=1)


class Fusion(nn.Module):
    """Three rounds of attention, pooling (12 -> 6 -> 3 -> 1) and readout, then a 64 -> 2 head."""

    def __init__(self) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(n) for n in (FEATURES, WIDTH, WIDTH))
        self.poolings = nn.ModuleList(Pooling(kept) for kept in KEPT_NODES)
        self.head = nn.Sequential(
            nn.Linear(2 * WIDTH * len(KEPT_NODES), HEAD), nn.ReLU(), nn.Linear(HEAD, 2)
        )

    def forward(self, features: Tensor, live: Tensor) -> Tensor:
        """[graph, pol, map, 256] and bool [graph, pol] -> the target's log-odds [graph]."""
        present = live[:, :, None].expand(-1, -1, features.shape[2]).flatten(1)
        nodes, readouts = features.flatten(1, 2).float(), []
        for attention, pooling in zip(self.attentions, self.poolings, strict=True):
            nodes, present = pooling(attention(nodes, present), present)
            readouts.append(readout(nodes, present))
        logits = self.head(torch.cat(readouts, dim=1))
        return logits[:, 1] - logits[:, 0]


def fit_fusion(
    features: np.ndarray, slots: np.ndarray, batches: Batches, descent: Descent
) -> Fusion:
    """Fit GFDn by cross-entropy.

    features: [channel, map, 256].  slots: [window, pol], the channel of each live polarization.
    """
    network = Fusion()

    def loss(size: int) -> Tensor:
        windows, kept, labels = batches.draw(size)
        # A graph of one polarization has three nodes, not twelve: most of the work is saved by
        # running those apart.
        single, total = kept.sum(axis=1) == 1, []
        for group, pols in ((single, 1), (~single, kept.shape[1])):
            if group.any():
                order = np.argsort(~kept[group], axis=1, kind="stable")[:, :pols]
                channels = np.take_along_axis(slots[windows[group]], order, axis=1)
                live = np.take_along_axis(kept[group], order, axis=1)
                odds = network(tensor(features[channels]), tensor(live))
                truth = tensor(labels[group]).float()
                total.append(F.binary_cross_entropy_with_logits(odds, truth, reduction="sum"))
        return torch.stack(total).sum() / size

    descend(network, loss, (STEPS, BATCH, RATE), descent, "Fitting GFDn")
    return network
