"""The daemon's engine on a cluster: each block goes out in shards, and comes back as one."""

import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import numpy as np
import structlog

from streamdet.cluster.connection import connect
from streamdet.cluster.link import Link, LinkLost, Order, Reply, Request
from streamdet.cluster.pool import WorkerPool
from streamdet.cluster.shards import Shard, merge, plan_shards, sample_detector
from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, UNKNOWN_POLARIZATION, Block, Layout
from streamdet.scorers.bundle import Bundle, load_bundle
from streamdet.service.engine import EngineState, Outcome
from streamdet.service.settings import DETECTOR_SHAPE, Settings
from streamdet.states import State
from streamdet.tracking.track import Track
from streamdet.tracking.tracker import Tracker
from streamdet.transport.messages import BlindRange

ANSWER_S = 10.0  # a worker that is alive but takes longer over one block is given up

log = structlog.get_logger()


@dataclass
class _ShardJob:
    """A shard, and the worker that has it."""

    shard: Shard
    link: Link | None = None
    stream: str = ""
    blind: bool = False  # from the loss of its worker until the next one decides
    reply: Reply | None = None


class ClusterEngine:
    """Waits for every shard's answer to a block, so the output is in order, and workers that are
    too slow show as the daemon's ordinary overload. One tracker follows the whole range.
    """

    def __init__(self, address: str) -> None:
        self._address, self._stack = address, ExitStack()
        self._settings: Settings
        self._bundle: Bundle
        self._layout: Layout
        self._pool: WorkerPool | None = None
        self._tracker: Tracker | None = None
        self._track_ids = count(1)
        self._jobs: list[_ShardJob] = []
        self._state, self._served_scans = State.WARMING_UP, ""

    def prepare(self, settings: Settings) -> Callable[[], None]:
        bundle = load_bundle(settings.model)
        if self._pool is None:
            client = self._stack.enter_context(connect(self._address))
            secretless = settings.model_copy(update={"mqtt": None, "webhook": None})
            self._pool = WorkerPool(client, bundle, secretless)
            self._stack.callback(self._pool.close)
            self._bundle = bundle
            self._pool.wait_for_all()
        elif bundle.manifest != self._bundle.manifest or (
            settings.changed(self._settings) & DETECTOR_SHAPE - {"model"}
        ):
            raise StreamdetError(
                "on a cluster, a new model, observation, pol or threads needs a restart"
            )
        return lambda: self._adopt(settings)

    def _adopt(self, settings: Settings) -> None:
        self._settings = settings
        if self._tracker is not None:
            self._tracker.configure(settings.zone, settings.false_tracks_per_hour)

    def start(self, layout: Layout) -> None:
        assert self._pool is not None, "start before prepare"
        self._release_workers()
        sample = sample_detector(
            layout, self._settings.detector_options() | {"model": self._bundle}
        )
        shards = plan_shards(layout.cells, sample.halo_cells, self._pool.size)
        self._jobs, self._state = [_ShardJob(shard) for shard in shards], State.WARMING_UP
        self._served_scans = sample.served_scans
        self._layout = layout
        self._tracker = Tracker(
            layout,
            sample.observation_s,
            self._settings.zone,
            self._settings.false_tracks_per_hour,
            self._track_ids,
        )
        log.info("sharding the range", shards=len(shards), halo_cells=sample.halo_cells)

    def push(self, block: Block) -> Outcome:
        assert self._tracker is not None, "push before start"
        began_s = time.perf_counter()
        self._assign_workers()
        newcomers = [job for job in self._jobs if not job.stream]
        replies = self._ask([job for job in self._jobs if job.stream], block)
        start = block.on_hops_of(replies[0][1].hop_pulse) if replies else block
        replies += self._ask(newcomers, start) if len(start.samples) else []
        heard_s = time.perf_counter()
        whole, tracks = merge([(shard, reply.report) for shard, reply in replies], self._tracker)
        tracks += self._tracker.wait_until(block.end_pulse)
        if not any(job.link for job in self._jobs):
            tracks += self._tracker.end_all()  # or a display would show them for ever
        self._state = whole.state
        stage_s = max((r.stage_s for _, r in replies), key=lambda s: sum(s.values()), default={})
        waited_s = max(heard_s - began_s - sum(stage_s.values()), 0.0)
        stage_s = {**stage_s, "cluster": waited_s, "track": time.perf_counter() - heard_s}
        found = whole.decisions, tracks, stage_s, whole.candidates_dropped
        return Outcome(*found, whole.state, self._served_scans)

    def _assign_workers(self) -> None:
        """Give each shard that has no worker a free one, if there is any."""
        assert self._pool is not None
        self._pool.maintain()
        for job in self._jobs:
            if job.link is not None and job.link.lost:
                self._lose(job)
            if job.link is None:
                job.link, job.stream = self._pool.take(), ""
                job.blind |= job.link is None

    def _ask(self, jobs: list[_ShardJob], block: Block) -> list[tuple[Shard, Reply]]:
        asked = [job for job in jobs if self._send(job, block)]
        deadline_s = time.monotonic() + ANSWER_S
        return [(job.shard, reply) for job in asked if (reply := self._receive(job, deadline_s))]

    def _send(self, job: _ShardJob, block: Block) -> bool:
        if job.link is None:
            return False
        shard, job.stream = job.shard, job.stream or uuid.uuid4().hex
        try:
            request = Request(job.stream, shard.cut(block), Order(shard, self._settings.pfa))
            job.link.send(request.frames())
        except LinkLost:
            self._lose(job)
        return job.link is not None

    def _receive(self, job: _ShardJob, deadline_s: float) -> Reply | None:
        assert job.link is not None
        try:
            job.reply = Reply.of(job.link.receive(deadline_s))
            job.blind &= not len(job.reply.report.decisions)
        except LinkLost:
            self._lose(job)
        return job.reply

    def _lose(self, job: _ShardJob) -> None:
        assert job.link is not None
        job.link.close()
        job.link, job.reply, job.blind = None, None, True
        log.warning("lost a worker", first_cell=job.shard.first + 1, last_cell=job.shard.stop)

    def end_tracks(self) -> list[Track]:
        return [] if self._tracker is None else self._tracker.end_all()

    def state(self) -> EngineState:
        self._assign_workers()  # also with no pulses, or a returning worker would not be greeted
        replies = [job.reply for job in self._jobs if job.reply]
        rates = [reply.realised_pfa for reply in replies if reply.realised_pfa is not None]
        pols = {pol for reply in replies for pol in reply.live_pols}
        blind = [job.shard for job in self._jobs if job.blind]
        return EngineState(
            self._bundle.name,
            self._settings.observation,
            self._settings.pfa,
            State.BLIND_RANGES if blind else self._state,
            float(np.mean(rates)) if rates else None,
            tuple(pol for pol in (*POLARIZATIONS, UNKNOWN_POLARIZATION) if pol in pols),
            tuple(BlindRange.of(self._layout, s.first, s.stop) for s in blind),
        )

    def _release_workers(self) -> None:
        for job in self._jobs:
            if job.link is not None and self._pool is not None:
                self._pool.give_back(job.link)
        self._jobs = []

    def close(self) -> None:
        self._release_workers()
        self._stack.close()
