"""Tells a file's format from its content, whatever it is called, and opens it."""

import os
import re
import struct
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from streamdet import leftovers
from streamdet.errors import StreamdetError
from streamdet.names import readable
from streamdet.pulses import Block
from streamdet.recordings import containers
from streamdet.recordings.archives import COMPRESSED, unpack
from streamdet.recordings.arrays import open_arrays
from streamdet.recordings.bare import open_bare
from streamdet.recordings.hints import Hints
from streamdet.recordings.ipix import open_ipix
from streamdet.recordings.recording import Recording
from streamdet.recordings.text import read_text

_SUFFIXES = (
    ".cdf",
    ".nc",
    ".mat",
    ".h5",
    ".hdf5",
    ".npy",
    ".npz",
    ".sigmf-meta",
    ".sigmf",
    ".dat",
    ".zip",
    ".tar",
    ".tgz",
)
_BARE_SUFFIXES = (".bin", ".dat", ".raw", ".iq", ".cfile")
_OCTAVE = "it is in one of Octave's own formats: in Octave, load it and use save -v7"
_HDF5_MAGIC = b"\x89HDF"
_ARRAY_READERS: dict[str, Callable[[Path], dict[str, containers.Stored]]] = {
    "MATLAB 4": containers.read_matlab5,
    "MATLAB 5": containers.read_matlab5,
    "MATLAB 7.3": containers.read_hdf5,
    "HDF5": containers.read_hdf5,
    "NumPy": containers.read_npy,
    "NumPy archive": containers.read_npz,
    "text": read_text,
    "Octave text": read_text,
}


def open_recording(path: str | os.PathLike[str], **hints: Any) -> Recording:
    """Open an IPIX, MATLAB, NumPy, SigMF or text file, or an archive that holds one.

    The keywords say what the file does not, as the command line's options do: see `Hints`.
    """
    with _naming(path):
        told = Hints(**hints)
        recording = _open(Path(path), told, may_unpack=True)
        if not recording.pulses:
            raise StreamdetError("it holds no pulses")
        recording = _compressed(recording) if recording.layout.raw else recording

    def source() -> Iterator[Block]:
        with _naming(path):
            blocks = recording.source()
            while block := _parsed(recording.format.partition(",")[0], next, blocks, None):
                if block.azimuth_deg is None and told.azimuth is not None:
                    block = replace(
                        block, azimuth_deg=np.full(len(block.samples), told.azimuth, "f4")
                    )
                yield block

    return replace(recording, name=readable(Path(path).name), source=source)


def _compressed(raw: Recording) -> Recording:
    from streamdet.frontend.compress import Compression

    def source() -> Iterator[Block]:
        return map(Compression(), raw.source())

    layout = _parsed(raw.format, next, source()).layout
    return replace(raw, layout=layout, source=source, dwell=None, truth=None)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except StreamdetError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise StreamdetError(f"{error.filename or path}: {error.strerror or error}") from None


def _open(path: Path, hints: Hints, may_unpack: bool) -> Recording:
    if not path.exists() and Path(f"{path}.sigmf-meta").exists():
        path = Path(f"{path}.sigmf-meta")
    if hints.sample_type or (hints.cells and not (hints.waveform and "sigmf" in path.suffix)):
        return open_bare(path, hints)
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
    if form == "Octave binary":
        raise StreamdetError(_OCTAVE)
    try:
        variables = _parsed(form, _ARRAY_READERS[form], path)
    except StreamdetError as error:  # a lone real matrix is text like any other
        raise StreamdetError(_OCTAVE) if form == "Octave text" else error from None
    return _parsed(form, open_arrays, variables, path.name, form, hints)


def _parsed(form: str, parse: Callable[..., Any], *args: Any) -> Any:
    try:
        return parse(*args)
    except StreamdetError, ImportError:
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
    if path.suffix == ".sigmf-collection":
        raise StreamdetError("it is a SigMF collection: give its recordings, or their folder")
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
        ("archive", head.startswith((b"PK\x03\x04", *COMPRESSED)) or head[257:262] == b"ustar"),
        ("Octave binary", head.startswith(b"Octave-1-")),
        ("MATLAB 4", _is_matlab4(head)),
        ("Octave text", b"# name: " in head and b"\n# type: " in head),
        ("text", b"\0" not in head),
    ):
        if matches:
            return form
    raise StreamdetError(
        "it is not an IPIX netCDF, MATLAB, NumPy or SigMF file, nor I/Q text in UTF-8; "
        "for bare samples, give --sample-type and --cells"
    )


def _is_matlab4(head: bytes) -> bool:
    """It has no magic number: five small integers, then a variable's name."""
    for order in "<>" if len(head) > 20 else ():
        form, _, _, imaginary, length = struct.unpack_from(f"{order}5i", head)
        name = head[20 : 20 + length].decode("latin-1")
        if 0 <= form < 5000 and imaginary in (0, 1) and name[-1:] == "\0":
            return name[:-1].isidentifier()
    return False


def _holds_only_arrays(path: Path) -> bool:
    with _parsed("zip", zipfile.ZipFile, path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def _open_archive(path: Path, hints: Hints) -> Recording:
    folder = leftovers.note(Path(tempfile.mkdtemp(prefix="streamdet-")))
    try:
        member, named = _parsed("archive", unpack, path, folder, hints.variable)
        recording = _open(member, replace(hints, variable=None) if named else hints, False)
    except BaseException:
        leftovers.remove(folder)
        raise
    # The samples are read later, so the unpacked file lives as long as anything can read it.
    weakref.finalize(recording.source, leftovers.remove, folder)
    return replace(recording, format=f"{recording.format}, archived")


def find_recordings(paths: Iterable[Path], bare: bool = False) -> list[Path]:
    """The paths, with each folder replaced by the recordings in it."""
    found, suffixes = [], _BARE_SUFFIXES if bare else _SUFFIXES
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.iterdir()
            if re.sub(r"\.(gz|xz|bz2)$", "", file.name.lower()).endswith(suffixes)
            and file.is_file()
            and not file.name.startswith(".")
        )
        if not inside:
            raise StreamdetError(f"{path}: this folder holds no {', '.join(suffixes)} file")
        found += inside
    return found
