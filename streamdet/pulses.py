"""What a stream of pulses looks like, and one block of it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamdet.errors import StreamdetError

HOP_S = 0.064
POLARIZATIONS = ("HH", "HV", "VH", "VV")
UNKNOWN_POLARIZATION = "XX"
WAVEFORMS = FMCW, FMCW_REAL, LFM, COMPRESSED = "fmcw", "fmcw-real", "lfm", "compressed"
LIGHT_MPS = 299_792_458.0

MAX_CELLS = 32_768
MIN_PRF_HZ, MAX_PRF_HZ = 250.0, 20_000.0
MAX_SAMPLES_PER_S = 100e6

ASSUMED_SPACING_M = 15.0
ASSUMED_CARRIER_HZ = 9.39e9
ASSUMED_BEAMWIDTH_DEG = 1.0


def whole_hops(seconds: float) -> int:
    """The whole number of hops nearest to a time."""
    return round(seconds / HOP_S)


def pol_names(pols: str | Iterable[str]) -> tuple[str, ...]:
    """("HH", "VV") from "hh,vv", "HH VV" or a list of the two."""
    text = pols if isinstance(pols, str) else " ".join(pols)
    return tuple(text.upper().replace(",", " ").split())


@dataclass(frozen=True)
class Layout:
    """The shape and geometry of a stream. What nobody stated is None."""

    prf_hz: float
    cells: int
    pols: tuple[str, ...] = (UNKNOWN_POLARIZATION,)
    first_range_m: float | None = None
    spacing_m: float | None = None
    carrier_hz: float | None = None
    beamwidth_deg: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None  # positive to the east
    waveform: str | None = None  # with a chirp's, the cell axis holds its raw samples
    bandwidth_hz: float | None = None  # negative for a chirp that falls
    chirp_time_s: float | None = None
    sample_rate_hz: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "pols", pol_names(self.pols))
        for name, value, low, high in (
            ("PRF in Hz", self.prf_hz, MIN_PRF_HZ, MAX_PRF_HZ),
            ("number of cells", self.cells, 1, MAX_CELLS),
            ("first range in metres", self.first_range_m, -1e4, 1e7),
            ("cell spacing in metres", self.spacing_m, 0.1, 1e4),
            ("carrier in Hz", self.carrier_hz, 1e8, 3e11),
            ("beamwidth in degrees", self.beamwidth_deg, 0.01, 360),
            ("latitude in degrees", self.latitude_deg, -90, 90),
            ("longitude in degrees", self.longitude_deg, -180, 180),
            (
                "size of the bandwidth in Hz",
                self.bandwidth_hz and abs(self.bandwidth_hz),
                1e4,
                1e11,
            ),
            ("chirp time in seconds", self.chirp_time_s, 1e-8, 1.001 / max(self.prf_hz, 1)),
            ("sample rate in Hz", self.sample_rate_hz, 1e3, 1e11),
        ):
            if value is not None and not low <= value <= high:
                raise StreamdetError(f"the {name} must be from {low:g} to {high:g}, not {value:g}")
        if self.waveform not in (None, *WAVEFORMS):
            raise StreamdetError(f"the waveform must be fmcw or lfm, not {self.waveform!r:.40}")
        if self.cells % 1:
            raise StreamdetError(f"the number of cells must be whole, not {self.cells:g}")
        object.__setattr__(self, "cells", int(self.cells))  # MATLAB keeps counts as floats
        named = len(set(self.pols) & set(POLARIZATIONS)) == len(self.pols) > 0
        if not named and self.pols != (UNKNOWN_POLARIZATION,):
            raise StreamdetError(
                f"polarizations must be distinct ones of {', '.join(POLARIZATIONS)}, "
                f"not {self.pols!r:.60}"
            )
        if self.prf_hz * self.cells * len(self.pols) > MAX_SAMPLES_PER_S:
            raise StreamdetError(
                f"{self.cells} cells x {len(self.pols)} polarizations at {self.prf_hz:g} Hz "
                f"is over the limit of {MAX_SAMPLES_PER_S:g} samples a second"
            )

    def pulses(self, seconds: float) -> int:
        """The whole number of pulses nearest to a time."""
        return round(seconds * self.prf_hz)

    @property
    def raw(self) -> bool:
        """Whether it is still to be compressed in range."""
        stated = self.waveform or self.bandwidth_hz or self.chirp_time_s or self.sample_rate_hz
        return bool(stated) and self.waveform != COMPRESSED

    @property
    def dechirped(self) -> bool:
        """Only then do real samples hold the phase."""
        return self.waveform in (FMCW, FMCW_REAL)

    @property
    def hop_pulses(self) -> int:
        """Pulses between two decisions: the most that fit in 0.064 s."""
        return math.floor(HOP_S * self.prf_hz + 1e-6)

    @property
    def working_spacing_m(self) -> float:
        """The spacing that processing uses. Never report it: it may be assumed."""
        return self.spacing_m or ASSUMED_SPACING_M

    @property
    def working_wavelength_m(self) -> float:
        """The wavelength that processing uses. Never report it: it may be assumed."""
        return LIGHT_MPS / (self.carrier_hz or ASSUMED_CARRIER_HZ)

    @property
    def working_beamwidth_deg(self) -> float:
        return self.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG

    def range_m(self, index: float) -> float | None:
        """The range of the cell at an array index (from 0), if it is known."""
        if self.first_range_m is None or self.spacing_m is None:
            return None
        return self.first_range_m + index * self.spacing_m

    def narrowed(self, cells: slice) -> Layout:
        """Of the cells at these indices."""
        first_m = self.range_m(cells.start) if cells.start else self.first_range_m
        return replace(self, cells=cells.stop - cells.start, first_range_m=first_m)

    def velocity_mps(self, doppler_hz: float) -> float | None:
        """The radial speed of a Doppler shift, with its sign, if the carrier is known."""
        if self.carrier_hz is None:
            return None
        return doppler_hz * self.working_wavelength_m / 2


@dataclass(frozen=True)
class Clock:
    """The Unix time of one pulse, numbered as `end_pulse` is, if the stream states it."""

    pulse: int = 0
    time: float | None = None

    def at(self, pulse: int, layout: Layout) -> float | None:
        """To the microsecond, so that it does not depend on which block set the clock."""
        if self.time is None:
            return None
        return round(self.time + (pulse - self.pulse) / layout.prf_hz, 6)


@dataclass(frozen=True)
class Block:
    """Consecutive pulses. A jump in `first_pulse` between two blocks is a gap."""

    layout: Layout
    samples: np.ndarray  # complex64 [pulse, pol, cell], as received
    first_pulse: int
    time: float | None = None  # Unix time of the first pulse
    azimuth_deg: np.ndarray | None = None  # float32 [pulse]

    @property
    def end_pulse(self) -> int:
        return self.first_pulse + len(self.samples)

    @property
    def clock(self) -> Clock:
        return Clock(self.first_pulse, self.time)

    def part(self, start: int, stop: int | None = None) -> Block:
        """Some of the pulses, by their index in this block."""
        return Block(
            self.layout,
            self.samples[start:stop],
            self.first_pulse + start,
            None if self.time is None else self.time + start / self.layout.prf_hz,
            None if self.azimuth_deg is None else self.azimuth_deg[start:stop],
        )

    def on_hops_of(self, hop_pulse: int) -> Block:
        """What a detector must start from, to decide when one with a hop at this pulse does."""
        return self.part((hop_pulse - self.first_pulse) % self.layout.hop_pulses)

    def follows(self, earlier: Block) -> bool:
        """Whether the two could have been one block."""
        if earlier.end_pulse != self.first_pulse or earlier.layout != self.layout:
            return False
        due = earlier.clock.at(self.first_pulse, self.layout)
        on_time = abs((due or 0) - (self.time or 0)) < 1e-5
        return on_time and (earlier.azimuth_deg is None) == (self.azimuth_deg is None)

    @staticmethod
    def joined(parts: Sequence[Block]) -> Block:
        """One block from some that follow each other."""
        if len(parts) == 1:
            return parts[0]
        azimuths = [part.azimuth_deg for part in parts if part.azimuth_deg is not None]
        return replace(
            parts[0],
            samples=np.concatenate([part.samples for part in parts]),
            azimuth_deg=np.concatenate(azimuths) if azimuths else None,
        )

    def pieces(self, most_pulses: int) -> Iterator[Block]:
        """This block, cut into blocks of at most so many pulses."""
        for start in range(0, len(self.samples), most_pulses):
            yield self.part(start, start + most_pulses)


def checked_block(
    layout: Layout,
    samples: np.ndarray,
    first_pulse: int,
    time: float | None,
    azimuth_deg: np.ndarray | float | None,
) -> Block:
    """A block from a caller's arrays. A lone polarization needs no axis, and one angle will do."""
    samples, shape = np.asarray(samples), (len(layout.pols), layout.cells)
    if not (np.iscomplexobj(samples) or layout.dechirped):
        raise StreamdetError(f"samples must be complex I/Q, not {samples.dtype}")
    if samples.ndim == 2 and shape[0] == 1:
        samples = samples[:, None]
    if samples.shape[1:] != shape:
        raise StreamdetError(
            f"samples must be [pulse, {shape[0]} pols, {shape[1]} cells], not {samples.shape}"
        )
    azimuths = None if azimuth_deg is None else np.asarray(azimuth_deg)
    if azimuths is not None and azimuths.ndim == 0:
        azimuths = np.full(len(samples), azimuths)
    if azimuths is not None and azimuths.shape != (len(samples),):
        raise StreamdetError(f"azimuth_deg must be one angle, or {len(samples)} of them")
    return Block(layout, samples, first_pulse, time, azimuths)
