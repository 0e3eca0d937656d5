"""The screen, in the form that can be fitted."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdet.frontend.clutter import NOISE_BANDS
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.scorers.default.images import FIRST_PLANE, IMAGE_HOPS, SCALE, WRAP_ROWS
from streamdet.scorers.default.screen import (
    FAR_BINS,
    FEATURES,
    FLANK_BINS,
    MOST_LEVEL,
    MOST_VARIANCE,
    WINDOWS,
)


class Screen(nn.Module):
    """Its equations are those of the scorer's `Screen`."""

    scales: Tensor

    def __init__(self, units: int) -> None:
        super().__init__()
        self.hidden, self.gain = nn.Linear(FEATURES, units), nn.Linear(units, 1)
        self.gain.weight.data[:] = 0.2 * (-1) ** torch.arange(units)
        self.hidden.weight.data[::2, 0], self.hidden.weight.data[1::2, 3:5] = 0.7, 0.5
        self.prior = nn.Parameter(torch.tensor([1.0, 1.0, -3.0]))
        self.fusion = nn.Parameter(torch.tensor([0.5, 2.0, 1.0]))
        # What brings each feature near 1, so that one learning rate suits them all.
        scales = [1, 1 / 2, 1 / 2, 1 / 4, 1 / 4, 1 / 4, 1 / 2, 1 / 2]
        self.register_buffer("scales", torch.tensor(scales) / 2)

    @classmethod
    def of(cls, weights: dict[str, Any]) -> Screen:
        """From what `weights` gave."""
        hidden, gain = torch.tensor(weights["hidden"]), torch.tensor(weights["gain"])
        screen = cls(len(hidden))
        screen.hidden.weight.data, screen.hidden.bias.data = (
            hidden[:, :-1] / screen.scales,
            hidden[:, -1].clone(),
        )
        screen.gain.weight.data, screen.gain.bias.data = gain[None, :-1].clone(), gain[-1:].clone()
        screen.prior.data = torch.tensor(weights["prior"])
        screen.fusion.data = torch.tensor(weights["fusion"])
        return screen

    def forward(self, image: Tensor, reference: Tensor, live: Tensor, speeds: Tensor) -> Tensor:
        """The log-odds [example]. `speeds` [3, bin] is what `speed_priors` gives."""
        first = FIRST_PLANE[WINDOW_HOPS]
        planes = image[:, :, first : first + WINDOWS * WINDOW_HOPS, WRAP_ROWS:-WRAP_ROWS]
        x = planes.unflatten(2, (WINDOWS, WINDOW_HOPS)).transpose(3, 4).flatten(3) / float(SCALE)
        weight = self.hidden.weight * self.scales
        gain = self.gain(
            functional.linear(_features(x, reference), weight, self.hidden.bias).relu()
        )
        missing = torch.round(IMAGE_HOPS * image[:, :, -1:, :1])
        gain = gain[..., 0] * (torch.arange(WINDOWS, device=x.device)[:, None] >= missing)
        path = gain[:, :, 0]
        for window in range(1, WINDOWS):
            wrapped = torch.cat([path[..., -1:], path, path[..., :1]], dim=2)
            path = gain[:, :, window] + functional.max_pool1d(wrapped, 3, 1)
        share, shift, cost = self.fusion
        path = (path + self.prior @ speeds).masked_fill(~live[..., None], -1e4)
        best = path.amax(dim=1)
        others = (path + shift).relu().sum(dim=1) - (best + shift).relu()
        return (best + share * others).amax(dim=1) - cost * live.sum(dim=1).log()

    def weights(self) -> dict[str, Any]:
        """As a manifest holds them."""
        named = {
            "hidden": torch.cat([self.hidden.weight * self.scales, self.hidden.bias[:, None]], 1),
            "gain": torch.cat([self.gain.weight[0], self.gain.bias]),
            "prior": self.prior,
            "fusion": self.fusion,
        }
        return {
            name: np.round(values.detach().double().cpu().numpy(), 5).tolist()
            for name, values in named.items()
        }


def _features(x: Tensor, reference: Tensor) -> Tensor:
    """[example, pol, window, bin, feature] from the excess x [example, pol, window, bin]."""
    clutter, variance = reference[:, :, None].chunk(2, dim=3)
    band = clutter.shape[3] // NOISE_BANDS
    level = clutter - functional.avg_pool2d(clutter, (1, band))[..., :NOISE_BANDS].amin(3, True)
    reach, bins = max(FAR_BINS), x.shape[3]
    wrapped = torch.cat([x[..., -reach:], x, x[..., :reach]], dim=3)

    def total(*steps: int) -> Tensor:
        first, *rest = (wrapped[..., reach + step : reach + step + bins] for step in steps)
        return sum(rest, first)

    below, above = total(*(-step for step in FLANK_BINS)), total(*FLANK_BINS)
    features = (
        *(x, total(-1, 1), total(-2, 2), below.minimum(above), below.maximum(above)),
        total(*FAR_BINS, *(-step for step in FAR_BINS)),
        level.clamp(max=MOST_LEVEL).expand_as(x),
        variance.clamp(max=MOST_VARIANCE).expand_as(x),
    )
    return torch.stack(features, dim=4)
