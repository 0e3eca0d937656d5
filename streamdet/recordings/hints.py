"""What the user says about a file, where the file itself does not."""

from dataclasses import dataclass
from typing import Any

import structlog

from streamdet.errors import StreamdetError
from streamdet.geometry import OPTION_FIELDS
from streamdet.pulses import Layout, pol_names

log = structlog.get_logger()


class UnknownPrfError(StreamdetError):
    """Neither the file nor the user states the PRF."""


@dataclass(frozen=True)
class Hints:
    """Each has the name of its command-line option."""

    prf: float | None = None  # Hz
    spacing: float | None = None  # metres
    carrier: float | None = None  # Hz
    first_range: float | None = None  # metres
    azimuth: float | None = None  # degrees, like the next three
    beamwidth: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    waveform: str | None = None  # of raw chirps, like the next three
    bandwidth: float | None = None  # Hz
    chirp_time: float | None = None  # seconds
    sample_rate: float | None = None  # Hz
    variable: str | None = None  # which array of a MATLAB or .npz file, or member of a zip
    axes: str | None = None  # the array's axes in order, such as "cell,pulse"
    channels: tuple[str, ...] | None = None  # the polarizations along the array's pol axis
    like_adc: int | None = None  # IPIX: the ADC index of the like receiver's I, 0 or 2
    frame_rate: float | None = None  # Hz, of an array's frames
    sample_type: str | None = None  # of a file of bare samples, like the next
    cells: int | None = None

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise StreamdetError("give both --latitude and --longitude, or neither")
        if self.azimuth is not None and not 0 <= self.azimuth <= 360:
            raise StreamdetError(f"--azimuth must be from 0 to 360, not {self.azimuth:g}")
        if self.channels is not None:
            object.__setattr__(self, "channels", pol_names(self.channels))

    def layout(self, **stated: Any) -> Layout:
        """A layout from the fields that a file states, with the hints for the rest."""
        fields = {name: value for name, value in stated.items() if value is not None}
        for option, name in {"prf": "prf_hz", **OPTION_FIELDS}.items():
            if (hint := getattr(self, option)) is None:
                continue
            own = fields.setdefault(name, hint)
            if own != hint and (name == "waveform" or abs(own - hint) > 1e-4 * abs(hint)):
                flag = option.replace("_", "-")
                log.warning(f"--{flag} is ignored: the file states its own", **{name: own})
        if "prf_hz" not in fields:
            raise UnknownPrfError("it does not state its PRF: give it with --prf HZ")
        return Layout(**fields)
