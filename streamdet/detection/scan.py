"""A detector run over stored blocks, as the daemon would run it over a feed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from streamdet.detection.decisions import Decisions
from streamdet.detection.detector import Detector
from streamdet.detection.messages import Clock, Message, detection_messages, track_message
from streamdet.detection.track import Track
from streamdet.pulses import Block, Layout


@dataclass(frozen=True)
class Step:
    """What some pulses gave."""

    pulses: int
    clock: Clock
    decisions: Decisions
    tracks: list[Track]
    state: str  # the detector's, after these pulses

    def messages(self, layout: Layout, doppler_sign: int = 1) -> list[Message]:
        """The detections and the track reports, in order of time."""
        found = detection_messages(self.decisions, layout, self.clock, doppler_sign=doppler_sign)
        found += [
            track_message(t, layout, self.clock, doppler_sign=doppler_sign) for t in self.tracks
        ]
        return sorted(found, key=lambda message: message["end_pulse"])


def scan(blocks: Iterable[Block], detector: Detector) -> Iterator[Step]:
    """One step for each block, and a last one that ends the tracks still alive."""
    clock = Clock()
    for block in blocks:
        detector.skip(block.first_pulse - detector.end_pulse)
        decisions = detector.push(block.samples, block.azimuth_deg)
        clock = Clock(block.first_pulse, block.time)
        yield Step(len(block.samples), clock, decisions, detector.take_tracks(), detector.state)
    nothing = Decisions.none(detector.layout.cells)
    yield Step(0, clock, nothing, detector.take_tracks(end=True), detector.state)
