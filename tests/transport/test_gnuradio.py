import os
import random
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from streamdet import StreamdetError
from streamdet.transport.gnuradio import GnuRadioDecoder
from streamdet.transport.wire import encode_block
from tests.service.rig import LAYOUT, as_flags, blocks, sea, service, started
from tests.transport.test_wire import mangled

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLES = sea(3)
# One of each kind, as GNU Radio 3.10.12's pmt.serialize_str writes them.
PMTS = [
    *("00", "01", "06", "0200026869", "0300000001", "0d0000010000000000", "043ff8000000000000"),
    *("0500000000000000003ff0000000000000", "08000000020000", "090702000161030000000106"),
    *("0c000000020b0000000000000064043fd0000000000000", "0a00000000030100010203"),
    *("0a030000000101000001", "0a080000000201003f80000040000000"),
    "0a0b00000001010000000000000000003ff0000000000000",
]


def tagged(first_item, values=()):
    tags = b"".join(bytes(8) + bytes.fromhex(f"0200016b{value}01") for value in values)
    return struct.pack("<HBQQ", 0x5FF0, 1, first_item, len(values)) + tags + SAMPLES.tobytes()


@pytest.mark.parametrize("key", [[], [b"radar"]])
def test_tags_of_every_kind_are_stepped_over_and_number_the_pulses(key):
    _, (block,) = GnuRadioDecoder(LAYOUT)([*key, tagged(700, PMTS)])
    assert block.first_pulse == 700
    np.testing.assert_array_equal(block.samples, SAMPLES)


@pytest.mark.parametrize("key", [[], [b"radar"]])
def test_untagged_pulses_are_counted_afresh_on_each_connection(key):
    decode, frames = GnuRadioDecoder(LAYOUT), [*key, SAMPLES.tobytes()]
    (old, _), (_, (second,)) = decode(frames), decode(frames)
    new, (third,) = decode(frames, connection=2)
    assert (second.first_pulse, third.first_pulse) == (3, 0)
    assert new != old


@pytest.mark.parametrize(
    ("frames", "setting"),
    [
        ([SAMPLES.tobytes()[:-8]], "check cells.*vector length of 12"),
        ([tagged(0)[:-8]], "check cells"),
        ([tagged(0, ["ff"])], "Pass Tags"),
        (encode_block("radar", blocks(64)[0]), "feed-format"),
    ],
    ids=["untagged", "tagged", "tag", "native"],
)
def test_a_mismatch_names_the_setting(frames, setting):
    with pytest.raises(StreamdetError, match=setting):
        GnuRadioDecoder(LAYOUT)(frames)


def test_fuzzed_tags_are_decoded_or_refused():
    rng, decode, frame, decoded = random.Random(0), GnuRadioDecoder(LAYOUT), tagged(5, PMTS), 0
    for _ in range(10_000):
        with suppress(StreamdetError):
            decoded += len(decode([mangled(frame, rng)])[1][0].samples) == 3
    assert 1000 < decoded < 9000


def radio(samples, lost, at, rate_hz, items=20):
    """A flowgraph's messages for flat samples, of which the radio lost so many at sample `at`."""
    width = LAYOUT.cells
    kept = np.delete(samples, np.s_[at : at + lost])
    kept = kept[: len(kept) // width * width].reshape(-1, width)
    stamps = {0: 100.25, round(at / width): 100.25 + (at + lost) / (1000 * width)}
    for first in range(0, len(kept), items):
        tags = [
            struct.pack("<Q", item) + b"\x02\x00\x07" + value + b"\x01"
            for item, time in stamps.items()
            if first <= item < first + items
            for value in (
                b"rx_time" + struct.pack(">BIBQBd", 12, 2, 11, int(time), 4, time % 1),
                *([b"rx_rate" + struct.pack(">Bd", 4, rate_hz)] if rate_hz else []),
            )
        ]
        header = struct.pack("<HBQQ", 0x5FF0, 1, first, len(tags))
        yield [header + b"".join(tags) + kept[first : first + items].tobytes()]


@pytest.mark.parametrize(
    ("lost", "at", "rate_hz"),
    [
        (1200, 600, 1000),
        (1205, 600, None),
        (5, 600, 12_000),
        (1205, 604, 12_000),
        (1200, 609, None),
    ],
)
def test_an_overflow_that_only_rx_time_shows_is_a_gap_and_moves_no_cell(lost, at, rate_hz):
    truth = sea(400)
    if at % 12:  # the tag does not say where in its item the loss was, so the profile must
        truth *= 10 ** np.linspace(3, 0, 12, dtype="f4")
    decode, seen = GnuRadioDecoder(LAYOUT), np.full_like(truth, np.nan)
    for frames in radio(truth.ravel(), lost, at, rate_hz):
        for block in decode(frames)[1]:
            seen[block.first_pulse : block.end_pulse] = block.samples
    missing, right = np.isnan(seen[:, 0, 0]), (seen == truth).all(axis=(1, 2))
    assert lost // 12 <= missing[:-1].sum() <= lost // 12 + 2
    assert np.count_nonzero(~missing & ~right) <= bool(at % 12)


@pytest.fixture(scope="session")
def gnuradio_python():
    """GNU Radio's Python: the one in STREAMDET_GNURADIO_PYTHON, or else the system's."""
    if named := os.environ.get("STREAMDET_GNURADIO_PYTHON"):
        return named
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run(["/usr/bin/python3", "-c", "import gnuradio.zeromq"], check=True)
        return "/usr/bin/python3"
    pytest.skip("GNU Radio is not installed, and STREAMDET_GNURADIO_PYTHON is not set")


@pytest.mark.parametrize(
    "sink", ["", "--no-tags", "--key radar", "--key radar --no-tags", "--push", "--push --no-tags"]
)
def test_the_example_flowgraph_feeds_the_daemon(gnuradio_python, tmp_path, sink):
    flowgraph = (EXAMPLES / "gnuradio_radar.py", "--feed", "tcp://127.0.0.1:*", "--speed", 4)
    environment = {**os.environ, "HOME": str(tmp_path)}
    with started(
        *flowgraph,
        *sink.split(),
        program=[gnuradio_python],
        stdout=subprocess.PIPE,
        env=environment,
    ) as radar:
        feed = next(line for line in radar.stdout if line.startswith("Sending")).split()[-1]
        flags = {"config": EXAMPLES / "gnuradio.toml", "model": "cfar", "stale_after": 600}
        if "--push" in sink:
            flags["feed_format"] = "gnuradio-push"
        with service(tmp_path, feed, *as_flags(flags)) as daemon:
            track = daemon.heard.until(lambda message: message.get("state") == "confirmed")
            counters = daemon.heard.status()["counters"]
    assert (track["cell"], track["azimuth_deg"]) == (7, 90)
    assert track["range_m"] == pytest.approx(590, abs=5)
    assert track["doppler_hz"] == pytest.approx(40, abs=4)
    assert (counters["messages_malformed"], counters["streams"], counters["gaps"]) == (0, 1, 0)
