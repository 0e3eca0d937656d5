"""A detector run over stored blocks, as the daemon would run it over a feed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from streamdet.detection.decisions import Decisions
from streamdet.detection.detector import Detector
from streamdet.pulses import Block, Clock
from streamdet.states import State
from streamdet.tracking.track import Track


@dataclass(frozen=True)
class Step:
    """What some pulses gave."""

    pulses: int
    clock: Clock
    decisions: Decisions
    tracks: list[Track]
    state: State  # the detector's, after these pulses


def detect_blocks(blocks: Iterable[Block], detector: Detector) -> Iterator[Step]:
    """One step for each block, and a last one that ends the tracks still alive."""
    clock = Clock()
    for block in blocks:
        decisions, clock = detector.push(block), block.clock
        yield Step(len(block.samples), clock, decisions, detector.take_tracks(), detector.state)
    nothing = Decisions.none(detector.layout.cells)
    yield Step(0, clock, nothing, detector.take_tracks(end=True), detector.state)
