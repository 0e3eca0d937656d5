"""What the user says about a file, where the file itself does not."""

from dataclasses import dataclass
from typing import Any

import structlog

from streamdet.errors import StreamdetError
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
    variable: str | None = None  # which array of a MATLAB or .npz file, or member of a zip
    axes: str | None = None  # the array's axes in order, such as "cell,pulse"
    channels: tuple[str, ...] | None = None  # the polarizations along the array's pol axis
    like_adc: int | None = None  # IPIX: the ADC index of the like receiver's I, 0 or 2

    def __post_init__(self) -> None:
        if self.channels is not None:
            object.__setattr__(self, "channels", pol_names(self.channels))

    def layout(self, **stated: Any) -> Layout:
        """A layout from the fields that a file states, with the hints for the rest."""
        fields = {name: value for name, value in stated.items() if value is not None}
        for name, option, hint in (
            ("prf_hz", "--prf", self.prf),
            ("spacing_m", "--spacing", self.spacing),
            ("carrier_hz", "--carrier", self.carrier),
            ("first_range_m", "--first-range", self.first_range),
        ):
            if hint is not None and abs(fields.setdefault(name, hint) - hint) > 1e-4 * abs(hint):
                log.warning(f"{option} is ignored: the file states its own", **{name: fields[name]})
        if "prf_hz" not in fields:
            raise UnknownPrfError("it does not state its PRF: give it with --prf HZ")
        return Layout(**fields)
