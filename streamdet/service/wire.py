"""The feed's and the output's messages, to and from frames of bytes. See docs/wire-format.md."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgpack
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION, Block, Layout

VERSION = 1
TOPICS = ("detection", "track", "status")

MAX_FRAME_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_BLOCK_PULSES = 65_536
MAX_PULSE_NUMBER = 1 << 53  # exact in JSON and in float64
MAX_STREAM_CHARACTERS = 128
MAX_TIME = 1e11  # Unix seconds; a larger value is in milliseconds or nanoseconds

# The type of one I or Q value.
SAMPLE_TYPES: dict[str, np.dtype] = {
    "complex64": np.dtype("<f4"),
    "int16": np.dtype("<i2"),
    "int8": np.dtype("i1"),
    "uint8": np.dtype("u1"),
}
_GEOMETRY = (
    *("first_range_m", "spacing_m", "carrier_hz"),
    *("beamwidth_deg", "latitude_deg", "longitude_deg"),
)
_LAYOUT_NUMBERS = ("prf_hz", "cells", *_GEOMETRY)
_NUMBER = (float, int)


def encode_block(stream: str, block: Block) -> list[bytes]:
    """The header frame and the sample frame."""
    layout, azimuth = block.layout, block.azimuth_deg
    header = {
        "version": VERSION,
        "stream": stream,
        "first_pulse": block.first_pulse,
        "time": block.time,
        "prf_hz": layout.prf_hz,
        "cells": layout.cells,
        "pols": layout.pols,
        "sample_type": "complex64",
        "azimuth_deg": None if azimuth is None else np.asarray(azimuth, "<f4").tobytes(),
        **{name: getattr(layout, name) for name in _GEOMETRY},
    }
    return [_pack(header), np.asarray(block.samples, "<c8").tobytes()]


def decode_block(frames: Sequence[bytes]) -> tuple[str, Block]:
    """The stream's id and the block. Anything malformed raises StreamdetError."""
    if len(frames) != 2:
        raise StreamdetError(
            f"a message has {len(frames)} frame(s), not a header and samples; "
            "for a GNU Radio sink, set feed-format"
        )
    header = _unpack(frames[0], "; for a GNU Radio sink, set feed-format")
    stream = str(_field(header, "stream", (str, int)))
    first_pulse = _field(header, "first_pulse", (int,))
    time = _field(header, "time", _NUMBER, required=False)
    if len(stream) > MAX_STREAM_CHARACTERS:
        raise StreamdetError(f"stream is longer than {MAX_STREAM_CHARACTERS} characters")
    if not 0 <= first_pulse < MAX_PULSE_NUMBER:
        raise StreamdetError(f"first_pulse must be from 0 to 2^53, not {first_pulse}")
    if time is not None and not 0 <= time < MAX_TIME:
        raise StreamdetError(f"time must be in Unix seconds, not {time:g}")
    layout = _decode_layout(header)
    samples = decode_samples(frames[1], layout, _field(header, "sample_type", (str,)))
    return stream, Block(layout, samples, first_pulse, time, _decode_azimuth(header, len(samples)))


def decode_samples(frame: bytes | memoryview, layout: Layout, sample_type: str) -> np.ndarray:
    """Interleaved I and Q as complex64 [pulse, pol, cell]. Sizes are checked before any copy."""
    if sample_type not in SAMPLE_TYPES:
        raise StreamdetError(
            f"sample_type must be one of {', '.join(SAMPLE_TYPES)}, not {sample_type!r:.40}"
        )
    value = SAMPLE_TYPES[sample_type]
    pols = len(layout.pols)
    pulses, extra = divmod(len(frame), 2 * value.itemsize * pols * layout.cells)
    if extra or not pulses:
        raise StreamdetError(
            f"{len(frame)} bytes of samples are not whole pulses of "
            f"{pols} polarization(s) x {layout.cells} cells of {sample_type}"
        )
    if pulses > MAX_BLOCK_PULSES or len(frame) > MAX_FRAME_BYTES:
        raise StreamdetError(
            f"a block is over the limit of {MAX_BLOCK_PULSES} pulses or {MAX_FRAME_BYTES >> 20} MiB"
        )
    parts = np.ndarray((pulses, pols, 2 * layout.cells), value, frame)
    return parts.astype(np.float32, copy=False).view(np.complex64)


def encode_message(topic: str, message: dict[str, Any]) -> list[bytes]:
    """The topic frame and the map."""
    return [topic.encode(), _pack(message)]


def decode_message(frames: Sequence[bytes]) -> dict[str, Any]:
    """A daemon's message, with its topic under `type`."""
    topic = frames[0].decode(errors="replace")
    if len(frames) != 2 or topic not in TOPICS:
        raise StreamdetError("this is not a daemon's output: is it the radar's feed?")
    message = _unpack(frames[1])
    _field(message, "seq", (int,))
    return {"type": topic, **message}


def _pack(fields: dict[str, Any]) -> bytes:
    return msgpack.packb(fields, default=lambda numpy_value: numpy_value.tolist(), buf_size=1024)


def _unpack(frame: bytes, hint: str = "") -> dict[str, Any]:
    if len(frame) > MAX_HEADER_BYTES:
        raise StreamdetError(f"a header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
    try:
        fields = msgpack.unpackb(frame)
    except (ValueError, msgpack.UnpackException):
        fields = None
    if not isinstance(fields, dict):
        raise StreamdetError(f"the header is not a msgpack map{hint}")
    if _field(fields, "version", (int,)) != VERSION:
        raise StreamdetError(f"the message has version {fields['version']}; {VERSION} is supported")
    return fields


def _field(header: dict[str, Any], name: str, kinds: tuple, required: bool = True) -> Any:
    value = header.get(name)
    if type(value) in kinds or (value is None and not required):
        return value
    if value is None:
        raise StreamdetError(f"the header has no {name}")
    raise StreamdetError(f"{name} must be of type {kinds[0].__name__}, not {type(value).__name__}")


def _decode_layout(header: dict[str, Any]) -> Layout:
    pols = _field(header, "pols", (list,), required=False) or [UNKNOWN_POLARIZATION]
    try:
        return _layout(tuple(pols), *map(header.get, _LAYOUT_NUMBERS))
    except TypeError:  # a list or a map cannot be looked up in the cache
        raise StreamdetError("pols must hold names, and the geometry plain numbers") from None


@lru_cache(maxsize=8, typed=True)  # checked once, not for every block
def _layout(pols: tuple[Any, ...], *numbers: Any) -> Layout:
    if len(pols) > 4 or any(type(pol) is not str for pol in pols):
        raise StreamdetError('pols must be a list of up to four names, such as ["HH", "VV"]')
    header = dict(zip(_LAYOUT_NUMBERS, numbers, strict=True))
    return Layout(
        float(_field(header, "prf_hz", _NUMBER)),
        _field(header, "cells", (int,)),
        pols,
        **{name: _field(header, name, _NUMBER, required=False) for name in _GEOMETRY},
    )


def _decode_azimuth(header: dict[str, Any], pulses: int) -> np.ndarray | None:
    value = _field(header, "azimuth_deg", (*_NUMBER, bytes), required=False)
    if value is None:
        return None
    if not isinstance(value, bytes):
        if abs(value) > 720:
            raise StreamdetError(f"azimuth_deg must be in degrees, not {value:g}")
        return np.full(pulses, value, np.float32)
    if len(value) != 4 * pulses:
        raise StreamdetError(f"azimuth_deg must hold one float32 for each of the {pulses} pulses")
    return np.frombuffer(value, "<f4")
