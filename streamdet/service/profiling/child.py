"""`streamdet run`, in a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from streamdet import leftovers
from streamdet.errors import StreamdetError
from streamdet.service.process import in_background
from streamdet.service.settings import spelled
from streamdet.transport.endpoints import ANY_PORT

_DEATH_S = 10.0


@dataclass(frozen=True)
class Child:
    publish: str
    ready_s: float  # from starting Python to listening to the radar


@contextmanager
def running_daemon(feed: str, options: Mapping[str, Any]) -> Iterator[Child]:
    """A daemon that is ready. `options` are settings, by their Python names."""
    settings = {**options, "feed": feed, "publish": ANY_PORT, "log_format": "json"}
    flags = [
        f"--{spelled(name)}={','.join(value) if isinstance(value, tuple | list) else value}"
        for name, value in settings.items()
    ]
    began = time.monotonic()
    command = [sys.executable, "-m", "streamdet", "run"]
    with (
        leftovers.temporary_folder() as alarms,
        subprocess.Popen(
            [*command, f"--alarms={alarms}", *flags], stderr=subprocess.PIPE, text=True
        ) as process,
        leftovers.if_cut_short(lambda: _end(process)),
    ):
        assert process.stderr is not None
        try:
            child = Child(_endpoint_when_ready(process.stderr), time.monotonic() - began)
            log = in_background(process.stderr.readlines)  # a full pipe would stall the daemon
            try:
                yield child
            except StreamdetError:
                if process.poll() is None:
                    raise
                ending = f"the daemon ended with status {process.returncode}"
                raise StreamdetError(" ".join([ending, *log.result()[-1:]]).strip()) from None
        finally:
            _end(process)


def _end(daemon: subprocess.Popen[str]) -> None:
    daemon.kill()  # it holds nothing that an orderly stop would save
    daemon.wait(_DEATH_S)  # so that it writes no more to its folder


def _endpoint_when_ready(log: Iterable[str]) -> str:
    last = "the daemon ended without a word"
    for line in log:
        if line.startswith("{") and (entry := json.loads(line))["event"] == "ready":
            return entry["publish"]
        last = line.strip().removeprefix("Error: ") or last
    raise StreamdetError(last)
