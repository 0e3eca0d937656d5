"""McMaster's IPIX netCDF files: Dartmouth 1993 and Grimsby 1998."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from scipy.io import netcdf_file

from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, Block, Layout
from streamdet.recordings.dwells import find_dwell
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording, chunk_pulses
from streamdet.recordings.truth import Truth

log = structlog.get_logger()

DATE_FORMAT = "%Y/%m/%d %H:%M:%S"
TRUTH_ATTRIBUTE = "streamdet_truth"
# Polarization -> index on the transmit axis, and receiver.
CHANNELS = {"HH": (0, "like"), "HV": (0, "cross"), "VH": (1, "cross"), "VV": (1, "like")}

_TEXTS = ("TX_polarization", "NetCDF_file_name", "Data_collection_date", TRUTH_ATTRIBUTE)
_SINGLE_TRANSMIT = {"H": ("HH", "HV"), "V": ("VH", "VV")}
_AZIMUTH_MEDIAN_PULSES = 9


@dataclass(frozen=True)
class _Header:
    texts: dict[str, str]
    numbers: dict[str, np.ndarray]  # the first values of every variable but the samples
    shape: tuple[int, ...] | None  # of the samples

    def scalar(self, name: str, scale: float = 1.0) -> float | None:
        """A value without its float32 rounding noise. Zero stands for unknown in these files."""
        if name not in self.numbers or not self.numbers[name][0]:
            return None
        return float(f"{self.numbers[name][0] * scale:.7g}")


def open_ipix(path: Path, hints: Hints) -> Recording:
    header = _read_header(path)
    shape = header.shape
    if shape is None:
        raise StreamdetError("it is a netCDF file without adc_data, so not an IPIX recording")
    if len(shape) not in (3, 4) or shape[-1] != 4 or shape[1:-2] not in ((), (1,), (2,)):
        raise StreamdetError(f"adc_data is {shape}, not (nsweep, [ntxpol,] nrange, 4)")
    layout = _layout(header, shape, hints)
    adc = _adc_indices(header, hints)
    start_time = parse_date(header.texts["Data_collection_date"])
    dwell = find_dwell(header.texts["NetCDF_file_name"], start_time)
    truth = dwell.truth if dwell else None
    if stored := header.texts[TRUTH_ATTRIBUTE]:
        dwell, truth = None, Truth.from_json(stored)

    def source() -> Iterator[Block]:
        step = chunk_pulses(layout)
        for first in range(0, shape[0], step):
            counts, azimuth_deg = _read_sweeps(path, first, first + step)
            yield Block(layout, _samples(counts, layout, adc), first, azimuth_deg=azimuth_deg)

    return Recording(path.name, layout, shape[0], source, start_time, dwell, truth, "IPIX netCDF")


def parse_date(text: str) -> float | None:
    """Unix time of a `Data_collection_date`. The files name no time zone: UTC is taken."""
    try:
        return datetime.strptime(text, DATE_FORMAT).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def range_axis(range_m: np.ndarray) -> dict[str, float]:
    """The layout's fields for a list of ranges, without their rounding noise."""
    fields = {"first_range_m": round(float(range_m[0]), 2)}
    if len(range_m) > 1:
        fields["spacing_m"] = round(float(range_m[-1] - range_m[0]) / (len(range_m) - 1), 3)
    return fields


def _read_header(path: Path) -> _Header:
    try:
        with path.open("rb") as file, netcdf_file(file, mmap=True) as nc:
            texts = {name: _text(getattr(nc, name, b"")) for name in _TEXTS}
            shape = nc.variables["adc_data"].shape if "adc_data" in nc.variables else None
            numbers = {
                name: nc.variables[name].data.reshape(-1)[: 1 << 16].astype(np.float64)
                for name in nc.variables
                if name != "adc_data" and nc.variables[name].typecode() != "c"
            }
    except ValueError, TypeError, IndexError, KeyError, OverflowError, MemoryError:
        raise StreamdetError(
            f"the netCDF file is truncated or damaged ({path.stat().st_size:,} bytes)"
        ) from None
    return _Header(texts, {name: values for name, values in numbers.items() if values.size}, shape)


