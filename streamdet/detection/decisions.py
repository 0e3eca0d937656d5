"""What the detector hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """One row for each hop that was decided."""

    end_pulse: np.ndarray  # int64 [n]: pulses of the stream consumed, gaps included
    azimuth_deg: np.ndarray  # float64 [n]: NaN where the stream does not say
    score: np.ndarray  # float32 [n, cell]: finite, higher is more like a target
    threshold: np.ndarray  # float32 [n, cell], in the score's units
    detected: np.ndarray  # bool [n, cell]
    rarity: np.ndarray  # float32 [n, cell]: -log10 of how often this sea's clutter scores as high
    doppler_hz: np.ndarray  # float32 [n, cell]: the line that stands highest over the clutter
    strength_db: np.ndarray  # float32 [n, cell]: how far that line stands over the clutter
    live: np.ndarray  # bool [n, cell]: False where no polarization had a whole window

    def __len__(self) -> int:
        return len(self.end_pulse)

    @classmethod
    def none(cls, cells: int) -> Decisions:
        """No rows."""
        real, flag = np.empty((0, cells), np.float32), np.empty((0, cells), bool)
        return cls(
            end_pulse=np.empty(0, np.int64),
            azimuth_deg=np.empty(0),
            **{name: flag if name in ("detected", "live") else real for name in PER_CELL},
        )

    @classmethod
    def join(cls, parts: Sequence[Decisions]) -> Decisions:
        """The rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            **{name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        )


PER_CELL = tuple(f.name for f in fields(Decisions) if f.name not in ("end_pulse", "azimuth_deg"))
