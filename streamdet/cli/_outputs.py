"""Where the results of `detect` go: the terminal, JSON lines, CSV, scores and pictures."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import structlog

from streamdet.cli._progress import progress
from streamdet.cli._results import CSV_COLUMNS, SCORE_ARRAYS, prepare_output
from streamdet.cli._spreadsheet import as_text
from streamdet.cli._summary import Summary
from streamdet.detection.offline import Step
from streamdet.detection.zones import Zone
from streamdet.errors import StreamdetError
from streamdet.outputs.messages import step_messages
from streamdet.outputs.terminal import describe
from streamdet.recordings import Recording
from streamdet.recordings.drafts import replacing
from streamdet.states import TrackState
from streamdet.transport.messages import Detection, TrackReport

log = structlog.get_logger()

_SCORES_VERSION = 1


class Outputs:
    """Checks every path before the work starts. A file appears only when it is whole."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        as_json: bool,
        hits: bool,
        table: Path | None,
        scores: Path | None,
        plot: Path | None,
        doppler_sign: int,
        zones: tuple[Sequence[Zone], Sequence[Zone]] = ((), ()),
    ) -> None:
        self._json, self._hits, self._doppler_sign = as_json, hits, doppler_sign
        self._scores, self._plot, (self._zones, self._guards) = scores, plot, zones
        self._readable = not as_json and table != Path("-")
        if as_json and table == Path("-"):
            raise StreamdetError("--json and --csv - cannot both have stdout")
        for option, pattern in (("--scores", scores), ("--plot", plot)):
            paths = [_named(pattern, recording) for recording in recordings] if pattern else []
            if len(set(paths)) < len(paths):
                raise StreamdetError(
                    f"{option} needs a path for each file: put {{name}} in it, "
                    "and give files of different names"
                )
            for path in paths:
                prepare_output(path, option)
        self._files = ExitStack()
        self._table = None if table is None else self._open_table(table)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._files.__exit__(*error)  # type: ignore[arg-type]

    def take(self, recording: Recording, steps: Iterable[Step]) -> None:
        summary, kept, picture = Summary(recording), [], None
        if self._plot:
            from streamdet.cli._picture import Picture

            picture = Picture(recording, self._zones)
        if self._readable:
            print(summary.heading())
        with progress(recording.name, recording.pulses) as advance:
            for step in steps:
                self._report(recording, step, summary)
                summary.add(step)
                if self._scores:
                    kept.append([getattr(step.decisions, name) for name in SCORE_ARRAYS])
                if picture:
                    picture.add(step)
                advance(step.pulses)
        if not summary.rows:
            log.warning(summary.why_none(), file=recording.name)
        elif self._readable:
            print(summary.text(), end="\n\n")
        if self._scores:
            _write_scores(_named(self._scores, recording), kept)
        if picture and self._plot:
            with replacing(_named(self._plot, recording)) as draft:
                picture.save(draft)

    def _report(self, recording: Recording, step: Step, summary: Summary) -> None:
        announced = set(summary.confirmed)
        for message in step_messages(step, self._doppler_sign, self._guards):
            if self._table and isinstance(message, Detection):
                self._table.writerow({**message.plain(), "file": as_text(recording.name)})
            shown = _is_news(message, announced) if isinstance(message, TrackReport) else self._hits
            if self._json:
                print(json.dumps({**message.plain(), "file": recording.name}))
            elif self._readable and shown:
                print(f"  {describe(message.plain())}")
        sys.stdout.flush()

    def _open_table(self, path: Path) -> csv.DictWriter[str]:
        file = sys.stdout
        if path != Path("-"):
            prepare_output(path, "--csv")
            draft = self._files.enter_context(replacing(path))
            file = self._files.enter_context(draft.open("w", newline="", encoding="utf-8"))
        table = csv.DictWriter(file, CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        return table


def _is_news(track: TrackReport, announced: set[int]) -> bool:
    """A track's confirmation or its end, and not the updates in between."""
    if not track.was_confirmed or (track.id in announced and track.state is not TrackState.ENDED):
        return False
    announced.add(track.id)
    return True


def _named(pattern: Path, recording: Recording) -> Path:
    return Path(str(pattern).replace("{name}", Path(recording.name).stem))


def _write_scores(path: Path, steps: list[list[np.ndarray]]) -> None:
    columns = map(np.concatenate, zip(*steps, strict=True))
    arrays: dict[str, Any] = dict(zip(SCORE_ARRAYS, columns, strict=True))
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays, version=_SCORES_VERSION)
