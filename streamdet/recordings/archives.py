"""Unpacks a recording from a zip, tar, gzip, xz or bzip2 file (a SigMF archive is one)."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from streamdet.errors import StreamdetError

MAX_UNPACKED_BYTES = 8 * 10**9
COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma, b"BZh": bz2}
_NOT_DATA = ("readme", "license", "licence", ".")
_SIGMF_COMPANIONS = (".sigmf-data", ".sigmf-azimuth")


def unpack(path: Path, folder: Path, wanted: str | None) -> tuple[Path, bool]:
    """The unpacked recording in `folder`, and whether `wanted` named it."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            names = _choose((n for n in zipped.namelist() if not n.endswith("/")), wanted)
            for name in names:
                with zipped.open(name) as member:
                    _copy(member, folder / _base(name))
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            names = _choose((member.name for member in tar if member.isfile()), wanted)
            for name in names:
                if content := tar.extractfile(name):
                    _copy(content, folder / _base(name))
    else:
        names = [path.stem]
        with path.open("rb") as file:
            head = file.read(8)
        (library,) = (each for magic, each in COMPRESSED.items() if head.startswith(magic))
        with library.open(path) as stream:
            _copy(stream, folder / path.stem)
    return folder / _base(names[0]), wanted in (names[0], _base(names[0]))


def _base(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).name


def _choose(members: Iterable[str], wanted: str | None) -> list[str]:
    """The member to open, then any that belong with it."""
    names = [name for name in members if not _base(name).lower().startswith(_NOT_DATA)]
    choices = [name for name in names if not name.endswith(_SIGMF_COMPANIONS)]
    metas = [name for name in choices if name.endswith(".sigmf-meta")]
    chosen = [name for name in choices if wanted in (name, _base(name))] or metas or choices
    if not chosen:
        raise StreamdetError("the archive holds no recording")
    if len(chosen) > 1:
        listed = ", ".join(map(repr, chosen[:20]))
        raise StreamdetError(f"it holds several files; pick one with --variable: {listed}")
    stem = chosen[0].removesuffix(".sigmf-meta")
    own = [stem + suffix for suffix in _SIGMF_COMPANIONS if stem + suffix in names]
    if chosen[0] in metas and f"{stem}.sigmf-data" not in own:  # core:dataset names its samples
        own += [name for name in choices if name not in metas]
    return chosen + own


def _copy(source: IO[bytes], path: Path) -> None:
    limit = min(MAX_UNPACKED_BYTES, shutil.disk_usage(path.parent).free // 2)
    with path.open("wb") as file:
        while part := source.read(1 << 22):
            if file.tell() + len(part) > limit:
                raise StreamdetError(f"it unpacks to over {limit / 1e9:.1f} GB: unpack it yourself")
            file.write(part)
