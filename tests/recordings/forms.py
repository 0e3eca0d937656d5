"""Writes samples [pulse, pol, cell] as other people's programs do."""

import h5py
import numpy as np
from scipy.io import netcdf_file


def integers(*shape, seed=0):
    parts = np.random.default_rng(seed).integers(-100, 100, (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def write_cdf(path, counts, adc=(0, 1, 2, 3), scalar="f", azimuth=None, unsigned=False, **texts):
    """counts is [sweep, (transmit,) cell, ADC], as uint8 or int16."""
    axes = (
        ("nsweep", "ntxpol", "nrange", "nadc") if counts.ndim == 4 else ("nsweep", "nrange", "nadc")
    )
    stored = counts.view("i1") if counts.dtype == np.uint8 else counts
    names = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")
    with netcdf_file(path, "w") as nc:
        for name, text in {"TX_polarization": "A", **texts}.items():
            setattr(nc, name, text)
        for axis, size in zip(axes, counts.shape, strict=True):
            nc.createDimension(axis, size)
        for name, kind, dimensions, value in (
            ("RF_frequency", "f", (), 9.39),
            ("PRF", scalar, (), 1000),
            ("decimation", scalar, (), 2),
            ("range", "f", ("nrange",), 3201.0002 + 30 * np.arange(counts.shape[-2])),
            ("azimuth_angle", "f", ("nsweep",), 128.9 if azimuth is None else azimuth),
            ("radar_lat", "f", (), 44.62),
            ("radar_lon", "f", (), 63.43),
            *((name, scalar, (), index) for name, index in zip(names, adc, strict=False)),
            ("adc_data", stored.dtype.char, axes, stored),
        ):
            nc.createVariable(name, kind, dimensions).data[...] = value
        if unsigned:
            nc.variables["adc_data"]._Unsigned = "true"
    return path


def write_mat73(path, variables):
    """HDF5 after a 512-byte header, with reversed axes and complex values as a compound."""

    def store(group, name, value):
        if isinstance(value, dict):
            struct = group.create_group(name)
            struct.attrs["MATLAB_class"] = np.bytes_("struct")
            for field, inner in value.items():
                store(struct, field, inner)
            return
        kind = "char" if isinstance(value, str) else "double"
        value = np.atleast_2d(np.array([*map(ord, value)], "u2") if kind == "char" else value).T
        if np.iscomplexobj(value):
            value = np.rec.fromarrays([value.real, value.imag], [("real", "f8"), ("imag", "f8")])
        chunks = (*(1,) * (value.ndim - 1), min(value.shape[-1], 4000))  # columns, as MATLAB's
        packing = {"chunks": chunks, "compression": 1} if value.size > 100 else {}
        group.create_dataset(name, data=value, **packing).attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
