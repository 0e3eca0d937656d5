"""Writes 8-bit samples in the layout of the Dartmouth IPIX files."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.recordings.drafts import replacing
from streamdet.recordings.ipix import CHANNELS, DATE_FORMAT, TRUTH_ATTRIBUTE
from streamdet.recordings.recording import Recording

MAX_BYTES = 10**9  # SciPy builds the whole file in memory
_ADC = {"like": 0, "cross": 2}
_FLAT_COUNTS = 137  # fills a channel that the recording lacks, as a dead receiver would


def write_ipix(path: Path, recording: Recording, azimuth_deg: float | None = None) -> None:
    """The recording must have no gaps. Its samples are rounded, and clipped to 0 to 255."""
    layout = recording.layout
    if not set(layout.pols) <= set(CHANNELS):
        raise StreamdetError("an IPIX file needs named polarizations")
    transmits = sorted({CHANNELS[pol][0] for pol in layout.pols})
    shape = (recording.pulses, len(transmits), layout.cells, 4)
    if np.prod(shape, dtype=float) > MAX_BYTES:
        raise StreamdetError(
            f"an IPIX file is limited to {MAX_BYTES / 1e9:g} GB: write SigMF instead"
        )

    with replacing(path) as draft, netcdf_file(draft, "w") as nc:
        _describe(nc, recording, path.name, "A" if len(transmits) == 2 else "HV"[transmits[0]])
        if azimuth_deg is not None:
            _add(nc, "azimuth_angle", azimuth_deg, "degrees", ("nsweep",))
        axes = (
            ("nsweep", "ntxpol", "nrange", "nadc")
            if len(transmits) == 2
            else ("nsweep", "nrange", "nadc")
        )
        counts = nc.createVariable("adc_data", "b", axes).data.view(np.uint8).reshape(shape)
        counts[...] = _FLAT_COUNTS
        for block in recording.blocks():
            parts = np.rint(block.samples[..., None].view(np.float32)).clip(0, 255)
            for index, pol in enumerate(layout.pols):
                transmit, receiver = CHANNELS[pol]
                sweeps = counts[block.first_pulse : block.end_pulse, transmits.index(transmit)]
                sweeps[..., _ADC[receiver] : _ADC[receiver] + 2] = parts[:, index]


def _describe(nc: Any, recording: Recording, name: str, transmit: str) -> None:
    layout = recording.layout
    nc.Campaign = f"{recording.format}, written by streamdet: not a recorded dwell"
    nc.TX_polarization, nc.NetCDF_file_name = transmit, name.encode()
    if recording.start_time is not None:
        nc.Data_collection_date = datetime.fromtimestamp(recording.start_time, UTC).strftime(
            DATE_FORMAT
        )
    if recording.truth is not None:
        setattr(nc, TRUTH_ATTRIBUTE, recording.truth.to_json())
    sizes = {"nrange": layout.cells, "nsweep": recording.pulses, "ntxpol": 2, "nadc": 4}
    for dimension, size in sizes.items():
        nc.createDimension(dimension, size)
    for receiver, index in _ADC.items():
        for part, offset in (("I", 0), ("Q", 1)):
            nc.createVariable(f"adc_{receiver}_{part}", "i", ()).data[...] = index + offset
    _add_geometry(nc, layout)


def _add_geometry(nc: Any, layout: Layout) -> None:
    for name, value, scale, units in (
        ("PRF", layout.prf_hz, 1, "Hertz"),
        ("RF_frequency", layout.carrier_hz, 1e-9, "GHz"),
        ("antenna_beamwidth", layout.beamwidth_deg, 1, "degrees"),
        ("radar_lat", layout.latitude_deg, 1, "degrees"),
        ("radar_lon", layout.longitude_deg, -1, "degrees"),
    ):
        if value is not None:
            _add(nc, name, value * scale, units)
    if layout.range_m(0) is not None:
        _add(nc, "range", [layout.range_m(n) for n in range(layout.cells)], "metres", ("nrange",))


def _add(nc: Any, name: str, value: Any, units: str, axes: tuple[str, ...] = ()) -> None:
    variable = nc.createVariable(name, "f", axes)
    variable.data[...], variable.units = value, units
