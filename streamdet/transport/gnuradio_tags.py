"""The header that a GNU Radio sink puts before its samples when Pass Tags is on."""

import math
import struct
from dataclasses import dataclass, field

from streamdet.errors import StreamdetError
from streamdet.transport.wire import MAX_HEADER_BYTES, MAX_PULSE_NUMBER

MAGIC = struct.pack("<HB", 0x5FF0, 1)  # with the version
_OFFSET_AND_TAGS = struct.Struct("<QQ")
# A tag's key and value, as far as they are fixed; then the numbers in the value.
_TIME = b"\x02\x00\x07rx_time\x0c\x00\x00\x00\x02", struct.Struct(">xQxd")
_RATE = b"\x02\x00\x07rx_rate\x04", struct.Struct(">d")
# Bytes in the body of each fixed-size PMT, and in one element of each kind of uniform vector.
_BODY_BYTES = {0x00: 0, 0x01: 0, 0x06: 0, 0x03: 4, 0x04: 8, 0x0B: 8, 0x0D: 8, 0x05: 16}
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


@dataclass
class Tags:
    first_item: int
    size: int = 0  # of the header, in bytes
    times: dict[int, tuple[int, float]] = field(default_factory=dict)  # item -> seconds, fraction
    rate_hz: float | None = None


def read_tags(frame: bytes) -> Tags:
    """The first item's number, and the tags `rx_time` and `rx_rate`. Others are stepped over."""
    header = memoryview(frame)[:MAX_HEADER_BYTES]
    try:
        first_item, count = _OFFSET_AND_TAGS.unpack_from(header, len(MAGIC))
        tags, at = Tags(first_item), len(MAGIC) + _OFFSET_AND_TAGS.size
        for _ in range(count):
            (item,), stop = struct.unpack_from("<Q", header, at), _after_pmts(header, at + 8, 3)
            tag, at = header[at + 8 : stop], stop
            if (time := _numbers(tag, *_TIME)) and abs(time[1]) < 1e9:
                tags.times[item] = time
            if (rate := _numbers(tag, *_RATE)) and 0 < rate[0] < math.inf:
                tags.rate_hz = rate[0]
        if at <= len(header) and first_item < MAX_PULSE_NUMBER:
            tags.size = at
            return tags
    except struct.error, LookupError:
        pass
    raise StreamdetError("a GNU Radio tag header cannot be read: turn the sink's Pass Tags off")


def _numbers(tag: memoryview, start: bytes, form: struct.Struct) -> tuple:
    fits = tag[: len(start)] == start and len(tag) > len(start) + form.size
    return form.unpack_from(tag, len(start)) if fits else ()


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
