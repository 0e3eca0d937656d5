"""What a caller pushes, checked and made into a block of the chosen polarizations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout, checked_block, pol_names


class Intake:
    """`used` is the stream's layout with only the chosen polarizations."""

    def __init__(self, layout: Layout, pol: Sequence[str] | str | None) -> None:
        chosen = layout.pols if pol is None else pol_names(pol)
        if not chosen or not set(chosen) <= set(layout.pols):
            raise StreamdetError(
                f"pol must be among the data's {', '.join(layout.pols)}, not {','.join(chosen)!r}"
            )
        index = [at for at, name in enumerate(layout.pols) if name in chosen]
        self.used = replace(layout, pols=tuple(layout.pols[at] for at in index))
        self._layout = layout
        self._index = slice(None) if self.used == layout else index

    def block(
        self, pulses: Block | np.ndarray, azimuth_deg: np.ndarray | float | None, next_pulse: int
    ) -> Block:
        """A bare array starts at `next_pulse`."""
        if isinstance(pulses, Block):
            azimuth_deg = pulses.azimuth_deg if azimuth_deg is None else azimuth_deg
            next_pulse, pulses = pulses.first_pulse, pulses.samples
        block = checked_block(self._layout, pulses, next_pulse, None, azimuth_deg)
        return Block(self.used, block.samples[:, self._index], next_pulse, None, block.azimuth_deg)
