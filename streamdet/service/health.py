"""The daemon's verdict on itself: its state, why, and whether the sea is being watched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.pulses import Layout
from streamdet.states import State
from streamdet.transport.messages import BlindRange

MOST_NAMED, MOST_LISTED = 4, 64  # blind ranges, in a sentence and in the status


@dataclass(frozen=True)
class Verdict:
    state: State
    cause: str | None = None
    failing: bool = False  # in a state that is healthy while it is brief

    @property
    def healthy(self) -> bool:
        return self.state.healthy and not self.failing

    def detail(self, remarks: Sequence[str] = ()) -> str:
        cause = [f"Cause: {self.cause}."] if self.cause else []
        return " ".join([self.state.sentence, *cause, *(remarks if self.state.fed else ())])


def blind_ranges(layout: Layout, blind: np.ndarray) -> list[BlindRange]:
    """The runs of blind [cell]. If there are too many, the last one covers all that remain."""
    edges = np.flatnonzero(np.diff(blind, prepend=False, append=False)).tolist()
    if len(edges) > 2 * MOST_LISTED:
        edges[2 * MOST_LISTED - 1 :] = edges[-1:]
    return [BlindRange.of(layout, *ends) for ends in zip(edges[::2], edges[1::2], strict=True)]


def blind_verdict(causes: dict[str, list[BlindRange]]) -> Verdict | None:
    """Names the ranges that nothing decides, for each cause that has any."""
    parts = []
    for cause, ranges in causes.items():
        if ranges:
            more = f" and {len(ranges) - MOST_NAMED} more" if len(ranges) > MOST_NAMED else ""
            parts.append(
                f"nothing decides {', '.join(map(str, ranges[:MOST_NAMED]))}{more}, {cause}"
            )
    return Verdict(State.BLIND_RANGES, "; ".join(parts)) if parts else None
