import json
import subprocess
import sys

import numpy as np
import psutil
import pytest
import sigmf

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings import open_recording
from streamdet.recordings.sigmf_writer import SigmfWriter
from tests.recordings.forms import integers

LAYOUT = Layout(1000, 3, ("HH", "VV"), 100, 7.5, 9e9, 1.2, 44, -63)
BLOCKS = [
    Block(LAYOUT, integers(50, 2, 3, seed=1), 1000, 1e9),
    Block(LAYOUT, integers(50, 2, 3, seed=2), 1200, 1e9 + 0.2, np.arange(50, dtype="f4")),
]
SAMPLES = np.concatenate([block.samples for block in BLOCKS])


@pytest.fixture
def written(tmp_path):
    with SigmfWriter(tmp_path / "a.1") as writer:
        for block in BLOCKS:
            writer.write(block)
    return writer.path


def test_gaps_times_and_azimuths_come_back(written):
    first, second = open_recording(written).blocks()
    assert first.layout == LAYOUT
    assert [(b.first_pulse, b.time) for b in (first, second)] == [(1000, 1e9), (1200, 1e9 + 0.2)]
    assert first.azimuth_deg is None
    assert np.array_equal(second.azimuth_deg, np.arange(50))


@pytest.mark.parametrize("name", ["a.1", "a.1.sigmf-data", "a.1.sigmf-meta"])
def test_any_of_its_names_opens_it(written, name):
    assert np.array_equal(open_recording(written.with_name(name)).read(), SAMPLES)


def test_the_sigmf_library_agrees_and_its_archive_opens(written):
    theirs = sigmf.fromfile(written)
    theirs.validate()
    assert np.array_equal(theirs.read_samples().reshape(SAMPLES.shape), SAMPLES)
    theirs.archive(written.with_name("b.sigmf"))
    assert np.array_equal(open_recording(written.with_name("b.sigmf")).read(), SAMPLES)


def test_another_programs_integers_are_not_rescaled(tmp_path):
    cells = SAMPLES[:, 0]
    np.stack([cells.real, cells.imag], axis=-1).astype(">i2").tofile(tmp_path / "a.sigmf-data")
    meta = {"global": {"core:datatype": "ci16_be", "core:num_channels": 3}, "captures": []}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta))
    assert np.array_equal(open_recording(tmp_path / "a.sigmf-meta", prf=500).read()[:, 0], cells)

    meta["global"]["core:datatype"] = "ri16_be"
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta))
    with pytest.raises(StreamdetError, match="real-valued"):
        open_recording(tmp_path / "a.sigmf-meta", prf=500)


@pytest.mark.parametrize("pulses", [1, 50, 73])
def test_data_cut_within_a_pulse_opens_up_to_there(written, pulses):
    with written.with_suffix(".sigmf-data").open("r+b") as data:
        data.truncate(pulses * SAMPLES[0].nbytes + 5)
    assert np.array_equal(open_recording(written).read(), SAMPLES[:pulses])


def test_a_full_disk_and_then_a_kill_leave_whole_pulses(tmp_path):
    script = """
import os, resource, signal, sys
import numpy as np
from streamdet.pulses import Block, Layout
from streamdet.recordings.sigmf_writer import SigmfWriter
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (5001, 5001))
writer = SigmfWriter(sys.argv[1])
try:
    for n in range(9):
        writer.write(Block(Layout(1000, 1), np.full((200, 1, 1), n, "c8"), 200 * n))
except OSError:
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a"]).returncode == -9
    assert np.array_equal(open_recording(tmp_path / "a").read().ravel(), np.arange(600) // 200)
    assert sigmf.fromfile(tmp_path / "a.sigmf-meta").sample_count == 600


def test_it_neither_overwrites_nor_mixes_streams(written, tmp_path):
    with pytest.raises(StreamdetError, match="exists"):
        SigmfWriter(written)
    with SigmfWriter(tmp_path / "b") as writer:
        writer.write(BLOCKS[1])
        with pytest.raises(StreamdetError, match="one stream"):
            writer.write(BLOCKS[0])
    SigmfWriter(tmp_path / "c").close()
    assert not list(tmp_path.glob("c*"))


def foreign(tmp_path, captures, **fields):
    """Another program's recording of 3,000 pulses in 2 cells."""
    core = lambda values: {f"core:{name}": value for name, value in values.items()}  # noqa: E731
    top = core({"datatype": "cf32_le", "sample_rate": 1e3, "num_channels": 2.0, **fields})
    integers(3000, 1, 2).astype("<c8").tofile(tmp_path / "a.sigmf-data")
    meta = {"global": top, "captures": [*map(core, captures)]}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta), "utf-8-sig")
    return open_recording(tmp_path / "a.sigmf-meta")


