"""Samples with no header, as GNU Radio's file sink writes them: [pulse, pol, cell, (I, Q)]."""

from pathlib import Path

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording, sliced
from streamdet.transport.wire import SAMPLE_TYPES

log = structlog.get_logger()


def open_bare(path: Path, hints: Hints) -> Recording:
    if hints.sample_type not in SAMPLE_TYPES or hints.cells is None:
        raise StreamdetError(
            f"bare samples need both --cells N and --sample-type {'|'.join(SAMPLE_TYPES)}"
        )
    layout = hints.layout(cells=hints.cells, pols=hints.channels or (UNKNOWN_POLARIZATION,))
    part, shape = SAMPLE_TYPES[hints.sample_type], (len(layout.pols), 2 * layout.cells)
    values = shape[0] * shape[1]

    def read(pulses: slice) -> np.ndarray:
        count, offset = (pulses.stop - pulses.start) * values, pulses.start * values * part.itemsize
        parts = np.fromfile(path, part, count, offset=offset).reshape(-1, *shape)
        return parts.astype(np.float32, copy=False).view(np.complex64)

    pulses, extra = divmod(path.stat().st_size, values * part.itemsize)
    if extra:
        log.warning("it ends within a pulse: check --cells and --sample-type", file=path.name)
    return Recording(path.name, layout, pulses, sliced(layout, pulses, read), format="bare samples")
