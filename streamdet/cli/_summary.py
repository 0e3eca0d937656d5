"""What `detect` says about a whole file."""

import numpy as np
import structlog

from streamdet.detection.offline import Step
from streamdet.pulses import UNKNOWN_POLARIZATION
from streamdet.recordings import Recording
from streamdet.recordings.truth import CLUTTER, TARGET
from streamdet.states import State

log = structlog.get_logger()

_MOST_CELLS = 16
_BAR = 40
_MOVING_SHARE = 0.3
_LABEL_WINDOW_S = 1.024
_WHY_NONE = {
    State.WARMING_UP: "the recording, or each stretch of it, ends within the warm-up",
    State.NO_LIVE_CHANNEL: "every channel is flat or not a number",
}


class Summary:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.rows = 0  # with a decision on some cell
        self.confirmed: set[int] = set()
        self._hits, self._tests = np.zeros((2, recording.layout.cells), np.int64)
        self._by_label = {TARGET: np.zeros(2, np.int64), CLUTTER: np.zeros(2, np.int64)}
        self._state = State.WARMING_UP
        self._steps = self._moving_steps = 0

    def add(self, step: Step) -> None:
        decisions, layout, truth = step.decisions, self._recording.layout, self._recording.truth
        if step.state == State.NOT_COHERENT != self._state:
            log.warning(step.state.sentence, file=self._recording.name)
        self._state = step.state
        self._steps += 1
        self._moving_steps += step.state == State.ANTENNA_MOVING
        if step.served_scans and self._moving_steps > _MOVING_SHARE * self._steps:
            log.warning(
                f"the antenna moves too fast: {step.served_scans}", file=self._recording.name
            )
        self.rows += int(decisions.live.any(axis=1).sum())
        self.confirmed |= {track.id for track in step.tracks if track.was_confirmed}
        self._hits += decisions.detected.sum(axis=0)
        self._tests += decisions.live.sum(axis=0)
        if truth is not None:
            labels = truth.labels(decisions.end_pulse, layout.pulses(_LABEL_WINDOW_S), layout.cells)
            for label, counts in self._by_label.items():
                tested = decisions.live & (labels == label)
                counts += decisions.detected[tested].sum(), tested.sum()

    def heading(self) -> str:
        recording, layout = self._recording, self._recording.layout
        pols = "" if layout.pols == (UNKNOWN_POLARIZATION,) else f", {','.join(layout.pols)}"
        return (
            f"{recording.name}: {recording.seconds:.1f} s at {layout.prf_hz:g} Hz, "
            f"{_counted(layout.cells, 'cell')}{pols}"
        )

    def why_none(self) -> str:
        return f"no decision was made: {_WHY_NONE.get(self._state, self._state)}"

    def text(self) -> str:
        lines = [
            f"{_counted(int(self._hits.sum()), 'detection')} in {self._tests.sum():,} decisions, "
            f"{_counted(len(self.confirmed), 'confirmed track')}",
            *self._against_truth(),
        ]
        cells = np.flatnonzero(self._hits)
        if len(cells):
            busiest = np.sort(cells[np.argsort(-self._hits[cells], kind="stable")[:_MOST_CELLS]])
            lines += ["", " cell  range, m  detections   share", *map(self._cell_line, busiest)]
            if len(cells) > len(busiest):
                lines.append(f"and {_counted(len(cells) - len(busiest), 'cell')} with fewer")
        return "\n".join(f"  {line}".rstrip() for line in lines)

    def _against_truth(self) -> list[str]:
        found, chances = self._by_label[TARGET]
        false, tests = self._by_label[CLUTTER]
        parts = [f"Pd {found / chances:.2f}"] if chances else []
        if tests:
            parts.append(f"false-alarm rate {false / tests:.1e} ({false:,} of {tests:,})")
        return [f"against the known truth: {', '.join(parts)}"] if parts else []

    def _cell_line(self, index: int) -> str:
        range_m = self._recording.layout.range_m(index)
        share = self._hits[index] / self._tests[index]
        place = "-" if range_m is None else f"{range_m:.0f}"
        bar = "#" * round(_BAR * share)
        return f"{index + 1:>5}  {place:>8}  {self._hits[index]:>10,}  {share:>6.1%}  {bar}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * bool(count != 1)}"
