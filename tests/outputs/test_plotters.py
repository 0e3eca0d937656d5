"""Each format is read back by a decoder that shares no code with its encoder."""

import datetime
import json
import shutil
import socket
import subprocess
from contextlib import closing

import msgspec
import pytest
from pynmeagps import NMEAReader

from streamdet import StreamdetError
from streamdet.outputs.plotters import AsterixPlotter, NmeaPlotter
from streamdet.transport.messages import TrackReport

TRACK = {
    "id": 1234,
    "state": "confirmed",
    "was_confirmed": True,
    "time": 752_680_563.25,  # 13:56:03.25 UTC
    "range_m": 2694.0,
    "azimuth_deg": 128.9,
    "velocity_mps": -2.0,
    "latitude_deg": 44.601556,
    "longitude_deg": -63.407041,
    "unseen_s": 0.0,
}
NO_SITE = {"latitude_deg": None, "longitude_deg": None}


def report(fields):
    unused = {"end_pulse": 0, "cell": 1, "doppler_hz": 0, "strength_db": 0, "age_s": 5}
    return msgspec.convert(unused | fields, TrackReport)


@pytest.fixture
def display():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(30)
        yield listener


def address(display):
    return "{}:{}".format(*display.getsockname())


def sentence(display):
    datagram = display.recv(2048)
    assert datagram.endswith(b"\r\n")
    assert len(datagram) <= 82
    return NMEAReader.parse(datagram, validate=1)


def test_ttm_and_tll_carry_the_track(display):
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(TRACK))
    ttm, tll = sentence(display), sentence(display)
    assert (ttm.identity, ttm.targetnum, ttm.targetstatus) == ("RATTM", 1, "T")
    assert ttm.targetdist * 1852 == pytest.approx(2694, abs=0.2)
    assert (ttm.targetbearing, ttm.targetbearingu, ttm.speedu) == (128.9, "T", "N")
    assert (ttm.targetspeed, ttm.targetcourse, ttm.closestapproach) == (3.9, "", "")
    assert (tll.identity, tll.targetnum, tll.targetname, tll.status) == ("RATLL", 1, "SD1234", "T")
    assert ttm.time == tll.time == datetime.time(13, 56, 3, 250_000)
    assert (tll.targetlatNS, tll.targetlonEW) == ("N", "W")
    assert (tll.targetlat, abs(tll.targetlon)) == pytest.approx((44.601556, 63.407041), abs=2e-6)


def test_rounding_carries_over(display):
    edge = {"time": 86_399.999, "azimuth_deg": 359.99, "latitude_deg": -9.9999999}
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(TRACK | edge))
    assert sentence(display).targetbearing == 0
    assert b",1000.0000,S,06324.4225,W,SD1234,000000.00," in display.recv(2048)


def test_only_alarms_with_a_place_are_sent(display):
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(TRACK | {"state": "tentative", "was_confirmed": False}))
        plotter.send(report(TRACK | {"azimuth_deg": None}))
        plotter.send(
            report(TRACK | NO_SITE | {"state": "ended", "time": None, "velocity_mps": None})
        )
    first = sentence(display)
    assert (first.targetstatus, first.targetspeed, plotter.dropped) == ("L", "", 1)


def test_target_numbers_are_recycled_but_never_shared(display):
    with closing(NmeaPlotter(address(display))) as plotter:

        def number(id, state="confirmed"):
            plotter.send(report(TRACK | NO_SITE | {"id": id, "state": state}))
            return sentence(display).targetnum

        assert sorted(number(id) for id in range(1, 101)) == list(range(100))
        plotter.send(report(TRACK | {"id": 101}))
        assert plotter.dropped == 1
        assert number(42, "ended") == number(101) == 42


@pytest.mark.parametrize("bad", ["10110", "127.0.0.1:0", "127.0.0.1:99999"])
def test_a_bad_address_is_refused(bad):
    with pytest.raises(StreamdetError):
        NmeaPlotter(bad)


def tshark_fields(datagrams, folder):
    """For each datagram, the ASTERIX fields that Wireshark finds in a capture file of them."""
    dump = "".join(f"0000 {datagram.hex(' ')}\n" for datagram in datagrams)
    capture = folder / "asterix.pcap"
    subprocess.run(["text2pcap", "-u", "8600,8600", "-", capture], input=dump.encode(), check=True)
    decoded = subprocess.check_output(["tshark", "-n", "-r", capture, "-T", "json"])
    assert b"_ws.malformed" not in decoded

    def leaves(tree):
        for name, value in tree.items():
            short = name.removeprefix("asterix.").removeprefix("010_").removeprefix("V1_1_")
            yield from leaves(value) if isinstance(value, dict) else [(short, value)]

    return [dict(leaves(packet["_source"]["layers"]["asterix"])) for packet in json.loads(decoded)]


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_wireshark_reads_the_asterix(display, tmp_path):
    with closing(AsterixPlotter(address(display), sac=7, sic=9)) as plotter:
        plotter.send(report(TRACK))
        plotter.send(report(TRACK | NO_SITE | {"range_m": 70_000}))
        plotter.send(
            report(TRACK | NO_SITE | {"state": "ended", "unseen_s": 9, "time": 86_399.999})
        )
    live, last = tshark_fields([display.recv(2048), display.recv(2048)], tmp_path)
    assert plotter.dropped == 1

    def values(fields, *names):
        return [float(int(fields[n], 16) if "x" in fields[n] else fields[n]) for n in names]

    assert values(live, "category", "010_SAC", "010_SIC", "000_VALUE") == [10, 7, 9, 1]
    assert values(live, "020_TYP", "140_VALUE", "161_TRK") == [3, 50_163.25, 1]
    assert values(live, "040_RHO", "040_TH") == pytest.approx([2694, 128.9], abs=0.003)
    assert values(live, "041_LAT", "041_LON") == pytest.approx([44.601556, -63.407041], abs=1e-6)
    assert values(live, "170_CNF", "170_TRE", "170_CST") == [0, 0, 0]
    assert values(last, "170_TRE", "170_CST", "161_TRK", "140_VALUE") == [1, 3, 1, 0]


def test_a_shown_track_that_loses_its_bearing_is_sent_without_one(display):
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(TRACK | NO_SITE))
        plotter.send(report(TRACK | NO_SITE | {"azimuth_deg": None}))
    assert [sentence(display).targetbearing for _ in range(2)] == [128.9, ""]
