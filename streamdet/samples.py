"""How samples are stored, in a message or a file: [pulse, pol, cell], with I before Q."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout


@dataclass(frozen=True)
class SampleType:
    value: np.dtype  # of one I or Q
    real: bool = False

    @classmethod
    def named(cls, name: str, layout: Layout) -> SampleType:
        if name not in _NAMED:
            names = ", ".join(_NAMED)
            raise StreamdetError(f"sample_type must be one of {names}, not {name!r:.40}")
        return _NAMED[name].checked(name, layout)

    def checked(self, name: str, layout: Layout) -> SampleType:
        if self.real and not layout.dechirped:
            raise StreamdetError(
                f"its samples are real-valued ({name}), and Doppler processing needs the phase, "
                "unless the waveform is fmcw"
            )
        return self

    def pulse_bytes(self, layout: Layout) -> int:
        return (2 - self.real) * self.value.itemsize * len(layout.pols) * layout.cells

    def pulses(self, values: np.ndarray, layout: Layout) -> np.ndarray:
        """complex64 [pulse, pol, cell]. Real samples have a Q of 0."""
        samples = values.astype(np.complex64 if self.real else np.float32, copy=False)
        return samples.view(np.complex64).reshape(-1, len(layout.pols), layout.cells)

    def read(self, path: Path, offset: int, pulses: int, layout: Layout) -> np.ndarray:
        count = pulses * self.pulse_bytes(layout) // self.value.itemsize
        return self.pulses(np.fromfile(path, self.value, count, offset=offset), layout)


_NAMED = {
    "complex64": SampleType(np.dtype("<f4")),
    "int16": SampleType(np.dtype("<i2")),
    "int8": SampleType(np.dtype("i1")),
    "uint8": SampleType(np.dtype("u1")),
    "float32": SampleType(np.dtype("<f4"), real=True),
    "real-int16": SampleType(np.dtype("<i2"), real=True),
}
