"""What a caller pushes, checked and made into a block of cells in the chosen polarizations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.compress import Compressor
from streamdet.pulses import Block, Layout, checked_block, pol_names


class Intake:
    """`layout` is the stream's once compressed, and `used` has only the chosen polarizations."""

    def __init__(self, layout: Layout, pol: Sequence[str] | str | None) -> None:
        self._pushed, self._compress = layout, Compressor(layout) if layout.raw else None
        self.layout = layout = self._compress.layout if self._compress else layout
        chosen = layout.pols if pol is None else pol_names(pol)
        if not chosen or not set(chosen) <= set(layout.pols):
            raise StreamdetError(
                f"pol must be among the data's {', '.join(layout.pols)}, not {','.join(chosen)!r}"
            )
        index = [at for at, name in enumerate(layout.pols) if name in chosen]
        self.used = replace(layout, pols=tuple(layout.pols[at] for at in index))
        self._index = slice(None) if self.used == layout else index

    def block(
        self, pulses: Block | np.ndarray, azimuth_deg: np.ndarray | float | None, next_pulse: int
    ) -> Block:
        """A bare array starts at `next_pulse`."""
        if isinstance(pulses, Block):
            azimuth_deg = pulses.azimuth_deg if azimuth_deg is None else azimuth_deg
            next_pulse, pulses = pulses.first_pulse, pulses.samples
        block = checked_block(self._pushed, pulses, next_pulse, None, azimuth_deg)
        samples = self._compress(block.samples) if self._compress else block.samples
        return Block(self.used, samples[:, self._index], next_pulse, None, block.azimuth_deg)
