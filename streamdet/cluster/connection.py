"""A Dask client for `--cluster`, and `map` on top of it."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster

from streamdet import leftovers
from streamdet.errors import StreamdetError
from streamdet.logs import configure_logs
from streamdet.service.process import in_background
from streamdet.transport.address import split_address

LOOPBACK = "127.0.0.1"
MAX_LOCAL_WORKERS = 256
CONNECT_S, FIRST_WORKER_S = 10, 30
# Dask always opens an HTTP port. With no routes it serves nothing.
_NO_PAGES: dict[str, list[str]] = {
    f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")
}


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """`address` is a scheduler's, or "local" for a worker on each core, or "local:N" for N."""
    with ExitStack() as stack:
        target: str | LocalCluster = address
        if address.partition(":")[0] == "local":
            target = stack.enter_context(_local_cluster(address))
        else:
            _check_address(address)
        try:
            # Dask's own timeout does not cover a listener that accepts and then says nothing.
            joining = in_background(lambda: Client(target, timeout=CONNECT_S, set_as_default=False))
            client = stack.enter_context(joining.result(CONNECT_S + 2))
        except OSError:
            raise StreamdetError(f"no Dask scheduler answers at {address}") from None
        try:
            client.wait_for_workers(1, FIRST_WORKER_S)
        except TimeoutError:
            raise StreamdetError(f"the Dask scheduler at {address} has no workers") from None
        yield client


def _check_address(address: str) -> None:
    try:
        split_address(address.removeprefix("tcp://").removeprefix("tls://"))
    except StreamdetError:
        raise StreamdetError(
            f"cluster must be local, local:N or a scheduler's HOST:PORT, not {address!r:.80}"
        ) from None


@contextmanager
def _local_cluster(address: str) -> Iterator[LocalCluster]:
    count = address.partition(":")[2] or str(min(CPU_COUNT, MAX_LOCAL_WORKERS))
    if not (count.isdecimal() and 1 <= int(count[:9]) <= MAX_LOCAL_WORKERS):
        raise StreamdetError(f"local:N takes 1 to {MAX_LOCAL_WORKERS} workers, not {count!r:.40}")
    # If this process is cut short, its workers end and Python's tracker frees their semaphores.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # Every address is stated. Left to itself, Dask looks for an interface that faces outwards.
    with (
        leftovers.temporary_folder() as scratch,
        dask.config.set(_NO_PAGES, temporary_directory=str(scratch)),
        LocalCluster(
            n_workers=int(count),
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def slots(client: Client) -> int:
    """How many tasks the workers run at once."""
    return max(1, sum(client.nthreads().values()))


def submit(client: Client, work: Callable[[], Any]) -> Future:
    """Run `work` on some worker, and again on another if that one dies."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a fold's data are large
        return client.submit(_on_worker, work, pure=False)


def _on_worker(work: Callable[[], Any]) -> Any:
    configure_logs(level="warning")  # or they would go to stdout, which a local worker shares
    return work()


def cluster_map(client: Client, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator:
    """Like the built-in `map`. It runs only a little ahead of its reader, which bounds memory."""
    ahead, running = 2 * slots(client), deque[Future]()
    for item in items:
        running.append(submit(client, partial(function, item)))
        if len(running) > ahead:
            yield result(running.popleft())
    while running:
        yield result(running.popleft())


def result(future: Future) -> Any:
    """Wait for a task. Its own errors are raised as they are, and the cluster's in one line."""
    try:
        return future.result()
    except KilledWorker:
        raise StreamdetError("one task killed several workers: are they short of memory?") from None
    except Exception:
        if future.status == "error":
            raise
        raise StreamdetError("the connection to the Dask scheduler was lost") from None
