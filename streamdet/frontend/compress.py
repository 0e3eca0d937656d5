"""Range compression: raw samples of each chirp in, cells out."""

from dataclasses import replace

import numpy as np
from scipy import fft

from streamdet.errors import StreamdetError
from streamdet.frontend.blanking import (
    COMPLEX_RATIO,
    REAL_RATIO,
    SEGMENTS,
    blank_dechirped,
    blank_echoes,
)
from streamdet.geometry import at_site_of
from streamdet.pulses import COMPRESSED, FMCW, FMCW_REAL, LFM, LIGHT_MPS, Block, Layout

SIDELOBE_DB, LEVEL_SIDELOBES = 40.0, 5  # of the Taylor window, which costs 1.15 dB
LEAKAGE_CELLS = 2  # the transmitter's own signal lies within so many resolutions of 0 m
LEAST_SPACING_M = 0.1
_PIECE_SAMPLES = 1 << 16  # what stays in the cache from one pass to the next


class Compressor:
    """For one raw layout. An approaching target gets a positive Doppler in `layout`'s cells."""

    def __init__(self, raw: Layout) -> None:
        self.raw = raw
        if raw.waveform is None:
            raise StreamdetError("a chirp is described, but not its waveform: give fmcw or lfm")
        if not raw.bandwidth_hz:
            raise StreamdetError(f"{raw.waveform} needs the chirp's bandwidth")
        self._filter = (_Matched if raw.waveform == LFM else _Beats)(raw, raw.bandwidth_hz)
        spacing_m, kept = self._filter.spacing_m, self._filter.kept
        if spacing_m < LEAST_SPACING_M:
            raise StreamdetError(
                f"this chirp gives cells of {spacing_m:.3g} m, under the least of "
                f"{LEAST_SPACING_M:g}: check the bandwidth, chirp time and sample rate"
            )
        self.layout = replace(
            raw,
            cells=len(kept),
            first_range_m=round((raw.first_range_m or 0.0) + kept.start * spacing_m, 4),
            spacing_m=round(kept.step * spacing_m, 6),
            waveform=COMPRESSED,
            bandwidth_hz=None,
            chirp_time_s=None,
            sample_rate_hz=None,
        )

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """complex64 [pulse, pol, cell], from the next samples [pulse, pol, sample]."""
        if self.raw.waveform != FMCW_REAL and is_real(samples):
            cure = "state the waveform as fmcw-real" if self.raw.dechirped else "lfm needs I and Q"
            raise StreamdetError(f"the samples are real: {cure}")
        samples, kept = np.ascontiguousarray(samples, np.complex64), self._filter.kept
        out = np.empty((*samples.shape[:2], len(kept)), np.complex64)
        step = max(_PIECE_SAMPLES // (samples.shape[1] * samples.shape[2]), 1)
        for first in range(0, len(samples), step):
            ranges = self._filter(samples[first : first + step])
            out[first : first + step] = ranges[..., kept.start : kept.stop : kept.step]
        return out


class Compression:
    """For a file or a feed: the layout is each block's own, and real samples are recognised."""

    def __init__(self) -> None:
        self._compressor: Compressor | None = None
        self._real = False

    def __call__(self, block: Block) -> Block:
        raw, samples, old = block.layout, block.samples, self._compressor
        self._real = is_real(samples) or (self._real and not _has_signal(samples))
        if self._real and raw.waveform == FMCW:
            raw = replace(raw, waveform=FMCW_REAL)
        if old is None or (raw != old.raw and raw != at_site_of(old.raw, raw)):
            old = self._compressor = Compressor(raw)
        layout = old.layout if raw == old.raw else at_site_of(old.layout, raw)
        return replace(block, layout=layout, samples=old(samples))


def is_real(samples: np.ndarray) -> bool:
    """Whether [pulse, pol, sample] has a signal, and none of it is in Q."""
    return not samples[:1].imag.any() and _has_signal(samples) and not samples.imag.any()


def _has_signal(samples: np.ndarray) -> bool:
    return any((abs(pulse) > 0).any() for pulse in samples)


class _Beats:
    """Bin k of n samples is the range k c fs T / (2 |B| n). Phase grows with range."""

    def __init__(self, raw: Layout, bandwidth_hz: float) -> None:
        count, share = raw.cells, 1.0  # of the chirp that the samples span
        if raw.chirp_time_s and raw.sample_rate_hz:
            in_chirp = raw.chirp_time_s * raw.sample_rate_hz
            count = min(count, round(in_chirp))
            share = count / in_chirp
        _check_length(count, "samples in a chirp")
        self._real, self._rising = raw.waveform == FMCW_REAL, bandwidth_hz > 0
        self._window = _window(count)
        self.spacing_m = LIGHT_MPS / (2 * abs(bandwidth_hz) * share)
        self.kept = range(LEAKAGE_CELLS, (count // 2 if self._real else count) - LEAKAGE_CELLS + 1)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        chirps = samples.reshape(-1, samples.shape[2])
        out = np.empty((len(chirps), len(self._window)), np.complex64)
        blank_dechirped(chirps, REAL_RATIO if self._real else COMPLEX_RATIO, self._window, out)
        if self._rising:
            out = fft.ifft(out, norm="forward", overwrite_x=True)
        else:
            out = fft.fft(out, overwrite_x=True)
        return out.reshape(*samples.shape[:2], -1)


class _Matched:
    """Lag k is the range k c / (2 fs). Only those whose echo is wholly received are kept."""

    def __init__(self, raw: Layout, bandwidth_hz: float) -> None:
        time_s, rate_hz = raw.chirp_time_s, raw.sample_rate_hz
        if time_s is None or rate_hz is None:
            raise StreamdetError("lfm needs the chirp time and the sample rate")
        if abs(bandwidth_hz) > 1.001 * rate_hz:
            raise StreamdetError(
                f"a sample rate of {rate_hz:g} Hz cannot hold a chirp of {abs(bandwidth_hz):g} Hz"
            )
        count, oversampling = round(time_s * rate_hz), max(rate_hz / abs(bandwidth_hz), 1)
        _check_length(count, "samples in a chirp")
        _check_length(raw.cells - count, f"samples in a pulse after its chirp of {count}")
        since_middle_s = np.arange(count) / rate_hz - time_s / 2
        chirp = _window(count) * np.exp(1j * np.pi * bandwidth_hz / time_s * since_middle_s**2)
        self._response = fft.fft(chirp, fft.next_fast_len(raw.cells)).conj().astype(np.complex64)
        self._usual, self._seen = np.zeros((2, len(raw.pols) * raw.cells), np.float32), 0
        self.spacing_m = LIGHT_MPS / (2 * rate_hz)
        first = round(LEAKAGE_CELLS * oversampling)
        self.kept = range(first, raw.cells - count + 1, int(oversampling + 1e-6))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        out, rows = np.empty_like(samples), len(samples)
        blank_echoes(samples.reshape(rows, -1), self._usual, self._seen, out.reshape(rows, -1))
        self._seen += rows
        out = fft.fft(out, len(self._response), overwrite_x=True)
        out *= self._response
        return fft.ifft(out, overwrite_x=True)


def _check_length(count: int, what: str) -> None:
    if count < SEGMENTS:
        raise StreamdetError(
            f"compression needs {SEGMENTS} {what}, and there are {max(count, 0)}: "
            "check the axes, the chirp time and the sample rate"
        )


def _window(count: int) -> np.ndarray:
    """It keeps the power of noise."""
    from scipy.signal.windows import taylor  # half a second that only raw chirps should pay

    window = taylor(count, LEVEL_SIDELOBES, SIDELOBE_DB)
    return (window / np.linalg.norm(window)).astype(np.float32)
