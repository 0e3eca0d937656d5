"""A recording from named arrays, with what the variables beside the samples say about them."""

import re
from typing import Any

import numpy as np

from streamdet.pulses import LIGHT_MPS, pol_names
from streamdet.recordings.containers import Stored
from streamdet.recordings.dwells import DWELL_CELLS, find_dwell
from streamdet.recordings.hints import Hints
from streamdet.recordings.ipix import range_axis
from streamdet.recordings.recording import Recording, sliced
from streamdet.recordings.signals import Signal, arrange, choose_signal

_CSIR_SPACING_M = 15.0
_SDRDSP_HEADER = "amplitude_complex_info"
_SDRDSP_COLUMNS = 48
_SDRDSP_RATE_MHZ = 9  # columns, from 0
_SDRDSP_FIRST_RANGE_KM = {"amplitude_complex_T1": 10, "amplitude_complex_T2": 11}


class _Beside:
    """Looks up the small variables, in any letter case."""

    def __init__(self, variables: dict[str, Stored]) -> None:
        self._variables = {name.lower(): stored for name, stored in variables.items()}

    def numbers(self, *names: str, size: int | None = None) -> np.ndarray | None:
        for name in names:
            stored = self._variables.get(name)
            if stored and stored.kind in "iuf" and stored.size and size in (None, stored.size):
                return stored.values().astype(np.float64)
        return None

    def number(self, *names: str, scale: float = 1.0) -> float | None:
        values = self.numbers(*names, size=1)
        return None if values is None else float(f"{values[0] * scale:.7g}")

    def text(self, name: str) -> str:
        stored = self._variables.get(name)
        return " ".join(stored.values().astype(str)) if stored and stored.kind in "US" else ""


def open_arrays(variables: dict[str, Stored], name: str, form: str, hints: Hints) -> Recording:
    beside = _Beside(variables)
    signal = choose_signal(variables, hints.variable)
    header = _sdrdsp_header(variables)
    pols = pol_names(beside.text("pols")) or None
    cube = arrange(signal, hints, pols, _usual_pulses(signal, header))
    pulses, cells = cube.length("pulse"), cube.length("cell")

    stated = _plain_facts(beside, cells)
    if header is not None:
        stated |= _sdrdsp_facts(header, signal.name)
    elif signal.name == "Cdata" and (first_range_m := beside.numbers("pci.range")) is not None:
        stated |= {"first_range_m": float(first_range_m[0]), "spacing_m": _CSIR_SPACING_M}
    layout = hints.layout(cells=cells, pols=cube.pols, **stated)

    azimuth_deg = beside.numbers("azimuth_deg", "azimuth_angle", "azim", size=pulses)
    source = sliced(
        layout, pulses, cube.read, None if azimuth_deg is None else azimuth_deg.astype("f4")
    )
    dwell = find_dwell(beside.text("cdfname"), None) if cells == DWELL_CELLS else None
    truth = dwell.truth if dwell else None
    return Recording(name, layout, pulses, source, None, dwell, truth, f"{form}, {signal.name}")


def _plain_facts(beside: _Beside, cells: int) -> dict[str, Any]:
    interval_s = beside.number("pri_s")
    facts = {
        "prf_hz": round(1 / interval_s, 3) if interval_s else beside.number("prf", "prf_hz"),
        "carrier_hz": beside.number("carrier_hz") or beside.number("rf_frequency", scale=1e9),
        "spacing_m": beside.number("spacing_m"),
        "first_range_m": beside.number("first_range_m"),
    }
    range_m, extracted = beside.numbers("range", "range_m"), beside.number("binidx")
    if range_m is not None and len(range_m) == cells:
        facts |= range_axis(range_m)
    elif range_m is not None and cells == 1 and extracted and 1 <= extracted <= len(range_m):
        # One cell of an IPIX dwell, saved beside the whole dwell's ranges.
        facts |= range_axis(range_m) | range_axis(range_m[int(extracted) - 1 :][:1])
    return facts


def _sdrdsp_header(variables: dict[str, Stored]) -> np.ndarray | None:
    """[pulse, column]."""
    stored = variables.get(_SDRDSP_HEADER)
    if stored is None or len(stored.shape) != 2 or _SDRDSP_COLUMNS not in stored.shape:
        return None
    header = stored.values().reshape(stored.shape)
    return header if stored.shape[1] == _SDRDSP_COLUMNS else header.T


def _sdrdsp_facts(header: np.ndarray, name: str) -> dict[str, float]:
    facts = {}
    if (rate_mhz := float(header[0, _SDRDSP_RATE_MHZ])) > 0:
        facts["spacing_m"] = round(LIGHT_MPS / (2e6 * rate_mhz), 4)
    # A renamed array is an extract, which may start at any range.
    if name in _SDRDSP_FIRST_RANGE_KM:
        facts["first_range_m"] = round(1e3 * float(header[0, _SDRDSP_FIRST_RANGE_KM[name]]), 2)
    return facts


def _usual_pulses(signal: Signal, sdrdsp_header: np.ndarray | None) -> int | None:
    """The number of pulses, where the file's origin settles it."""
    if sdrdsp_header is not None:
        return len(sdrdsp_header)
    return signal.shape[0] if re.fullmatch(r"Cdata|amplitude_complex_T\d", signal.name) else None
