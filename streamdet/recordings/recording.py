"""A stream of pulses that can be read again and again, whatever it is stored in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings.dwells import Dwell
from streamdet.recordings.truth import Truth

_CHUNK_SAMPLES = 1 << 19


@dataclass(frozen=True)
class Recording:
    name: str
    layout: Layout
    pulses: int  # stored pulses: gaps do not count
    source: Callable[[], Iterator[Block]] = field(repr=False)  # from the start, in any sizes
    start_time: float | None = None  # Unix time of the first stored pulse
    dwell: Dwell | None = None
    truth: Truth | None = None  # None: nobody knows whether it holds a target
    format: str = "array"
    retuned: bool = False  # the carrier changes on the way: each block's layout has its own

    @classmethod
    def of(
        cls, samples: np.ndarray, layout: Layout, name: str = "array", **facts: Any
    ) -> Recording:
        """A recording of samples [pulse, pol, cell] that are in memory."""
        if samples.shape[1:] != (len(layout.pols), layout.cells):
            raise StreamdetError(
                f"samples must be [pulse, {len(layout.pols)}, {layout.cells}], not {samples.shape}"
            )
        return cls(
            name, layout, len(samples), sliced(layout, len(samples), samples.__getitem__), **facts
        )

    @property
    def seconds(self) -> float:
        return self.pulses / self.layout.prf_hz

    def blocks(self, block_pulses: int | None = None) -> Iterator[Block]:
        """Blocks of `block_pulses` (default: a few megabytes). One before a gap may be shorter."""
        if block_pulses is not None and block_pulses < 1:
            raise StreamdetError(f"a block must hold at least one pulse, not {block_pulses}")
        origin = None
        for block in _resized(self.source(), block_pulses or chunk_pulses(self.layout)):
            origin = block.first_pulse if origin is None else origin
            if block.time is None and self.start_time is not None:
                time = self.start_time + (block.first_pulse - origin) / self.layout.prf_hz
                block = replace(block, time=time)
            yield block

    def read(self) -> np.ndarray:
        """All the stored samples, complex64 [pulse, pol, cell]. Gaps are closed up."""
        samples = np.empty((self.pulses, len(self.layout.pols), self.layout.cells), np.complex64)
        filled = 0
        for block in self.source():
            samples[filled : filled + len(block.samples)] = block.samples
            filled += len(block.samples)
        return samples


def chunk_pulses(layout: Layout) -> int:
    """How many pulses to handle at once: enough to hide Python, few enough to bound memory."""
    return max(layout.hop_pulses, min(_CHUNK_SAMPLES // (layout.cells * len(layout.pols)), 16_384))


def sliced(
    layout: Layout,
    pulses: int,
    read: Callable[[slice], np.ndarray],
    azimuth_deg: np.ndarray | None = None,
) -> Callable[[], Iterator[Block]]:
    """The source of a recording without gaps, whose `read(pulses)` gives [pulse, pol, cell]."""

    def source() -> Iterator[Block]:
        step = chunk_pulses(layout)
        for first in range(0, pulses, step):
            part = slice(first, min(first + step, pulses))
            samples = np.ascontiguousarray(read(part), np.complex64)
            azimuth = None if azimuth_deg is None else azimuth_deg[part]
            yield Block(layout, samples, first, azimuth_deg=azimuth)

    return source


def _resized(blocks: Iterator[Block], pulses: int) -> Iterator[Block]:
    held: list[Block] = []
    for block in blocks:
        if held and not block.follows(held[-1]):
            yield Block.joined(held)
            held = []
        start = 0
        while start < len(block.samples):
            first_pulse = (held[0] if held else block).first_pulse + (0 if held else start)
            stop = first_pulse + pulses - block.first_pulse
            held.append(block.part(start, stop))
            if stop <= len(block.samples):
                yield Block.joined(held)
                held = []
            start = stop
    if held:
        yield Block.joined(held)
