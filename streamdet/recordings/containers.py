"""The named arrays in MATLAB, HDF5 and NumPy files, read on demand where the format allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Index = tuple[slice, ...]
_LONGEST_TEXT = 1024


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
        read = partial(_read_dataset, path, name, reverse)
        found[name] = Stored(item.shape[::-1] if reverse else item.shape, kind, read)

    with h5py.File(path) as file:
        file.visititems(visit)
    return {name.replace("/", "."): stored for name, stored in found.items()}


def _read_dataset(path: Path, name: str, reverse: bool, index: Index) -> np.ndarray:
    import h5py

    with h5py.File(path) as file:
        values = np.asarray(file[name][index[::-1] if reverse else index])
    if values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return values.T if reverse else values
