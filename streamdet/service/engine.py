"""What the daemon asks of whatever does its processing: blocks in; decisions and tracks out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from streamdet.detection.decisions import Decisions
from streamdet.pulses import Block, Layout
from streamdet.service.settings import Settings
from streamdet.states import State
from streamdet.tracking.track import Track
from streamdet.transport.messages import BlindRange


@dataclass(frozen=True)
class Outcome:
    """What one block gave. Pulses are in the stream's own numbering."""

    decisions: Decisions
    tracks: list[Track]
    stage_s: dict[str, float]  # of the latest hop
    candidates_dropped: int
    state: State
    served_scans: str


@dataclass(frozen=True)
class EngineState:
    """The engine's part of the status, under the same names."""

    model: str
    observation_s: float
    pfa: float
    state: State = State.WARMING_UP
    realised_pfa: float | None = None
    live_pols: tuple[str, ...] = ()
    blind_ranges: tuple[BlindRange, ...] = ()


class Engine(Protocol):
    """Only `prepare` is called off the daemon's loop. Unusable input raises StreamdetError."""

    def prepare(self, settings: Settings) -> Callable[[], None]:
        """Loads and compiles, however long it takes. The result puts the settings in force."""

    def start(self, layout: Layout) -> None:
        """Begins a new stream."""

    def push(self, block: Block) -> Outcome:
        """Takes the stream's next block, which may follow a gap."""

    def end_tracks(self) -> list[Track]:
        """Ends every live track."""

    def state(self) -> EngineState:
        """Valid once settings are in force."""

    def close(self) -> None:
        """Releases whatever lies outside this process."""
