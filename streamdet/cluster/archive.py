"""`detect` on a cluster: every range shard of every file is a task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client

from streamdet.cluster.connection import cluster_map, slots
from streamdet.cluster.shards import (
    Report,
    Shard,
    ShardDetector,
    merge,
    plan_shards,
    sample_detector,
)
from streamdet.detection.choices import DEFAULT_FALSE_TRACKS
from streamdet.detection.decisions import Decisions
from streamdet.detection.offline import Step
from streamdet.errors import StreamdetError
from streamdet.pulses import Clock, Layout
from streamdet.recordings import Recording
from streamdet.recordings.opening import open_recording
from streamdet.recordings.recording import chunk_pulses
from streamdet.scorers.bundle import load_bundle
from streamdet.states import State
from streamdet.tracking.tracker import Tracker

MAX_DECISIONS = 100_000_000  # in one file: they wait in memory, 22 bytes each, to be merged
STEP_HOPS = 32

Opener = Callable[[], Recording]
_ShardSteps = list[tuple[int, Clock, Layout, Report]]  # for each block, from its number of pulses


@dataclass(frozen=True)
class _Task:
    opener: Opener
    shard: Shard
    options: Mapping[str, Any]


def openers_of(paths: Iterable[Path], hints: Mapping[str, Any]) -> list[Opener]:
    """A way to open each recording that holds in a worker's own working folder too."""
    return [partial(open_recording, path.absolute(), **hints) for path in paths]


def detect_files(
    client: Client, openers: Sequence[Opener], options: Mapping[str, Any]
) -> Iterator[Callable[[], Iterator[Step]]]:
    """For each file, a way to the steps that one process would give. `options` are the detector's.

    Workers call the openers, so they must see the same files. A file is cut in range only while
    there are more workers than files, since halos are work done twice.
    """
    options = {**options, "model": load_bundle(options.get("model", "default"))}
    most = -(-slots(client) // len(openers))
    plans = [_or_error(_plan, opener, options, most) for opener in openers]
    tasks = [task for plan in plans if isinstance(plan, tuple) for task in plan[0]]
    results = cluster_map(client, partial(_or_error, _detect_shard), tasks)
    for plan in plans:
        parts = list(islice(results, len(plan[0]))) if isinstance(plan, tuple) else []
        yield partial(_steps, plan, parts)


def _or_error(work: Callable[..., Any], *args: Any) -> Any:
    """One file's fault is raised in its turn, and leaves the others' work alone."""
    try:
        return work(*args)
    except StreamdetError as error:
        return error


def _plan(
    opener: Opener, options: Mapping[str, Any], most: int
) -> tuple[list[_Task], Tracker, str]:
    recording = opener()
    _check_size(recording)
    layout, sample = recording.layout, sample_detector(recording.layout, options)
    tracker = Tracker(
        layout,
        sample.observation_s,
        options.get("zones", ()),
        options.get("false_tracks_per_hour", DEFAULT_FALSE_TRACKS),
    )
    shards = plan_shards(layout.cells, sample.halo_cells, most)
    return [_Task(opener, shard, options) for shard in shards], tracker, sample.served_scans


def _check_size(recording: Recording) -> None:
    layout = recording.layout
    if recording.pulses // layout.hop_pulses * layout.cells > MAX_DECISIONS:
        raise StreamdetError(
            f"{recording.name} is over a cluster's limit of {MAX_DECISIONS:,} decisions a file: "
            "split it, or use --threads"
        )


def _detect_shard(task: _Task) -> _ShardSteps:
    recording, detector, shard_steps = task.opener(), None, []
    layout = recording.layout
    for block in recording.blocks(min(STEP_HOPS * layout.hop_pulses, chunk_pulses(layout))):
        part = task.shard.cut(block)
        detector = detector or ShardDetector(task.shard, part.layout, task.options)
        shard_steps.append((len(block.samples), block.clock, block.layout, detector.push(part)))
    return shard_steps


def _steps(plan: Any, shard_steps: list[Any]) -> Iterator[Step]:
    for part in (plan, *shard_steps):
        if isinstance(part, StreamdetError):
            raise part
    (tasks, tracker, served_scans), state = plan, State.WARMING_UP
    clock, layout, nothing = Clock(), tracker.layout, Decisions.none(tracker.layout.cells)
    for parts in zip(*shard_steps, strict=True):
        if parts[0][2].carrier_hz != layout.carrier_hz:
            yield Step(0, clock, layout, nothing, tracker.retune(parts[0][2]), state)
        pulses, clock, layout, _ = parts[0]
        reports = [(task.shard, part[-1]) for task, part in zip(tasks, parts, strict=True)]
        whole, tracks = merge(reports, tracker)
        tracks += tracker.wait_until(clock.pulse + pulses)
        state = whole.state
        yield Step(pulses, clock, layout, whole.decisions, tracks, state)
    yield Step(0, clock, layout, nothing, tracker.end_all(), state, served_scans)
