"""Where the targets of a recording are."""

import json
import math
from dataclasses import asdict, dataclass

import numpy as np

from streamdet.errors import StreamdetError

TARGET, CLUTTER, NEITHER = 1, 0, -1
_VERSION = 1


@dataclass(frozen=True)
class TargetPath:
    """One target's straight path through the cells."""

    cell: float  # at pulse 0, counted from 1
    spill_near: float = 0.0  # cells this much nearer also hold some of its echo
    spill_far: float = 0.0
    cells_per_pulse: float = 0.0
    first_pulse: int = 0
    end_pulse: int | None = None  # None: to the end of the recording

    def cell_at(self, pulse: np.ndarray) -> np.ndarray:
        return self.cell + self.cells_per_pulse * pulse


@dataclass(frozen=True)
class Truth:
    """The paths of all the targets. With none, the recording is known to be clutter alone."""

    paths: tuple[TargetPath, ...] = ()

    @classmethod
    def stationary(cls, primary: int, span: tuple[int, int] | None = None) -> Truth:
        """One target that stays put. Cells count from 1; `span` is its first and last cell."""
        first, last = span or (primary, primary)
        return cls((TargetPath(primary, primary - first, last - primary),))

    def labels(self, end_pulse: np.ndarray, window_pulses: int, cells: int) -> np.ndarray:
        """int8 [n, cell] for the windows that end at `end_pulse[n]`.

        1 is the cell nearest a target in the middle of a window that it fills. -1 is any other
        cell that holds some of its echo during the window. 0 is clutter.
        """
        end = np.asarray(end_pulse, np.float64)[:, None]
        start = end - window_pulses
        cell = np.arange(1, cells + 1)
        primary, touched = np.zeros((2, len(end), cells), bool)
        for path in self.paths:
            last = math.inf if path.end_pulse is None else path.end_pulse
            ends = path.cell_at(start), path.cell_at(end)
            nearest = np.minimum(*ends) - max(path.spill_near, 0.5)
            farthest = np.maximum(*ends) + max(path.spill_far, 0.5)
            present = (end > path.first_pulse) & (start < last)
            throughout = (np.maximum(start, 0) >= path.first_pulse) & (end <= last)
            touched |= present & (nearest <= cell) & (cell <= farthest)
            primary |= throughout & (cell == np.rint(path.cell_at((start + end) / 2)))
        return np.select([primary, touched], [TARGET, NEITHER], CLUTTER).astype(np.int8)

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION, "paths": [asdict(path) for path in self.paths]})

    @classmethod
    def from_json(cls, text: str) -> Truth:
        try:
            stored = json.loads(text)
            if stored["version"] != _VERSION:
                raise ValueError(f"version {stored['version']}, and this release reads {_VERSION}")
            return cls(tuple(TargetPath(**path) for path in stored["paths"]))
        except (ValueError, KeyError, TypeError) as error:
            raise StreamdetError(f"its record of the targets is unreadable: {error}") from None
