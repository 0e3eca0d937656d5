"""Temporary files and folders, which must not outlive the process however it is told to end."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_paths: set[Path] = set()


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
def remove_all() -> None:
    for path in list(_paths):
        remove(path)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = note(Path(tempfile.mkdtemp(prefix="streamdet-")))
    try:
        yield folder
    finally:
        remove(folder)
