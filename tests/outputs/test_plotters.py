"""Each format is read back by a decoder that shares no code with its encoder."""

import datetime
import json
import re
import shutil
import socket
import subprocess
from contextlib import closing

import msgspec
import pytest
from pynmeagps import NMEAReader

from streamdet import StreamdetError
from streamdet.outputs.asterix import Cat010Plotter, Cat048Plotter
from streamdet.outputs.nmea import NmeaPlotter
from streamdet.states import State
from streamdet.transport.messages import Status, TrackReport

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
    with closing(NmeaPlotter(address(display), both=True)) as plotter:
        plotter.send(report(TRACK))
    ttm, tll = sentence(display), sentence(display)
    assert (ttm.identity, ttm.targetnum, ttm.targetstatus) == ("RATTM", 1, "T")
    assert ttm.targetdist * 1852 == pytest.approx(2694, abs=0.2)
    assert (ttm.targetbearing, ttm.targetbearingu, ttm.speedu) == (128.9, "T", "N")
    assert (ttm.targetspeed, ttm.targetcourse, ttm.closestapproach) == (3.9, 128.9, "")
    assert (tll.identity, tll.targetnum, tll.targetname, tll.status) == ("RATLL", 1, "SD1234", "T")
    assert ttm.time == tll.time == datetime.time(13, 56, 3, 250_000)
    assert (tll.targetlatNS, tll.targetlonEW) == ("N", "W")
    assert (tll.targetlat, abs(tll.targetlon)) == pytest.approx((44.601556, 63.407041), abs=2e-6)


def test_rounding_carries_over(display):
    edge = {"time": 86_399.999, "azimuth_deg": 359.99, "latitude_deg": -9.9999999}
    with closing(NmeaPlotter(address(display), both=True)) as plotter:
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
            short = re.sub(r"^asterix\.(0(10|34|48)_)?(V\d+_\d+_)?", "", name)
            yield from leaves(value) if isinstance(value, dict) else [(short, value)]

    return [dict(leaves(packet["_source"]["layers"]["asterix"])) for packet in json.loads(decoded)]


def values(fields, *names):
    return [float(int(fields[n], 16) if "x" in fields[n] else fields[n]) for n in names]


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_wireshark_reads_the_asterix(display, tmp_path):
    with closing(Cat010Plotter(address(display), sac=7, sic=9)) as plotter:
        plotter.send(report(TRACK))
        plotter.send(report(TRACK | NO_SITE | {"range_m": 70_000}))
        plotter.send(
            report(TRACK | NO_SITE | {"state": "ended", "unseen_s": 9, "time": 86_399.999})
        )
    live, last = tshark_fields([display.recv(2048), display.recv(2048)], tmp_path)
    assert plotter.dropped == 1

    assert values(live, "category", "010_SAC", "010_SIC", "000_VALUE") == [10, 7, 9, 1]
    assert values(live, "020_TYP", "140_VALUE", "161_TRK") == [3, 50_163.25, 1]
    assert values(live, "040_RHO", "040_TH") == pytest.approx([2694, 128.9], abs=0.003)
    assert values(live, "041_LAT", "041_LON") == pytest.approx([44.601556, -63.407041], abs=1e-6)
    assert values(live, "170_CNF", "170_TRE", "170_CST") == [0, 0, 0]
    assert values(last, "170_TRE", "170_CST", "161_TRK", "140_VALUE") == [1, 3, 1, 0]


def status(state):
    return Status(752_680_563.25, 1, state, "", "cfar", 0.512, 1e-3, healthy=state.healthy)


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_wireshark_reads_cat048_and_the_signs_of_life(display, tmp_path):
    for kind in (Cat048Plotter, Cat010Plotter):
        with closing(kind(address(display), sac=7, sic=9)) as plotter:
            plotter.send(status(State.DETECTING))
            plotter.send(status(State.STALE_FEED))
            plotter.send(report(TRACK | {"state": "ended"}))
    well, blind, track, *cat010, _ = tshark_fields([display.recv(99) for _ in range(6)], tmp_path)
    assert values(well, "category", "000_VALUE", "030_VALUE") == [34, 1, 50_163.25]
    assert [values(each, "050_COM_NOGO") for each in (well, blind)] == [[0], [1]]
    assert [values(each, "000_VALUE", "550_NOGO") for each in cat010] == [[3, 0], [3, 2]]
    assert values(track, "category", "010_SAC", "020_TYP", "161_TRN", "170_TRE") == [48, 7, 1, 1, 1]
    assert values(track, "040_RHO", "040_THETA") == pytest.approx([2694 / 1852, 128.9], abs=0.003)


def test_the_nmea_heartbeat_says_whether_the_sea_is_watched(display):
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(status(State.DETECTING))
        plotter.send(status(State.NO_FEED))
    assert [display.recv(99)[:-5] for _ in range(2)] == [b"$RAHBT,1,A,0", b"$RAHBT,1,V,1"]


def test_a_plotter_is_sent_nothing_that_it_would_draw_wrongly(display):
    """It places a TTM from its own ship, reads an empty angle as north, and 0 miles as lost."""
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(TRACK))
        plotter.send(report(TRACK | NO_SITE | {"id": 2, "velocity_mps": 2.0, "range_m": 0.0}))
        plotter.send(report(TRACK | NO_SITE | {"id": 2, "azimuth_deg": None}))
    sited, closing_in, lost = (sentence(display) for _ in range(3))
    assert (sited.identity, closing_in.identity) == ("RATLL", "RATTM")
    assert (closing_in.targetcourse, closing_in.targetdist) == (308.9, 1e-4)
    assert (lost.targetnum, lost.targetstatus, lost.targetbearing) == (2, "L", 128.9)


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_a_scans_course_and_speed_reach_every_plotter(display, tmp_path):
    under_way = TRACK | {"course_deg": 271.5, "speed_mps": 5.0, "latitude_deg": None}
    with closing(NmeaPlotter(address(display))) as plotter:
        plotter.send(report(under_way))
    assert display.recv(999).split(b",")[5:8] == [b"9.7", b"271.5", b"T"]
    for kind, name in ((Cat010Plotter, "200_TRA"), (Cat048Plotter, "200_HDG")):
        with closing(kind(address(display))) as plotter:
            plotter.send(report(under_way))
        (fields,) = tshark_fields([display.recv(999)], tmp_path)
        speed, course = values(fields, name[:-3] + "GSP", name)
        assert (speed * 1852, course) == pytest.approx((5, 271.5), abs=0.1)
