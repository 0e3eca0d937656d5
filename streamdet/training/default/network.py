"""The default model's network: convolutions along Doppler, attention across polarizations."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdet.scorers.default.images import PLANES

NODE_WIDTH = 16
ABSENT = -1e4


class _Conv(nn.Module):
    """A convolution along Doppler. Its weight is a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, rows: int = 1, stride: int = 1) -> None:
        super().__init__()
        self._shape, self._stride = (outputs, 1, rows, inputs), (1, stride)
        self.weight = nn.Parameter(torch.randn(outputs, rows * inputs) / (rows * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self._shape).permute(0, 3, 1, 2)
        return functional.conv2d(x, weight, self.bias, self._stride)


class Network(nn.Module):
    """image [cell, pol, plane, row] and live [cell, pol] in; [cell, 2 + NODE_WIDTH] out.

    At every Doppler the live polarizations are the nodes of a complete graph. No weight belongs
    to one polarization or one Doppler, so any subset and any PRF will do. The first output is the
    log-odds of a target at any Doppler; the rest describe the likeliest one, for the cascade.
    """

    def __init__(self, width: int, deep_width: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            _Conv(PLANES, width, 3),
            nn.ReLU(),
            _Conv(width, width, 3),
            nn.ReLU(),
            _Conv(width, deep_width, 4, stride=2),
            nn.ReLU(),
            _Conv(deep_width, deep_width, 3),
            nn.ReLU(),
            _Conv(deep_width, NODE_WIDTH),
        )
        self.attention = nn.Linear(NODE_WIDTH, 2)
        self.own = nn.Linear(NODE_WIDTH, NODE_WIDTH)
        self.heard = nn.Linear(NODE_WIDTH, NODE_WIDTH, bias=False)
        self.readout = nn.Linear(2 * NODE_WIDTH, NODE_WIDTH)
        self.log_odds = nn.Linear(NODE_WIDTH, 1)

    def forward(self, image: Tensor, live: Tensor) -> Tensor:
        cells, pols, planes, rows = image.shape
        encoded = self.encoder(image.reshape(cells * pols, planes, 1, rows))
        nodes = encoded.reshape(cells, pols, NODE_WIDTH, -1).permute(0, 3, 1, 2)
        present = live[:, None, :, None].float()  # nodes are [cell, row, pol, feature]
        speaker, listener = self.attention(nodes).split(1, dim=3)
        heed = functional.leaky_relu(listener + speaker.transpose(2, 3), 0.2)
        heed = (heed + ABSENT * (1 - present.transpose(2, 3))).softmax(dim=3)
        nodes = (self.own(nodes) + self.heard(heed @ nodes)).relu() * present
        hidden = self.readout(torch.cat([nodes.sum(dim=2), nodes.amax(dim=2)], dim=2)).relu()
        by_row = self.log_odds(hidden) - 4
        likeliest = (by_row.softmax(dim=1) * hidden).sum(dim=1)
        return torch.cat([by_row.logsumexp(dim=1), by_row.amax(dim=1), likeliest], dim=1)
