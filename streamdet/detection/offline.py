"""A detector run over stored blocks, as the daemon would run it over a feed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from streamdet.detection.decisions import Decisions
from streamdet.detection.detector import Detector
from streamdet.pulses import Block, Clock, Layout
from streamdet.states import State
from streamdet.tracking.track import Track


@dataclass(frozen=True)
class Step:
    """What some pulses gave."""

    pulses: int
    clock: Clock
    layout: Layout
    decisions: Decisions
    tracks: list[Track]
    state: State  # the detector's, after these pulses
    served_scans: str = ""  # in a file's last step


def detect_blocks(blocks: Iterable[Block], detector: Detector) -> Iterator[Step]:
    """One step for each block, and a last one that ends the tracks still alive."""
    clock, layout, nothing = Clock(), detector.layout, Decisions.none(detector.layout.cells)
    for block in blocks:
        if block.layout.carrier_hz != layout.carrier_hz:  # the old tracks keep the old carrier
            yield Step(0, clock, layout, nothing, detector.take_tracks(end=True), detector.state)
        decisions, clock, layout = detector.push(block), block.clock, block.layout
        tracks = detector.take_tracks()
        yield Step(len(block.samples), clock, layout, decisions, tracks, detector.state)
    ended = detector.take_tracks(end=True)
    yield Step(0, clock, layout, nothing, ended, detector.state, detector.served_scans)
