"""The daemon's links to workers. Dask places the tasks, and moves them when a worker dies."""

import time
import uuid
from functools import partial
from queue import SimpleQueue
from typing import Any

import structlog
from distributed import Client, Future

from streamdet.cluster.connection import result, slots, submit
from streamdet.cluster.link import Link
from streamdet.cluster.worker import serve
from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import Bundle
from streamdet.service.settings import Settings

START_UP_S = 120.0  # long enough to compile every kernel on a new machine
RETRY_S = 1.0

log = structlog.get_logger()


class WorkerPool:
    """Keeps one serving task for each thread that the workers had at the start."""

    def __init__(self, client: Client, bundle: Bundle, settings: Settings) -> None:
        self.size = slots(client)
        self._client, topic = client, f"streamdet-{uuid.uuid4()}"
        self._offers: SimpleQueue[tuple[float, dict[str, Any]]] = SimpleQueue()
        client.subscribe_topic(topic, self._offers.put)
        self._task = partial(serve, topic, bundle, settings)
        self._futures = [submit(client, self._task) for _ in range(self.size)]
        self._free: list[Link] = []
        self._retry_s = 0.0

    def wait_for_all(self) -> None:
        """Wait for them all, so that every shard can see a stream from its first pulse."""
        deadline_s = time.monotonic() + START_UP_S
        while len(self._free) < self.size and time.monotonic() < deadline_s:
            for future in self._futures:
                if future.done():
                    result(future)  # a worker that cannot load the model says why
            self.maintain()
            time.sleep(0.02)
        if not self._free:
            raise StreamdetError(f"no Dask worker was free within {START_UP_S:g} s")

    def maintain(self) -> None:
        """Connect to tasks that have started, and start again those that have ended."""
        while not self._offers.empty():
            offer, link = self._offers.get()[1], Link()
            link.connect(offer["endpoint"], offer["key"])
            link.send([b""])
            self._free.append(link)
            log.info("a worker is ready", worker=offer["worker"])
        for link in [link for link in self._free if link.lost]:
            self._free.remove(link)
            link.close()
        if self._client.status == "closed":  # the client has tried to reconnect, and given up
            raise StreamdetError("the connection to the Dask scheduler was lost")
        if time.monotonic() >= self._retry_s and self._client.status == "running":
            self._retry_s = time.monotonic() + RETRY_S
            self._futures = [self._again(f) if f.done() else f for f in self._futures]

    def _again(self, ended: Future) -> Future:
        if ended.status == "error":
            log.error("a shard's task failed", cause=repr(ended.exception()))
        return submit(self._client, self._task)

    def take(self) -> Link | None:
        """A link that serves no shard, if there is one."""
        return self._free.pop() if self._free else None

    def give_back(self, link: Link) -> None:
        self._free.append(link)

    def close(self) -> None:
        """Hanging up ends the tasks."""
        while self._free:
            self._free.pop().close()
