import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.recordings import Recording, Truth, open_recording
from streamdet.recordings.dwells import DWELLS
from streamdet.recordings.ipix_writer import write_ipix
from tests.recordings.forms import integers, write_cdf

COUNTS = np.random.default_rng(0).integers(0, 255, (300, 2, 14, 4)).astype("u1")


def channel(counts, transmit, first_adc):
    return counts[:, transmit, :, first_adc] + 1j * counts[:, transmit, :, first_adc + 1]


@pytest.mark.parametrize("unsigned", [False, True])
def test_all_256_codes_read_as_unsigned(tmp_path, unsigned):
    counts = np.broadcast_to(np.arange(256, dtype="u1")[:, None, None, None], (256, 2, 1, 4)).copy()
    samples = open_recording(write_cdf(tmp_path / "a.cdf", counts, unsigned=unsigned)).read()
    assert np.array_equal(samples[:, 0, 0], np.arange(256) * (1 + 1j))


@pytest.mark.parametrize("scalar", ["f", "d", "i", "h"])
def test_the_header_gives_the_layout(tmp_path, scalar):
    recording = open_recording(write_cdf(tmp_path / "a.CDF", COUNTS, scalar=scalar), prf=500)
    pols = ("HH", "HV", "VH", "VV")
    assert recording.layout == Layout(1000, 14, pols, 3201, 30, 9.39e9, None, 44.62, -63.43)
    assert recording.truth is None


@pytest.mark.parametrize(
    ("dtype", "adc", "hints", "like"),
    [
        ("u1", (0, 1, 2, 3), {}, 0),
        ("i2", (2, 3, 0, 1), {}, 2),
        ("i2", (), {}, 2),
        ("i2", (), {"like_adc": 0}, 0),
    ],
)
def test_each_polarization_comes_from_its_transmitter_and_receiver(
    tmp_path, dtype, adc, hints, like
):
    counts = COUNTS.astype(dtype) * (1 if dtype == "u1" else 100)
    samples = open_recording(write_cdf(tmp_path / "a.cdf", counts, adc), **hints).read()
    expected = [(0, like), (0, 2 - like), (1, 2 - like), (1, like)]
    assert np.array_equal(samples, np.stack([channel(counts, *at) for at in expected], axis=1))


@pytest.mark.parametrize(("transmit", "like", "cross"), [("H", "HH", "HV"), ("V\0", "VV", "VH")])
def test_one_transmit_polarization(tmp_path, transmit, like, cross):
    recording = open_recording(
        write_cdf(tmp_path / "a.cdf", COUNTS[:, 0], TX_polarization=transmit)
    )
    by_pol = dict(zip(recording.layout.pols, recording.read().swapaxes(0, 1), strict=True))
    assert np.array_equal(by_pol[like], channel(COUNTS, 0, 0))
    assert np.array_equal(by_pol[cross], channel(COUNTS, 0, 2))


@pytest.mark.parametrize(
    "texts",
    [
        {"NetCDF_file_name": "19931107_135603_starea.cdf\0\0"},
        {"Data_collection_date": "1993/11/07 13:56:03"},
    ],
)
def test_a_renamed_dwell_is_known_by_its_header(tmp_path, texts):
    recording = open_recording(write_cdf(tmp_path / "#40.cdf", COUNTS, **texts))
    assert recording.dwell == DWELLS[17]
    assert recording.truth == Truth.stationary(9, (8, 11))


def test_isolated_wild_azimuths_go_and_a_step_stays(tmp_path):
    azimuth = np.where(np.arange(300) < 200, 359.9, 5).astype("f4")
    wild = azimuth.copy()
    wild[[0, 50, 51, 299]] = 170
    (block,) = open_recording(write_cdf(tmp_path / "a.cdf", COUNTS, azimuth=wild)).blocks()
    assert np.array_equal(block.azimuth_deg, azimuth)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kept", [5, 40, 300, 2000, -1])
def test_a_truncated_file_is_refused(tmp_path, kept):
    path = write_cdf(tmp_path / "a.cdf", COUNTS)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(StreamdetError, match=r"a\.cdf.*truncated"):
        open_recording(path)


@pytest.mark.parametrize("pols", [("HH", "HV", "VH", "VV"), ("VH", "VV")])
def test_what_is_written_reads_back_with_its_truth(tmp_path, pols):
    layout = Layout(1697, 3, pols, 100, 2.5, 3e9, 1.5, -10.5, 20.25)
    samples, truth = integers(20_000, len(pols), 3) + (137 + 137j), Truth.stationary(2)
    write_ipix(tmp_path / "é.cdf", Recording.of(samples, layout, truth=truth, start_time=1e9))
    read = open_recording(tmp_path / "é.cdf")
    assert (read.layout, read.truth, read.start_time) == (layout, truth, 1e9)
    assert np.array_equal(read.read(), samples)


def test_a_composite_holds_the_measured_cell(measured, composites):
    samples = open_recording(composites / "target40.cdf").read()
    assert np.array_equal(
        samples[:, 0, 6], np.load(measured / "cells/dwell40_hh_cell07.npy") @ [1, 1j]
    )
