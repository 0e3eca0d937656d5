"""Signals and exit, for the commands that run until they are told to stop."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import NoReturn

from streamdet import leftovers

STOP_DEADLINE_S, _LAST_LINES_S = 1.2, 0.2


@dataclass(frozen=True)
class Requests:
    """What the signals ask for."""

    stop: threading.Event = field(default_factory=threading.Event)
    reload: threading.Event = field(default_factory=threading.Event)


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """Runs work on a thread that, unlike an executor's, does not delay the process's exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _catch_signals(reloads: bool) -> Requests:
    """From now on, SIGTERM and SIGINT ask to stop and, with `reloads`, SIGHUP asks to reload."""
    requests = Requests()
    signal.signal(signal.SIGTERM, lambda *_: requests.stop.set())
    signal.signal(signal.SIGINT, lambda *_: requests.stop.set())
    if reloads:
        signal.signal(signal.SIGHUP, lambda *_: requests.reload.set())
    return requests


def supervise(work: Callable[[Requests], None], reloads: bool = False) -> NoReturn:
    """Runs work until it ends or a signal stops it, then exits 0. Its errors are raised here.

    Python handles signals only between bytecodes of the main thread, and the compiler can hold a
    thread for seconds. So the main thread does nothing but wait, and has the last word. A pipe
    wakes it, whichever thread a signal lands on.
    """
    asleep, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell)
    requests = _catch_signals(reloads)
    future = in_background(lambda: work(requests))
    future.add_done_callback(lambda _: os.write(bell, b"."))
    while not (future.done() or requests.stop.is_set()):
        os.read(asleep, 1)
    done = wait([future], STOP_DEADLINE_S).done
    from streamdet.logs import flush_logs

    flush_logs(_LAST_LINES_S)
    if done:
        future.result()
    leftovers.exit_now(0)  # an orderly exit can crash a thread that is still compiling
