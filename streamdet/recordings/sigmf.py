"""SigMF. A sample is a pulse, and its channels are the cells of each polarization in turn."""

import json
import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from sigmf.error import SigMFError
from sigmf.hashing import calculate_sha512
from sigmf.sigmffile import dtype_info

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION, Block, Layout
from streamdet.recordings.hints import Hints
from streamdet.recordings.recording import Recording, chunk_pulses
from streamdet.recordings.sigmf_captures import in_pulses, read_captures, site_of, whole
from streamdet.recordings.truth import Truth
from streamdet.samples import SampleType

META, DATA, AZIMUTH = ".sigmf-meta", ".sigmf-data", ".sigmf-azimuth"
EXTENSION = {"name": "streamdet", "version": "1.0.0", "optional": True}
OWN_FIELDS = [field.name for field in fields(Layout) if field.name not in ("prf_hz", "carrier_hz")]


def sibling(path: str | os.PathLike[str], suffix: str) -> Path:
    """One file of a recording, from its stem or from any of its files."""
    path = Path(path)
    stem = path.stem if path.suffix in (META, DATA, AZIMUTH, ".sigmf") else path.name
    return path.with_name(stem + suffix)


def open_sigmf(path: Path, hints: Hints) -> Recording:
    try:
        return _open(sibling(path, META), hints)
    except StreamdetError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        IndexError,
        OverflowError,
        SigMFError,
    ) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise StreamdetError(f"it is not valid SigMF metadata: {cause}") from None


def _open(meta_path: Path, hints: Hints) -> Recording:
    meta = json.loads(meta_path.read_bytes())
    info, listed = meta["global"], meta.get("captures") or [{}]
    _check_support(info)
    form = dtype_info(info["core:datatype"])
    layout, folded = _layout(info, listed, hints)
    kind = SampleType(np.dtype(form["component_dtype"]), not form["is_complex"])
    size = kind.checked(info["core:datatype"], layout).pulse_bytes(layout)
    data_path, azimuth_path = sibling(meta_path, DATA), sibling(meta_path, AZIMUTH)
    if "core:dataset" in info:
        data_path = meta_path.with_name(Path(info["core:dataset"]).name)
    data_bytes = data_path.stat().st_size - whole(info, "core:trailing_bytes")
    if (digest := info.get("core:sha512")) and digest.lower() != calculate_sha512(data_path):
        raise StreamdetError(f"{data_path.name} is damaged or incomplete: core:sha512 differs")
    first_index = whole(info, "core:offset")
    if folded:
        listed, first_index = [in_pulses(each, first_index, layout.cells) for each in listed], 0
    captures = read_captures(listed, layout, first_index, data_bytes, size)

    def source() -> Iterator[Block]:
        for capture in captures:
            for done in range(0, capture.pulses, chunk_pulses(layout)):
                count = min(chunk_pulses(layout), capture.pulses - done)
                yield Block(
                    capture.layout,
                    kind.read(data_path, capture.offset_bytes + done * size, count, layout),
                    capture.first_pulse + done,
                    None if capture.time is None else capture.time + done / layout.prf_hz,
                    _read_azimuth(azimuth_path, capture.first_sample + done, count),
                )

    truth = Truth.from_json(info["streamdet:truth"]) if "streamdet:truth" in info else None
    pulses = sum(capture.pulses for capture in captures)
    start_time = captures[0].time if captures else None
    retuned = any(capture.layout.carrier_hz != layout.carrier_hz for capture in captures)
    return Recording(
        meta_path.name, layout, pulses, source, start_time, None, truth, "SigMF", retuned
    )


def _check_support(info: dict[str, Any]) -> None:
    if info.get("core:metadata_only"):
        raise StreamdetError("it is metadata only, and has no samples")
    if str(info.get("core:version", "1")).lstrip("v").partition(".")[0] not in ("0", "1"):
        raise StreamdetError(f"it is SigMF {info['core:version']!r:.20}, and version 1 is read")
    listed = info.get("core:extensions", [])
    if isinstance(listed, dict):  # before version 1
        listed = [
            {"name": k, "version": "1.", "optional": v == "optional"} for k, v in listed.items()
        ]
    for extension in listed:
        if extension["name"] != EXTENSION["name"]:
            if not extension.get("optional", True):
                raise StreamdetError(
                    f"it requires the extension {extension['name']!r:.40}, which is not supported"
                )
        elif not extension["version"].startswith("1."):
            raise StreamdetError(f"it needs a later release (extension {extension['version']})")


def _layout(
    info: dict[str, Any], listed: list[dict[str, Any]], hints: Hints
) -> tuple[Layout, bool]:
    """With it comes whether its one channel holds a radio's chirps, end to end."""
    stated = {name: info.get(f"streamdet:{name}") for name in OWN_FIELDS}
    pols = stated["pols"] = tuple(stated["pols"] or hints.channels or (UNKNOWN_POLARIZATION,))
    channels = whole(info, "core:num_channels", 1)
    stated["cells"], left_over = divmod(channels, len(pols))
    if left_over:
        raise StreamdetError(
            f"its {channels} channels do not divide into {len(pols)} polarizations"
        )
    stated |= site_of(info) or next(filter(None, map(site_of, listed)), {})
    carrier_hz = next(filter(None, (capture.get("core:frequency") for capture in listed)), None)
    rate_hz = info.get("core:sample_rate")
    if folded := bool(hints.waveform) and channels == 1:
        stated |= _chirps_in(rate_hz or hints.sample_rate, hints)
    else:
        stated["prf_hz"] = rate_hz
    return hints.layout(carrier_hz=carrier_hz, **stated), folded


def _chirps_in(rate_hz: float | None, hints: Hints) -> dict[str, Any]:
    if hints.cells:
        prf_hz = hints.prf or (rate_hz and rate_hz / hints.cells)
        return {"cells": hints.cells, "prf_hz": prf_hz, "sample_rate_hz": rate_hz}
    period = rate_hz / hints.prf if rate_hz and hints.prf else 0.5
    if not rate_hz or abs(period - round(period)) > 0.1:
        raise StreamdetError("its chirps lie end to end: give the samples of each with --cells N")
    return {"cells": round(period), "prf_hz": rate_hz / round(period), "sample_rate_hz": rate_hz}


def _read_azimuth(path: Path, first: int, count: int) -> np.ndarray | None:
    if not path.exists():
        return None
    azimuth_deg = np.fromfile(path, "<f4", count, offset=4 * first)
    if np.isnan(azimuth_deg).all():
        return None
    return np.pad(azimuth_deg, (0, count - len(azimuth_deg)), constant_values=np.nan)
