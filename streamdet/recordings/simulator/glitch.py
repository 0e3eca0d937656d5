"""Faults of the digitiser or the link, which replace whole pulses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdet.pulses import Block


@dataclass(frozen=True)
class Glitch:
    """Zero fill, a stuck value, or a burst of noise, in every cell."""

    start_s: float
    pulses: int = 3
    kind: Literal["zeros", "stuck", "burst"] = "burst"
    counts: float = 1e4  # the stuck value, or the burst's RMS

    @classmethod
    def random(cls, rng: np.random.Generator, start_s: float) -> Glitch:
        kind = ("zeros", "stuck", "burst")[rng.integers(3)]
        pulses = int(rng.integers(1, 100 if kind == "zeros" else 12))
        return cls(start_s, pulses, kind, 10 ** rng.uniform(4, 12))  # type: ignore[arg-type]

    def spoil(self, block: Block, rng: np.random.Generator) -> None:
        """Overwrites the block's share of the glitch."""
        first = block.layout.pulses(self.start_s) - block.first_pulse
        hit = block.samples[max(first, 0) : max(first + self.pulses, 0)]
        if self.kind == "burst":
            hit += self.counts * rng.standard_normal((*hit.shape, 2)).view(complex)[..., 0]
        else:
            hit[:] = self.counts * (self.kind == "stuck")
