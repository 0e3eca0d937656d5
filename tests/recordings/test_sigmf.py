import json
import subprocess
import sys

import numpy as np
import pytest
import sigmf

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings import open_recording
from streamdet.recordings.sigmf import SigmfWriter
from tests.recordings.forms import noise

LAYOUT = Layout(1000, 3, ("HH", "VV"), 100, 7.5, 9e9, 1.2, 44, -63)
BLOCKS = [
    Block(LAYOUT, noise(50, 2, 3, seed=1), 1000, 1e9),
    Block(LAYOUT, noise(50, 2, 3, seed=2), 1200, 1e9 + 0.2, np.arange(50, dtype="f4")),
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
from streamdet.recordings.sigmf import SigmfWriter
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
