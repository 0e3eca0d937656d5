import random
import tracemalloc
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from streamdet import Block, Layout, StreamdetError
from streamdet.transport import wire
from tests.service.rig import sea

LAYOUT = Layout(1000.0, 3, ("HH", "VV"), 900.0, 15.0, 9.39e9, 0.9, 44.6, -63.4)
BLOCK = Block(LAYOUT, sea(4, LAYOUT), 2**40, 1.7e9, np.arange(4, dtype=np.float32))
HEADER, SAMPLES = wire.encode_block("radar", BLOCK)


def header(**changes):
    return msgpack.packb({**msgpack.unpackb(HEADER), **changes})


def test_a_block_survives_the_wire():
    stream, block = wire.decode_block([HEADER, SAMPLES])
    assert (stream, block.layout, block.first_pulse, block.time) == ("radar", LAYOUT, 2**40, 1.7e9)
    np.testing.assert_array_equal(block.samples, BLOCK.samples)
    np.testing.assert_array_equal(block.azimuth_deg, BLOCK.azimuth_deg)


def test_numpy_scalars_may_stand_in_a_header():
    block = replace(BLOCK, first_pulse=np.int64(5), layout=Layout(np.float32(500), 3, LAYOUT.pols))
    decoded = wire.decode_block(wire.encode_block("radar", block))[1]
    assert (decoded.first_pulse, decoded.layout.prf_hz) == (5, 500)


def test_what_a_header_leaves_out_stays_unknown():
    fields = {"version": 1, "stream": 7, "first_pulse": 0, "prf_hz": 1000, "cells": 6}
    frames = [msgpack.packb({**fields, "sample_type": "complex64", "extra": 1}), SAMPLES]
    stream, block = wire.decode_block(frames)
    assert (stream, block.layout) == ("7", Layout(1000, 6))
    assert block.time is block.azimuth_deg is None


@pytest.mark.parametrize(("name", "q"), [("int16", -3000), ("int8", -100), ("uint8", 254)])
def test_integer_samples_keep_their_values(name, q):
    samples = np.tile(np.array([5, q], name), 6).tobytes()
    block = wire.decode_block([header(sample_type=name, azimuth_deg=12), samples])[1]
    assert block.samples.tolist() == [[[complex(5, q)] * 3] * 2]
    assert block.azimuth_deg.tolist() == [12]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([SAMPLES], "feed-format"),
        ([b"radar", SAMPLES], "feed-format"),
        ([HEADER, SAMPLES[:-1]], "not whole pulses"),
        ([HEADER, b""], "not whole pulses"),
        ([header(version=2), SAMPLES], "version 2"),
        ([header(stream=None), SAMPLES], "stream"),
        ([header(stream="x" * 200), SAMPLES], "length <= 128.*stream"),
        ([header(first_pulse=-1), SAMPLES], "first_pulse"),
        ([header(first_pulse=True), SAMPLES], "first_pulse"),
        ([header(time=1.7e12), SAMPLES], "Unix seconds"),
        ([header(time=float("nan")), SAMPLES], "Unix seconds"),
        ([header(prf_hz=float("nan")), SAMPLES], "PRF"),
        ([header(cells=2**40), SAMPLES], "number of cells"),
        ([header(pols=["HH", "HH"]), SAMPLES], "polarizations"),
        ([header(pols=[["HH"]]), SAMPLES], "pols"),
        ([header(sample_type="object"), SAMPLES], "sample_type"),
        ([header(azimuth_deg=b"1234"), SAMPLES], "azimuth_deg"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_message_names_its_fault(frames, cause):
    with pytest.raises(StreamdetError, match=cause):
        wire.decode_block(frames)


@pytest.mark.parametrize(
    "frames",
    [
        [header(sample_type="int8"), bytes(12 * (wire.MAX_BLOCK_PULSES + 1))],
        [header(pad=bytes(wire.MAX_HEADER_BYTES)), SAMPLES],
        [b"\xdd\x7f\xff\xff\xff", SAMPLES],  # a list that claims two billion entries
    ],
    ids=["pulses", "header", "claim"],
)
def test_sizes_are_checked_before_anything_is_allocated(frames):
    tracemalloc.start()
    with pytest.raises(StreamdetError):
        wire.decode_block(frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def mangled(frame, rng):
    """A frame with a few bytes changed, lost or added."""
    frame = bytearray(frame)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(frame) + 1)
        size = rng.choice((1, 1, 1, 2, 8))
        frame[at : at + size] = rng.randbytes(rng.choice((size, size, size, 0, 3)))
    return bytes(frame)


def test_100_000_fuzzed_messages_are_decoded_or_refused():
    rng, names = random.Random(0), list(msgpack.unpackb(HEADER))
    odd = [None, True, -1, 0, 3, 2**64 - 1, 1e308, -1e308, float("inf"), float("nan"), "", "HH"]
    odd += [b"", bytes(16), [], [None], ["hh", "vv"], {}, {"a": []}, msgpack.ExtType(1, b"")]
    makers = [
        lambda: [mangled(HEADER, rng), SAMPLES],
        lambda: [header(**{n: rng.choice(odd) for n in rng.sample(names, 2)}), SAMPLES],
        lambda: [HEADER, mangled(SAMPLES, rng)],
        lambda: [rng.randbytes(rng.randrange(40)) for _ in range(rng.randrange(4))],
    ]
    decoded = 0
    for count in range(100_000):
        try:
            _, block = wire.decode_block(makers[count % 4]())
        except StreamdetError:
            continue
        decoded += 1
        assert block.samples.shape[1:] == (len(block.layout.pols), block.layout.cells)
        assert block.azimuth_deg is None or len(block.azimuth_deg) == len(block.samples)
    assert 10_000 < decoded < 50_000


def test_a_subscriber_pointed_at_the_feed_is_told_so():
    with pytest.raises(StreamdetError, match="radar's feed"):
        wire.decode_message([HEADER, SAMPLES])
