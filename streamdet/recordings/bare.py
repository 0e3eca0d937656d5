"""Samples with no header, as GNU Radio's file sink writes them: [pulse, pol, cell, (I, Q)]."""

from pathlib import Path

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording, sliced
from streamdet.samples import SampleType

log = structlog.get_logger()


def open_bare(path: Path, hints: Hints) -> Recording:
    if hints.sample_type is None or hints.cells is None:
        raise StreamdetError("bare samples need both --cells N and --sample-type TYPE")
    layout = hints.layout(cells=hints.cells, pols=hints.channels or (UNKNOWN_POLARIZATION,))
    kind = SampleType.named(hints.sample_type, layout)
    size = kind.pulse_bytes(layout)

    def read(pulses: slice) -> np.ndarray:
        return kind.read(path, pulses.start * size, pulses.stop - pulses.start, layout)

    pulses, extra = divmod(path.stat().st_size, size)
    if extra:
        log.warning("it ends within a pulse: check --cells and --sample-type", file=path.name)
    return Recording(path.name, layout, pulses, sliced(layout, pulses, read), format="bare samples")