@pytest.mark.parametrize(("offset", "start"), [(4000, 4000.0), (4000, 0), (0, 100), (4e3, 4100)])
def test_no_offset_loses_a_pulse(tmp_path, offset, start):
    recording = foreign(tmp_path, [{"sample_start": start}], offset=offset)
    assert np.array_equal(recording.read(), integers(3000, 1, 2))


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [
        ("00:00:00Z", "01:00:00Z", 3_598_500),
        ("00:00:00Z", "00:00:01Z", 0),  # whole seconds cannot show less
        ("00:00:00.000Z", "00:00:01.600000000Z", 100),
        ("01:00:00Z", "00:00:00Z", 60_000),
    ],
)
def test_a_captures_time_shows_a_gap(tmp_path, first, second, gap):
    times = {0: first, 1500: second}
    captures = [{"sample_start": at, "datetime": f"2024-01-01T{t}"} for at, t in times.items()]
    *_, last = foreign(tmp_path, captures).blocks()
    assert last.end_pulse == 3000 + gap


def test_each_capture_has_its_carrier_and_the_site_is_read(tmp_path):
    captures = [{"sample_start": 0, "frequency": 9e9}, {"sample_start": 1000, "frequency": 3e9}]
    site = {"type": "Point", "coordinates": [-63.4, 44.6, 30]}
    recording = foreign(tmp_path, captures, geolocation=site)
    assert [block.layout.carrier_hz for block in recording.blocks()] == [9e9, 3e9]
    assert (recording.layout.latitude_deg, recording.layout.longitude_deg) == (44.6, -63.4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sha512": "0" * 128}, "core:sha512 differs"),
        ({"extensions": [{"name": "zip", "version": "1", "optional": False}]}, "extension 'zip'"),
        ({"num_channels": 1.5}, "num_channels must be a whole number"),
        ({"version": "2.0.0"}, "SigMF '2.0.0'"),
        ({"metadata_only": True}, "metadata only"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, fields, cause):
    with pytest.raises(StreamdetError, match=rf"a.sigmf-meta: .*{cause}"):
        foreign(tmp_path, [], **fields)


def test_times_survive_a_late_clock_and_a_step(tmp_path):
    times = [None, 1e9, 1e9 + 0.05, 1e9 - 3600, 1e9 - 3599.95]
    with SigmfWriter(tmp_path / "a") as writer:
        for n, time in enumerate(times):
            writer.write(Block(LAYOUT, SAMPLES[:50], 50 * n, time))
    read = list(open_recording(writer.path).blocks(50))
    assert [block.time for block in read] == times
    assert [block.first_pulse for block in read] == [0, 50, 100, 150, 200]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of bytes written")
def test_each_gap_writes_only_its_own_capture(tmp_path):
    before = psutil.Process().io_counters().write_chars
    with SigmfWriter(tmp_path / "a") as writer:
        for n in range(3000):
            writer.write(Block(LAYOUT, SAMPLES[:1], 2 * n, 1e9 + n / 500))
    assert psutil.Process().io_counters().write_chars - before < 2e6
    assert len(sigmf.fromfile(writer.path).get_captures()) == 3000
    assert [*open_recording(writer.path).blocks()][-1].first_pulse == 5998
