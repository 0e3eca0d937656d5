"""What a detector or a daemon is doing, and what a track has come to."""

from enum import StrEnum


class State(StrEnum):
    """A `Detector` has the last five, and the daemon has them all."""

    STARTING = "starting"
    NO_FEED = "no feed"
    STALE_FEED = "stale feed"
    BAD_FEED = "bad feed"
    OVERLOADED = "overloaded"
    BLIND_RANGES = "blind ranges"
    INTERRUPTED = "interrupted"
    WARMING_UP = "warming up"
    ANTENNA_MOVING = "antenna moving"
    NO_LIVE_CHANNEL = "no live channel"
    NOT_COHERENT = "not coherent"
    DETECTING = "detecting"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]

    @property
    def fed(self) -> bool:
        """Whether fresh pulses are going through the detector."""
        return self not in (State.STARTING, State.NO_FEED, State.STALE_FEED, State.BAD_FEED)

    @property
    def healthy(self) -> bool:
        """Whether decisions are coming, or soon will be."""
        return self in (State.DETECTING, State.WARMING_UP, State.ANTENNA_MOVING)


_SENTENCES = {
    State.STARTING: "Loading the model and compiling kernels; not yet listening to the radar.",
    State.NO_FEED: "Nothing has come from the radar yet.",
    State.STALE_FEED: "The radar's data have stopped.",
    State.BAD_FEED: "Messages arrive, but none can be used.",
    State.OVERLOADED: "Pulses arrive faster than they can be scored, so some are skipped.",
    State.BLIND_RANGES: "Some ranges are not searched.",
    State.INTERRUPTED: "Pulses arrive, but too few decisions come of them to raise an alarm.",
    State.WARMING_UP: "Learning the sea; no decisions yet.",
    State.ANTENNA_MOVING: "The antenna is turning too fast for decisions.",
    State.NO_LIVE_CHANNEL: "Every channel is flat or not a number.",
    State.NOT_COHERENT: "The phase is random from pulse to pulse, which hides every target.",
    State.DETECTING: "Detecting.",
}


class TrackState(StrEnum):
    TENTATIVE = "tentative"
    CONFIRMED = "confirmed"
    ENDED = "ended"
