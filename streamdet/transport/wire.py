"""The feed's and the output's messages, to and from frames of bytes. See docs/wire-format.md."""

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from streamdet.errors import StreamdetError
from streamdet.pulses import UNKNOWN_POLARIZATION, Block, Layout
from streamdet.samples import SampleType
from streamdet.transport.messages import Message, PlainMessage

VERSION = 1
TOPICS = ("detection", "track", "status")

MAX_FRAME_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_BLOCK_PULSES = 65_536
MAX_PULSE_NUMBER = 1 << 53  # exact in JSON and in float64
MAX_STREAM_CHARACTERS = 128
MAX_TIME = 1e11  # Unix seconds; a larger value is in milliseconds or nanoseconds


class _Versioned(Struct):
    version: int


class _Numbered(_Versioned):
    seq: int


class _Geometry(Struct, frozen=True):
    """The header's fields that make a `Layout`."""

    prf_hz: float
    cells: int
    pols: Annotated[tuple[str, ...], Meta(max_length=4)] | None = None
    first_range_m: float | None = None
    spacing_m: float | None = None
    carrier_hz: float | None = None
    beamwidth_deg: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    waveform: str | None = None
    bandwidth_hz: float | None = None
    chirp_time_s: float | None = None
    sample_rate_hz: float | None = None


class _Header(_Geometry, frozen=True, kw_only=True):
    version: int
    stream: Annotated[str, Meta(max_length=MAX_STREAM_CHARACTERS)] | int
    first_pulse: Annotated[int, Meta(ge=0, lt=MAX_PULSE_NUMBER)]
    sample_type: str
    time: float | None = None
    azimuth_deg: float | bytes | None = None


_FORMAT_HINT = "; for a GNU Radio sink, set feed-format"
_geometry_of = attrgetter(*_Geometry.__struct_fields__)
_encode = msgspec.msgpack.Encoder(enc_hook=lambda numpy_value: numpy_value.tolist()).encode


def encode_block(stream: str, block: Block) -> list[bytes]:
    """The header frame and the sample frame."""
    azimuth = block.azimuth_deg
    header = _Header(
        **vars(block.layout),
        version=VERSION,
        stream=stream,
        first_pulse=block.first_pulse,
        sample_type="complex64",
        time=block.time,
        azimuth_deg=None if azimuth is None else np.asarray(azimuth, "<f4").tobytes(),
    )
    return [_encode(header), np.asarray(block.samples, "<c8").tobytes()]


def decode_block(frames: Sequence[bytes]) -> tuple[str, Block]:
    """The stream's id and the block. Anything malformed raises StreamdetError."""
    if len(frames) != 2:
        raise StreamdetError(
            f"a message has {len(frames)} frame(s), not a header and samples{_FORMAT_HINT}"
        )
    _check_version(frames[0], _FORMAT_HINT)
    header = _decode(frames[0], _Header)
    if header.time is not None and not 0 <= header.time < MAX_TIME:
        raise StreamdetError(f"time must be in Unix seconds, not {header.time:g}")
    layout = _layout(*_geometry_of(header))
    samples = decode_samples(frames[1], layout, header.sample_type)
    azimuth_deg = _azimuths(header.azimuth_deg, len(samples))
    return str(header.stream), Block(layout, samples, header.first_pulse, header.time, azimuth_deg)


def decode_samples(frame: bytes | memoryview, layout: Layout, sample_type: str) -> np.ndarray:
    """Samples as complex64 [pulse, pol, cell]. Sizes are checked before any copy."""
    kind, pols = SampleType.named(sample_type, layout), len(layout.pols)
    pulses, extra = divmod(len(frame), kind.pulse_bytes(layout))
    if extra or not pulses:
        raise StreamdetError(
            f"{len(frame)} bytes of samples are not whole pulses of "
            f"{pols} polarization(s) x {layout.cells} cells of {sample_type}"
        )
    if pulses > MAX_BLOCK_PULSES or len(frame) > MAX_FRAME_BYTES:
        raise StreamdetError(
            f"a block is over the limit of {MAX_BLOCK_PULSES} pulses or {MAX_FRAME_BYTES >> 20} MiB"
        )
    return kind.pulses(np.frombuffer(frame, kind.value), layout)


def encode_message(message: Message) -> list[bytes]:
    """The topic frame and the map."""
    return [message.topic.encode(), _encode(message)]


def decode_message(frames: Sequence[bytes]) -> PlainMessage:
    """A daemon's message, with its topic under `type`. Fields that a later release adds stay."""
    topic = frames[0].decode(errors="replace")
    if len(frames) != 2 or topic not in TOPICS:
        raise StreamdetError("this is not a daemon's output: is it the radar's feed?")
    _check_version(frames[1])
    _decode(frames[1], _Numbered)
    return {"type": topic, **_decode(frames[1], dict)}


def _check_version(frame: bytes, hint: str = "") -> None:
    if len(frame) > MAX_HEADER_BYTES:
        raise StreamdetError(f"a header is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
    if (version := _decode(frame, _Versioned, hint).version) != VERSION:
        raise StreamdetError(f"the message has version {version}; {VERSION} is supported")


def _decode[T](frame: bytes, kind: type[T], hint: str = "") -> T:
    try:
        return msgspec.msgpack.decode(frame, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamdetError(f"the header is malformed ({error!s:.120}){hint}") from None


@lru_cache(maxsize=8)  # checked once, not for every block
def _layout(*geometry: Any) -> Layout:
    stated = msgspec.structs.asdict(_Geometry(*geometry))
    stated["pols"] = stated["pols"] or (UNKNOWN_POLARIZATION,)
    return Layout(**stated)


def _azimuths(value: float | bytes | None, pulses: int) -> np.ndarray | None:
    if value is None:
        return None
    if not isinstance(value, bytes):
        if abs(value) > 720:
            raise StreamdetError(f"azimuth_deg must be in degrees, not {value:g}")
        return np.full(pulses, value, np.float32)
    if len(value) != 4 * pulses:
        raise StreamdetError(f"azimuth_deg must hold one float32 for each of the {pulses} pulses")
    return np.frombuffer(value, "<f4")
