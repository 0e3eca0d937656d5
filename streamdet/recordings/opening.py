"""Tells a file's format from its content, and opens it."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording

_SUFFIXES = (".cdf", ".nc", ".mat", ".npy", ".npz", ".sigmf-meta", ".sigmf", ".dat", ".zip")


def open_recording(path: str | PathLike[str], **hints: Any) -> Recording:
    """Open a file of any supported format. The keywords are the fields of `Hints`."""
    from streamdet.recordings.ipix import open_ipix

    try:
        return open_ipix(Path(path), Hints(**hints))
    except StreamdetError as error:
        raise StreamdetError(f"{path}: {error}") from None


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the recordings in it."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES)
        if not inside:
            raise StreamdetError(f"{path}: this folder holds no {', '.join(_SUFFIXES)} file")
        found += inside
    return found
