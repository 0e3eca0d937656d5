"""A recording from named arrays, with what the variables beside the samples say about them."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.pulses import FMCW, FMCW_REAL, LIGHT_MPS, Block, Layout, pol_names
from streamdet.recordings.axes import arrange
from streamdet.recordings.containers import Stored
from streamdet.recordings.dwells import DWELL_CELLS, find_dwell
from streamdet.recordings.hints import Hints
from streamdet.recordings.ipix import range_axis
from streamdet.recordings.recording import Recording, sliced
from streamdet.recordings.signals import Signal, choose_signal

log = structlog.get_logger()

_Source = Callable[[], Iterator[Block]]
_CSIR_SPACING_M = 15.0
_SDRDSP_HEADER = "amplitude_complex_info"
_SDRDSP_COLUMNS = 48
_SDRDSP_RATE_MHZ = 9  # columns, from 0
_SDRDSP_FIRST_RANGE_KM = {"amplitude_complex_T1": 10, "amplitude_complex_T2": 11}


class _Beside:
    """Looks up the small variables, in any letter case and inside any struct.

    Those nearest to the samples win, so each dwell of an array of structs has its own settings.
    """

    def __init__(self, variables: dict[str, Stored], signal: str) -> None:
        self._variables = {name.lower(): stored for name, stored in variables.items()}
        self._signal = _steps(signal.lower().partition("+")[0])

    def _nearest(
        self, name: str, fits: Callable[[Stored], bool], members: bool = False
    ) -> list[tuple[str, Stored]]:
        pattern = re.compile(rf"(.*\.)?{re.escape(name)}(\{{\d+\}})?")
        found = [(k, v) for k, v in self._variables.items() if pattern.fullmatch(k) and fits(v)]

        def distance(key: str) -> tuple[int, int, bool]:
            steps = _steps(key)
            shared = sum(1 for _ in takewhile(bool, map(eq, steps, self._signal, strict=False)))
            numbers = {step for step in steps[shared:] if step.isdecimal()}
            return -shared, key.count("."), not (members or numbers <= set(self._signal))

        best = min((distance(key) for key, _ in found), default=None)
        return [(key, stored) for key, stored in found if distance(key) == best]

    def numbers(self, *names: str, size: int | None = None) -> np.ndarray | None:
        def fits(stored: Stored) -> bool:
            return stored.kind in "iuf" and stored.size > 0 and size in (None, stored.size)

        for name in names:
            if found := self._nearest(name, fits):
                first, *others = (stored.values().astype(np.float64) for _, stored in found)
                if all(np.array_equal(first, other, equal_nan=True) for other in others):
                    return first
                log.warning("these differ, so none is used", variables=[k for k, _ in found[:8]])
        return None

    def number(self, *names: str, scale: float = 1.0) -> float | None:
        values = self.numbers(*names, size=1)
        return None if values is None else float(f"{values[0] * scale:.7g}")

    def text(self, name: str) -> str:
        """With the members of a cell array in turn."""
        found = self._nearest(name, lambda stored: stored.kind in "US", members=True)
        return " ".join(word for _, stored in found for word in stored.values().astype(str))


def _steps(name: str) -> list[str]:
    return re.findall(r"[^.(){}]+", name)


def open_arrays(variables: dict[str, Stored], name: str, form: str, hints: Hints) -> Recording:
    signal = choose_signal(variables, hints.variable, hints.waveform in (FMCW, FMCW_REAL))
    beside, header = _Beside(variables, signal.name), _sdrdsp_header(variables)
    pols = pol_names(beside.text("pols")) or None
    cube = arrange(signal, hints, pols, _usual_pulses(signal, header, hints))
    pulses, cells = cube.length("frame") * cube.length("pulse"), cube.length("cell")

    stated = _plain_facts(beside, cells)
    if header is not None:
        stated |= _sdrdsp_facts(header, signal.name)
    elif signal.name == "Cdata" and (first_range_m := beside.numbers("pci.range")) is not None:
        stated |= {"first_range_m": float(first_range_m[0]), "spacing_m": _CSIR_SPACING_M}
    layout = hints.layout(cells=cells, pols=cube.pols, **stated)

    azimuth_deg = beside.numbers("azimuth_deg", "azimuth_angle", "azim", size=pulses)
    if azimuth_deg is None and (fixed := beside.number("azimuth_deg")) is not None:
        azimuth_deg = np.broadcast_to(np.float32(fixed), pulses)
    source = sliced(
        layout,
        pulses,
        cube.read,
        None if azimuth_deg is None else azimuth_deg.astype("f4", copy=False),
    )
    if "frame" in cube.axes:
        rate_hz = beside.number("frame_rate", "frame_rate_hz") or hints.frame_rate
        source = _in_frames(source, layout, cube.length("pulse"), rate_hz)
    dwell = find_dwell(beside.text("cdfname"), None) if cells == DWELL_CELLS else None
    truth = dwell.truth if dwell else None
    return Recording(name, layout, pulses, source, None, dwell, truth, f"{form}, {signal.name}")


def _in_frames(source: _Source, layout: Layout, pulses: int, rate_hz: float | None) -> _Source:
    """The same pulses, with the gap after each frame of so many."""
    if rate_hz is None:
        log.info("taking each frame to follow the last with no pause (--frame-rate says otherwise)")
        return source
    if not 0 < rate_hz <= 1.001 * layout.prf_hz / pulses:
        raise StreamdetError(
            f"frames of {pulses} pulses at {layout.prf_hz:g} Hz cannot come at {rate_hz:g} Hz"
        )
    period = max(layout.prf_hz / rate_hz, pulses)

    def framed() -> Iterator[Block]:
        for block in source():
            for start in range(-(block.first_pulse % pulses), len(block.samples), pulses):
                part = block.part(max(start, 0), start + pulses)
                frame, within = divmod(part.first_pulse, pulses)
                yield replace(part, first_pulse=round(frame * period) + within)

    return framed


def _plain_facts(beside: _Beside, cells: int) -> dict[str, Any]:
    interval_s = beside.number("pri_s")
    facts = {
        "prf_hz": round(1 / interval_s, 3) if interval_s else beside.number("prf", "prf_hz"),
        "carrier_hz": beside.number("carrier_hz") or beside.number("rf_frequency", scale=1e9),
        "spacing_m": beside.number("spacing_m"),
        **{
            name: beside.number(name)
            for name in ("first_range_m", "beamwidth_deg", "latitude_deg", "longitude_deg")
        },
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


def _usual_pulses(signal: Signal, sdrdsp_header: np.ndarray | None, hints: Hints) -> int | None:
    """The number of pulses, where the file's origin or its chirp settles it."""
    if hints.chirp_time and hints.sample_rate:
        period = hints.sample_rate / (hints.prf or math.inf)
        lengths = {round(hints.chirp_time * hints.sample_rate), round(period)}
        others = [length for length in signal.shape if length > 4 and length not in lengths]
        if len(others) == 1 and lengths & set(signal.shape):
            return others[0]
    if sdrdsp_header is not None:
        return len(sdrdsp_header)
    return signal.shape[0] if re.fullmatch(r"Cdata|amplitude_complex_T\d", signal.name) else None
