"""A block, and how it came."""

from dataclasses import dataclass

from streamdet.pulses import Block, Layout


@dataclass(frozen=True)
class Arrival:
    stream: str
    block: Block
    received_s: float  # on time.monotonic()
    decode_s: float = 0.0
    epoch: int = 0  # changes with the stream, its geometry, or a restart of its numbering
    whole: Layout | None = None  # the radar's, if the block has only some of its cells

    @property
    def seconds(self) -> float:
        return len(self.block.samples) / self.block.layout.prf_hz
