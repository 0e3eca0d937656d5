"""The named arrays in MATLAB, HDF5 and NumPy files, read on demand where the format allows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Index = tuple[slice, ...]
_LONGEST_TEXT = 1024
_MOST_HELD_VALUES = 1 << 25


@dataclass(frozen=True)
class Stored:
    """An array that may still be on disk."""

    shape: tuple[int, ...]
    kind: str  # as NumPy's dtype.kind
    read: Callable[[Index], np.ndarray]

    @classmethod
    def of(cls, value: Any) -> "Stored":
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
    """A struct's fields are named `struct.field`."""
    from scipy.io import loadmat

    def flattened(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Stored]]:
        for name, value in fields.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{prefix}{name}.")
            elif isinstance(value, np.ndarray | np.number | int | float | str):
                yield prefix + name, Stored.of(value)

    with path.open("rb") as file:
        variables = loadmat(file, simplify_cells=True)
    return dict(flattened({k: v for k, v in variables.items() if not k.startswith("__")}, ""))


def read_hdf5(path: Path) -> dict[str, Stored]:
    """MATLAB 7.3, whose axes are put back in MATLAB's order, or any other HDF5 file."""
    import h5py

    found = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.shape is None:
            return
        matlab_class = item.attrs.get("MATLAB_class")
        if matlab_class in (b"char", "char"):
            if item.size <= _LONGEST_TEXT:
                found[name] = Stored.of("".join(map(chr, item[()].ravel())))
            return
        reverse = matlab_class is not None or file.userblock_size > 0
        kind = "c" if item.dtype.names == ("real", "imag") else item.dtype.kind
        read = _Dataset(path, name, reverse).read
        found[name] = Stored(item.shape[::-1] if reverse else item.shape, kind, read)

    with h5py.File(path) as file:
        file.visititems(visit)
    return {name.replace("/", "."): stored for name, stored in found.items()}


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
