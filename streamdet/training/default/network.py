"""The default model's network: convolutions along Doppler, attention across polarizations."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdet.scorers.default.images import PLANES

NODE_WIDTH = 16
HEAD_GAIN = 0.6  # of the first weights after the encoder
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
    """image [cell, pol, plane, row] and live [cell, pol] in; [cell, 1] out.

    At every Doppler the live polarizations are the nodes of a complete graph. No weight belongs
    to one polarization or one Doppler, so any subset and any PRF will do. The output is the
    log-odds of a target at any Doppler.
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
        self.attention = _Conv(NODE_WIDTH, 2)
        self.own, self.heard = _Conv(NODE_WIDTH, NODE_WIDTH), _Conv(NODE_WIDTH, NODE_WIDTH)
        self.readout = _Conv(2 * NODE_WIDTH, NODE_WIDTH)
        self.log_odds = _Conv(NODE_WIDTH, 1)
        for layer in (self.attention, self.own, self.heard, self.readout, self.log_odds):
            layer.weight.data *= HEAD_GAIN

    def forward(self, image: Tensor, live: Tensor) -> Tensor:
        """Rows stay the last axis throughout, which is the only one long enough to vectorise."""
        cells, pols, planes, rows = image.shape
        encoded = self.encoder(image.reshape(cells * pols, planes, 1, rows))
        attention, own, said = (
            layer(encoded).reshape(cells, pols, layer.bias.shape[0], -1)
            for layer in (self.attention, self.own, self.heard)
        )
        present, (speaker, listener) = live[:, :, None, None].float(), attention.split(1, dim=2)
        heed = functional.leaky_relu(speaker[:, :, None] + listener[:, None], 0.2)
        heed = (heed + ABSENT * (1 - present[:, :, None])).softmax(dim=1)
        nodes = (own + (heed * said[:, :, None]).sum(dim=1)).relu() * present
        pooled = torch.cat([nodes.sum(dim=1), nodes.amax(dim=1)], dim=1)[:, :, None]
        return (self.log_odds(self.readout(pooled).relu()) - 4).flatten(1).logsumexp(1, True)
