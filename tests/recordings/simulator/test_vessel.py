import numpy as np
import pytest

from streamdet import Layout
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Glitch, Receiver, Sea, Vessel, random_traffic, simulate

LAYOUT = Layout(1000.0, 60, ("HH",), spacing_m=15.0, carrier_hz=9.39e9)
NOISE = Sea(cnr_db=-40, receiver=Receiver.ideal())


def echo(vessel, seconds=2):
    with_it, without = (simulate(NOISE, each, LAYOUT, seconds).read() for each in ([vessel], []))
    return (with_it - without)[:, 0]


def power_db(x):
    return 10 * np.log10(np.mean(abs(x) ** 2, axis=0))


@pytest.mark.parametrize(("sidelobes", "far_db"), [("none", -30.4), ("hamming", -47.4)])
def test_a_point_has_its_level_and_the_sidelobes_of_its_window(sidelobes, far_db):
    assert power_db(echo(Vessel(300, scr_db=40, sidelobes=sidelobes)))[20] == pytest.approx(
        40, abs=0.2
    )
    between = power_db(echo(Vessel(307.5, scr_db=40, sidelobes=sidelobes)))
    assert between[31] - 40 == pytest.approx(far_db, abs=0.5)


def test_a_ship_fills_its_length_and_moves_at_its_doppler():
    x = echo(Vessel(300, 300, 30, speed_mps=3), 10)
    for pulses, first in ((slice(1000), 20), (slice(9000, None), 18)):
        lit = np.flatnonzero(power_db(x[pulses]) > 18)
        assert (lit[0], lit[-1]) == pytest.approx((first, first + 20), abs=1)
    doppler_hz = np.fft.fftfreq(1000, 1e-3)[abs(np.fft.fft(x[:1000, 30])).argmax()]
    assert doppler_hz == pytest.approx(188, abs=4)


def test_traffic_comes_and_goes_inside_the_swath():
    traffic = random_traffic(np.random.default_rng(0), LAYOUT, 300)
    assert 15 <= len(traffic) <= 25
    for vessel in traffic:
        assert 0 <= vessel.middle_m(vessel.end_s) <= 885
    x = echo(Vessel(300, start_s=0.5, end_s=1.5))
    assert np.flatnonzero(x[:, 20])[[0, -1]].tolist() == pytest.approx([500, 1500], abs=1)


def test_glitches_replace_their_pulses_and_nothing_else():
    glitches = [Glitch(0.1, 50, "zeros"), Glitch(0.5, 2, "stuck", 32767), Glitch(2.1, 40)]
    clean, x = (simulate(Sea(), [], LAYOUT, 3, 0, each).read() for each in ([], glitches))
    assert np.array_equal(
        np.flatnonzero((x != clean).any(axis=(1, 2))), np.r_[100:150, 500:502, 2100:2140]
    )
    assert (set(x[100:150].flat), set(x[500:502].flat)) == ({0}, {32767})


def test_the_command_writes_a_crowded_scene_and_refuses_to_clip_it(cli, tmp_path):
    options = ["--seconds", 2, "--cells", 60, "--pol", "HH", "--ship", "10:100:40:2", "--land", 50]
    cli("simulate", tmp_path / "a.sigmf-meta", *options, "--glitch", 1)
    assert len(open_recording(tmp_path / "a.sigmf-meta").truth.paths) == 4
    assert "write SigMF" in cli("simulate", tmp_path / "a.cdf", *options, check=False).stderr
