"""The named arrays in MATLAB, HDF5 and NumPy files, read on demand where the format allows."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

Index = tuple[slice, ...]
_LONGEST_TEXT = 1024
_OWN = ("MATLAB_", "OCTAVE_")  # attributes that are no settings
_MOST_HELD_VALUES = 1 << 25


@dataclass(frozen=True)
class Stored:
    """An array that may still be on disk."""

    shape: tuple[int, ...]
    kind: str  # as NumPy's dtype.kind
    read: Callable[[Index], np.ndarray]

    @classmethod
    def of(cls, value: Any) -> Stored:
        array = np.asarray(value)
        return cls(array.shape, array.dtype.kind, array.__getitem__)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def values(self) -> np.ndarray:
        return np.ravel(self.read((slice(None),) * len(self.shape)))


def read_npy(path: Path) -> dict[str, Stored]:
    def read(index: Index) -> np.ndarray:
        # Mapped anew each time, so that memory does not grow with the file.
        return np.array(np.load(path, mmap_mode="r")[index])

    mapped = np.load(path, mmap_mode="r")
    return {"array": Stored(mapped.shape, mapped.dtype.kind, read)}


def read_npz(path: Path) -> dict[str, Stored]:
    with np.load(path) as archive:
        return {name: Stored.of(archive[name]) for name in archive.files}


def read_matlab5(path: Path) -> dict[str, Stored]:
    """Also version 4. Members are named as in MATLAB: `struct.field`, `cell{1}`, `array(1)`."""
    from scipy.io import loadmat

    def flattened(name: str, value: Any) -> Iterator[tuple[str, Stored]]:
        if isinstance(value, dict):
            for field, member in value.items():
                yield from flattened(f"{name}.{field}", member)
        elif isinstance(value, list):
            for number, member in enumerate(value, 1):
                yield from flattened(f"{name}({number})", member)
        elif isinstance(value, np.ndarray) and value.dtype == object:
            for number, member in enumerate(value.ravel("F"), 1):
                yield from flattened(f"{name}{{{number}}}", member)
        elif isinstance(value, np.ndarray | np.number | int | float | str):
            yield name, Stored.of(value)

    with path.open("rb") as file:
        variables = loadmat(file, simplify_cells=True)
    named = (flattened(name, value) for name, value in variables.items() if name[:2] != "__")
    return dict(chain(*named))


def read_hdf5(path: Path) -> dict[str, Stored]:
    """MATLAB's or Octave's, whose axes are put back in their order, or any other HDF5 file."""
    import h5py

    with h5py.File(path) as file:
        found = _members(path, file, "", file.userblock_size > 0, set())
        return {name.removeprefix("."): stored for name, stored in found}


def _members(
    path: Path, item: Any, name: str, reverse: bool, seen: set[Any]
) -> Iterator[tuple[str, Stored]]:
    import h5py

    if item is None or item.id in seen:
        return
    seen.add(item.id)
    walk = partial(_members, path, seen=seen)
    for key in item.attrs:
        stored = item.attrs.get_id(key)
        if stored.dtype.kind in "iuf" and stored.shape in ((), (1,)) and not key.startswith(_OWN):
            yield f"{name}.{key}", Stored.of(item.attrs[key])
    reverse |= "MATLAB_class" in item.attrs
    if "OCTAVE_NEW_FORMAT" in item.attrs and "value" in item:
        if "type" in item and b"string" in item["type"][()]:
            yield name, _text(item["value"])
        else:
            yield from walk(item["value"], name, True)
    elif isinstance(item, h5py.Group):
        for key in (key for key in item if not key.startswith("#")):
            cell = reverse and re.fullmatch(r"_(\d+)", key)  # Octave counts a cell's members from 0
            member = f"{name}{{{int(cell[1]) + 1}}}" if cell else f"{name}.{key}"
            yield from walk(item.get(key), member, reverse)
    elif not isinstance(item, h5py.Dataset) or item.shape is None:
        return
    elif h5py.check_ref_dtype(item.dtype):
        struct, _, field = name.rpartition(".")
        for number, link in enumerate(np.ravel(item[()]), 1):
            is_cell = "MATLAB_class" in item.attrs
            member = f"{name}{{{number}}}" if is_cell else f"{struct}({number}).{field}"
            yield from walk(item.file[link] if link else None, member, reverse)
    elif item.attrs.get("MATLAB_class") in (b"char", "char"):
        yield name, _text(item)
    elif h5py.check_string_dtype(item.dtype) and item.size <= _LONGEST_TEXT:
        yield name, Stored.of(np.array(item.asstr(errors="replace")[()], str))
    else:
        kind = "c" if item.dtype.names == ("real", "imag") else item.dtype.kind
        read = _Dataset(path, item.name, reverse).read
        yield name, Stored(item.shape[::-1] if reverse else item.shape, kind, read)


def _text(codes: Any) -> Stored:
    return Stored.of("".join(map(chr, codes[()].ravel())) if codes.size <= _LONGEST_TEXT else "")


class _Dataset:
    """Reads whole HDF5 chunks and keeps them, or each would be decompressed many times over."""

    def __init__(self, path: Path, name: str, reverse: bool) -> None:
        self._path, self._name, self._reverse = path, name, reverse
        self._held: tuple[Index, np.ndarray] | None = None

    def read(self, index: Index) -> np.ndarray:
        import h5py

        with h5py.File(self._path) as file:
            values = self._stored(file[self._name], index[::-1] if self._reverse else index)
        if values.dtype.names:
            values = values["real"] + 1j * values["imag"]
        return values.T if self._reverse else values

    def _stored(self, dataset: Any, index: Index) -> np.ndarray:
        if dataset.chunks is None:
            return np.asarray(dataset[index])
        wanted = [range(size)[part] for size, part in zip(dataset.shape, index, strict=True)]
        whole = tuple(
            slice(part.start // step * step, math.ceil(part.stop / step) * step)
            for part, step in zip(wanted, dataset.chunks, strict=True)
        )
        if math.prod(part.stop - part.start for part in whole) > _MOST_HELD_VALUES:
            return dataset[index]
        if self._held is None or self._held[0] != whole:
            self._held = whole, dataset[whole]
        values = self._held[1]
        if all(part.stop == size for part, size in zip(wanted, dataset.shape, strict=True)):
            self._held = None  # the last pulses have been read
        inside = zip(wanted, whole, strict=True)
        return values[tuple(slice(p.start - w.start, p.stop - w.start) for p, w in inside)]
