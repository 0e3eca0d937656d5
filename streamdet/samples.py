"""How samples are stored, in a message or a file: [pulse, pol, cell], with I before Q."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout

_COMPLEX = {"complex64": "<f4", "int16": "<i2", "int8": "i1", "uint8": "u1"}
_REAL = {"float32": "<f4", "real-int16": "<i2"}


@dataclass(frozen=True)
class SampleType:
    value: np.dtype  # of one I or Q
    real: bool = False

    @classmethod
    def named(cls, name: str, layout: Layout) -> "SampleType":
        if name in _COMPLEX:
            return cls(np.dtype(_COMPLEX[name]))
        if name not in _REAL:
            names = ", ".join([*_COMPLEX, *_REAL])
            raise StreamdetError(f"sample_type must be one of {names}, not {name!r:.40}")
        return cls(np.dtype(_REAL[name]), True).checked(name, layout)

    def checked(self, name: str, layout: Layout) -> "SampleType":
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