def _text(value: Any) -> str:
    return value.decode("latin-1").strip("\0 ") if isinstance(value, bytes) else ""


def _layout(header: _Header, shape: tuple[int, ...], hints: Hints) -> Layout:
    transmit = header.texts["TX_polarization"].upper()
    pols = POLARIZATIONS if shape[1:-2] == (2,) else _SINGLE_TRANSMIT.get(transmit)
    if pols is None:
        raise StreamdetError(
            f"it has one transmit polarization, but names {transmit!r}, not H or V"
        )
    return hints.layout(
        prf_hz=header.scalar("PRF"),
        cells=shape[-2],
        pols=pols,
        carrier_hz=header.scalar("RF_frequency", 1e9),
        beamwidth_deg=header.scalar("antenna_beamwidth"),
        latitude_deg=header.scalar("radar_lat"),
        longitude_deg=header.scalar("radar_lon", -1),  # stored positive to the west
        **(range_axis(header.numbers["range"]) if "range" in header.numbers else {}),
    )


def _adc_indices(header: _Header, hints: Hints) -> dict[str, tuple[int, ...]]:
    """Receiver -> the ADC indices of its I and Q."""
    names = [f"adc_{receiver}_{part}" for receiver in ("like", "cross") for part in "IQ"]
    if hints.like_adc is None and all(name in header.numbers for name in names):
        order = [int(header.numbers[name][0]) for name in names]
    else:
        if hints.like_adc is None:
            log.info("the file names no ADC channels: taking like = 2, 3 (--like-adc 0 swaps them)")
        like = 2 if hints.like_adc is None else hints.like_adc
        order = [like, like + 1, 2 - like, 3 - like]
    if sorted(order) != [0, 1, 2, 3]:
        raise StreamdetError(f"the ADC channels must be 0 to 3 in some order, not {order}")
    return {"like": tuple(order[:2]), "cross": tuple(order[2:])}


def _read_sweeps(path: Path, first: int, end: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Copies out of a map that is closed again, so that memory does not grow with the file."""
    with netcdf_file(path, mmap=True) as nc:
        counts = nc.variables["adc_data"][first:end].copy()
        sweeps = nc.variables["adc_data"].shape[:1]
        if "azimuth_angle" not in nc.variables or nc.variables["azimuth_angle"].shape != sweeps:
            return counts, None
        # Some Dartmouth sets have isolated wild azimuths, which would read as antenna steps.
        half = _AZIMUTH_MEDIAN_PULSES // 2
        around = np.abs(np.arange(first - half, first + len(counts) + half))
        around = np.where(around < sweeps[0], around, 2 * (sweeps[0] - 1) - around).clip(0)
        azimuth_deg = nc.variables["azimuth_angle"][around].astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(azimuth_deg, _AZIMUTH_MEDIAN_PULSES)
    return counts, np.sort(windows)[:, half].copy()


def _samples(counts: np.ndarray, layout: Layout, adc: dict[str, tuple[int, ...]]) -> np.ndarray:
    if counts.dtype.itemsize == 1:
        counts = counts.view(np.uint8)  # netCDF-3 has no unsigned byte, but the ADC has
    counts = counts.reshape(len(counts), -1, layout.cells, 4)
    samples = np.empty((len(counts), len(layout.pols), layout.cells), np.complex64)
    for index, pol in enumerate(layout.pols):
        transmit, receiver = CHANNELS[pol]
        sweeps = counts[:, min(transmit, counts.shape[1] - 1)]
        samples.real[:, index] = sweeps[..., adc[receiver][0]]
        samples.imag[:, index] = sweeps[..., adc[receiver][1]]
    return samples
