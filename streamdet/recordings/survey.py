"""What a recording holds, from one pass over its samples."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from streamdet.pulses import Block
from streamdet.recordings.recording import Recording

_BYTE_RAILS = 0, 254


class _Sums:
    """Running sums [pol, cell], in float64 and about the first pulse, to keep their precision."""

    def __init__(self, first: np.ndarray) -> None:
        self.origin = np.where(np.isfinite(first), first, 0)
        self.count, self.power, self.railed = np.zeros((3, *first.shape))
        self.total, self.lagged = np.zeros((2, *first.shape), complex)
        self.bytes_only = True

    def add(self, samples: np.ndarray) -> None:
        finite = np.isfinite(samples)
        centred = np.where(finite, samples - self.origin, 0).astype(complex)
        self.count += finite.sum(axis=0)
        self.total += centred.sum(axis=0)
        self.power += (centred.real**2 + centred.imag**2).sum(axis=0)
        self.lagged += (centred[1:] * centred[:-1].conj()).sum(axis=0)
        if self.bytes_only:
            parts = np.stack([samples.real, samples.imag])
            self.bytes_only = bool((parts == np.rint(parts).clip(0, 255)).all())
            self.railed += ((parts <= _BYTE_RAILS[0]) | (parts >= _BYTE_RAILS[1])).any(0).sum(0)

    def channel(self, pol: int, pulses: int, prf_hz: float) -> dict[str, Any]:
        count = np.maximum(self.count[pol], 1)
        steady = np.abs(self.total[pol] / count) ** 2
        power = np.maximum(self.power[pol] / count - steady, 0)
        live = bool(power.any())
        turn = np.angle((self.lagged[pol] / count - steady).sum())
        return {
            "live": live,
            "rms": float(np.sqrt(power.mean() / 2)),
            "doppler_hz": float(turn / (2 * np.pi) * prf_hz) if live else None,
            "strongest_cell": int(power.argmax()) + 1 if live else None,
            "strongest_db": _decibels(power.max(), np.median(power[power > 0])) if live else None,
            "clipped": float(self.railed[pol].mean() / pulses)
            if live and self.bytes_only
            else None,
            "not_finite": float(1 - self.count[pol].mean() / pulses),
        }


def _decibels(power: float, reference: float) -> float:
    return float(10 * np.log10(power / reference))


class _Pointing:
    """The least and greatest azimuth, unwrapped through north."""

    def __init__(self) -> None:
        self.span_deg: list[float] | None = None
        self._last: list[float] = []

    def add(self, block: Block) -> None:
        if block.azimuth_deg is None or not np.isfinite(block.azimuth_deg).any():
            return
        known = block.azimuth_deg[np.isfinite(block.azimuth_deg)]
        path = np.unwrap(np.concatenate([self._last, known]), period=360)
        self._last = [path[-1]]
        ends = [path.min(), path.max(), *(self.span_deg or ())]
        self.span_deg = [round(float(min(ends)), 3), round(float(max(ends)), 3)]


def survey(recording: Recording, advance: Callable[[int], None] = lambda _: None) -> dict[str, Any]:
    """Plain values, None where the file does not say. `advance` is told of the pulses read."""
    layout, pointing = recording.layout, _Pointing()
    sums, gaps, next_pulse = None, [], None
    for block in recording.blocks():
        sums = sums or _Sums(block.samples[0])
        sums.add(block.samples)
        pointing.add(block)
        if next_pulse is not None and block.first_pulse > next_pulse:
            gaps.append(block.first_pulse - next_pulse)
        next_pulse = block.end_pulse
        advance(len(block.samples))
    assert sums is not None
    return {
        "file": recording.name,
        "format": recording.format,
        "pulses": recording.pulses,
        "seconds": recording.seconds,
        "start_time": recording.start_time,
        "gaps": len(gaps),
        "missing_pulses": sum(gaps),
        **asdict(layout),
        "azimuth_deg": pointing.span_deg,
        "dwell": recording.dwell.number if recording.dwell else None,
        "targets": [asdict(path) for path in recording.truth.paths] if recording.truth else None,
        "channels": {
            pol: sums.channel(index, recording.pulses, layout.prf_hz)
            for index, pol in enumerate(layout.pols)
        },
    }
