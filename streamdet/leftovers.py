"""Temporary files and the like, which must not outlive the process however it is told to end."""

import atexit
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

_paths: set[Path] = set()
_undos: list[Callable[[], object]] = []


def note(path: Path) -> Path:
    _paths.add(path)
    return path


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    _paths.discard(path)


@atexit.register
def _remove_all() -> None:
    for path in list(_paths):
        remove(path)


@contextmanager
def temporary_folder(parent: Path | None = None, prefix: str = "streamdet-") -> Iterator[Path]:
    folder = note(Path(tempfile.mkdtemp(prefix=prefix, dir=parent)))
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def if_cut_short(undo: Callable[[], object]) -> Iterator[None]:
    """`undo` is called if the process ends through `exit_now` inside this block."""
    _undos.append(undo)
    try:
        yield
    finally:
        _undos.remove(undo)


def exit_now(status: int) -> NoReturn:
    """Clears up and ends the process, without unwinding any thread."""
    try:
        for undo in _undos[::-1]:
            with suppress(Exception):  # the others must still run
                undo()
        _remove_all()
    finally:
        os._exit(status)


def exit_on_signals() -> None:
    """From now on, each signal to stop that is not being ignored ends the process at once.

    An exception would not do: one raised inside a callback of the compiler, a finaliser or an
    extension's import is dropped or becomes another error.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: exit_now(128 + number))
