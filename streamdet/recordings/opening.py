"""Tells a file's format from its content, whatever it is called, and opens it."""

import os
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.recordings import containers
from streamdet.recordings.archives import unpack
from streamdet.recordings.arrays import open_arrays
from streamdet.recordings.hints import Hints
from streamdet.recordings.ipix import open_ipix
from streamdet.recordings.recording import Recording
from streamdet.recordings.text import read_text

_SUFFIXES = (".cdf", ".nc", ".mat", ".h5", ".npy", ".npz", ".sigmf-meta", ".sigmf", ".dat", ".zip")
_HDF5_MAGIC = b"\x89HDF"
_ARRAY_READERS: dict[str, Callable[[Path], dict[str, containers.Stored]]] = {
    "MATLAB 5": containers.read_matlab5,
    "MATLAB 7.3": containers.read_hdf5,
    "HDF5": containers.read_hdf5,
    "NumPy": containers.read_npy,
    "NumPy archive": containers.read_npz,
    "text": read_text,
}


def open_recording(path: str | os.PathLike[str], **hints: Any) -> Recording:
    """Open an IPIX, MATLAB, NumPy, SigMF or text file, or an archive that holds one.

    The keywords say what the file does not: `prf`, `spacing`, `carrier`, `first_range`,
    `variable`, `axes`, `channels` and `like_adc`, as on the command line.
    """
    try:
        recording = _open(Path(path), Hints(**hints), may_unpack=True)
        if not recording.pulses:
            raise StreamdetError("it holds no pulses")
    except StreamdetError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise StreamdetError(f"{error.filename or path}: {error.strerror or error}") from None
    return replace(recording, name=Path(path).name)


def _open(path: Path, hints: Hints, may_unpack: bool) -> Recording:
    if not path.exists() and Path(f"{path}.sigmf-meta").exists():
        path = Path(f"{path}.sigmf-meta")
    form = _format(path)
    if form == "netCDF":
        return open_ipix(path, hints)
    if form == "SigMF":
        from streamdet.recordings.sigmf import open_sigmf

        return open_sigmf(path, hints)
    if form == "archive":
        if not may_unpack:
            raise StreamdetError("it is an archive within an archive: unpack it first")
        return _open_archive(path, hints)
    return open_arrays(_parsed(form, _ARRAY_READERS[form], path), path.name, form, hints)


def _parsed(form: str, parse: Callable[..., Any], *args: Any) -> Any:
    try:
        return parse(*args)
    except (StreamdetError, ImportError):
        raise
    except Exception as error:  # each library has its own many ways to report a damaged file
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise StreamdetError(
            f"the {form} file is truncated, damaged or unsupported: {cause}"
        ) from None


def _format(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise StreamdetError("it is not a regular file")
    if path.suffix in (".sigmf-meta", ".sigmf-data"):
        return "SigMF"
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise StreamdetError("the file is empty")
    for form, matches in (
        ("netCDF", head.startswith((b"CDF\x01", b"CDF\x02"))),
        ("MATLAB 7.3", head[512:].startswith(_HDF5_MAGIC)),
        ("MATLAB 5", head[124:128] in (b"\x00\x01IM", b"\x01\x00MI")),
        ("HDF5", head.startswith(_HDF5_MAGIC)),
        ("NumPy", head.startswith(b"\x93NUMPY")),
        ("NumPy archive", head.startswith(b"PK") and _holds_only_arrays(path)),
        ("archive", head.startswith((b"PK\x03\x04", b"\x1f\x8b")) or head[257:262] == b"ustar"),
        ("text", b"\0" not in head),
    ):
        if matches:
            return form
    raise StreamdetError(
        "it is not an IPIX netCDF, MATLAB, NumPy or SigMF file, nor I/Q text in UTF-8"
    )


def _holds_only_arrays(path: Path) -> bool:
    with _parsed("zip", zipfile.ZipFile, path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def _open_archive(path: Path, hints: Hints) -> Recording:
    folder = tempfile.mkdtemp(prefix="streamdet-")
    try:
        member, named = _parsed("archive", unpack, path, Path(folder), hints.variable)
        recording = _open(member, replace(hints, variable=None) if named else hints, False)
    except BaseException:
        shutil.rmtree(folder)
        raise
    # The samples are read later, so the unpacked file lives as long as anything can read it.
    weakref.finalize(recording.source, shutil.rmtree, folder, ignore_errors=True)
    return replace(recording, format=f"{recording.format}, archived")


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the recordings in it."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.iterdir()
            if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")
        )
        if not inside:
            raise StreamdetError(f"{path}: this folder holds no {', '.join(_SUFFIXES)} file")
        found += inside
    return found
