"""Messages from GNU Radio's ZeroMQ sinks, with or without tags and a key."""

import struct
import time
from collections.abc import Sequence

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.transport.wire import MAX_HEADER_BYTES, MAX_PULSE_NUMBER, decode_samples

_TAGGED = struct.pack("<HB", 0x5FF0, 1)  # magic and version
_OFFSET_AND_TAGS = struct.Struct("<QQ")
# Bytes in the body of each fixed-size PMT, and in one element of each kind of uniform vector.
_BODY_BYTES = {0x00: 0, 0x01: 0, 0x06: 0, 0x03: 4, 0x04: 8, 0x0B: 8, 0x0D: 8, 0x05: 16}
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


class GnuRadioDecoder:
    """Each item is one pulse: a vector of complex64 [pol, cell]. The settings give the layout.

    Tags are stepped over, but their header numbers the pulses, which makes loss visible.
    Pulses are timed by their arrival, since `rx_time` need not be Unix time.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._connection = 1
        self._next_pulse = 0

    def restart(self) -> None:
        """The connection broke, so what comes next may not follow on."""
        self._connection += 1
        self._next_pulse = 0

    def __call__(self, frames: Sequence[bytes]) -> tuple[str, Block]:
        if len(frames) > 2 or (len(frames) == 2 and b"\xabfirst_pulse" in frames[0]):
            raise StreamdetError("this is not a GNU Radio sink's message: check feed-format")
        frame, layout = frames[-1], self._layout
        first_pulse, start = _tag_header(frame) if frame[:3] == _TAGGED else (self._next_pulse, 0)
        try:
            samples = decode_samples(memoryview(frame)[start:], layout, "complex64")
        except StreamdetError as error:
            raise StreamdetError(
                f"{error}: check cells and feed-pol, and give the sink a vector length of "
                f"{len(layout.pols) * layout.cells} behind a stream-to-vector block"
            ) from None
        self._next_pulse = first_pulse + len(samples)
        began = time.time() - len(samples) / layout.prf_hz
        return f"gnuradio-{self._connection}", Block(layout, samples, first_pulse, began)


def _tag_header(frame: bytes) -> tuple[int, int]:
    """The number of the first item, and where the samples start."""
    header = memoryview(frame)[:MAX_HEADER_BYTES]
    try:
        first_item, tags = _OFFSET_AND_TAGS.unpack_from(header, len(_TAGGED))
        at = len(_TAGGED) + _OFFSET_AND_TAGS.size
        for _ in range(tags):
            at = _after_pmts(header, at + 8, 3)  # an offset, then key, value and source
        if at <= len(header) and first_item < MAX_PULSE_NUMBER:
            return first_item, at
    except (struct.error, LookupError):
        pass
    raise StreamdetError("a GNU Radio tag header cannot be read: turn the sink's Pass Tags off")


def _after_pmts(header: memoryview, at: int, count: int) -> int:
    """Where `count` serialised PMTs end. Containers add to the count, so nothing recurses."""
    while count:
        kind = header[at]
        at, count = at + 1, count - 1
        if kind == 0x02:  # symbol
            at += 2 + struct.unpack_from(">H", header, at)[0]
        elif kind in (0x07, 0x09):  # pair, dict link
            count += 2
        elif kind in (0x08, 0x0C):  # vector, tuple
            count += struct.unpack_from(">I", header, at)[0]
            at += 4
        elif kind == 0x0A:  # uniform vector
            subtype, elements, padding = struct.unpack_from(">BIB", header, at)
            at += 6 + padding + elements * _ELEMENT_BYTES[subtype]
        else:
            at += _BODY_BYTES[kind]
    return at
