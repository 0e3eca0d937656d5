import gc
import gzip
import tempfile
import zipfile

import numpy as np
import pytest
from scipy.io import savemat

from streamdet.errors import StreamdetError
from streamdet.recordings import archives, open_recording
from streamdet.recordings.opening import find_recordings
from tests.recordings.forms import integers, write_mat73

CELL = integers(20_000)
WRITERS = {
    "a.mat": lambda path: savemat(path, {"x": CELL}),
    "b.mat": lambda path: write_mat73(path, {"x": CELL}),
    "c.npy": lambda path: np.save(path, CELL),
    "d.npz": lambda path: np.savez_compressed(path, x=CELL),
    "e.dat": lambda path: np.savetxt(path, np.c_[CELL.real, CELL.imag], "%d"),
}


@pytest.fixture(params=WRITERS)
def stored(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_every_form_reads_the_same_under_any_name_and_packed(stored):
    content, misnamed = stored.read_bytes(), stored.with_name("19931107_135603_starea.cdf")
    others = {"data/x": content, "README.txt": "hello", "__MACOSX/._x": "junk"}
    for packed in (content, gzip.compress(content, 1), zipped(misnamed, **others).read_bytes()):
        misnamed.write_bytes(packed)
        recording = open_recording(misnamed, prf=1000)
        assert np.array_equal(recording.read().ravel(), CELL)
        assert (recording.name, recording.truth) == (misnamed.name, None)


@pytest.mark.parametrize("name", ["a.mat", "b.mat", "c.npy", "d.npz"])
@pytest.mark.parametrize("kept", [0, 7, 200, 5000])
def test_a_truncated_file_gives_one_line(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(StreamdetError, match=f"^{path}: .*$"):
        open_recording(path, prf=1000)


def test_foreign_and_missing_files(tmp_path):
    (tmp_path / "a.cdf").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    with pytest.raises(StreamdetError, match="not an IPIX"):
        open_recording(tmp_path / "a.cdf")
    with pytest.raises(StreamdetError, match="No such file"):
        open_recording(tmp_path / "b.cdf")


def test_an_archive_with_several_files_needs_a_choice_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    path = zipped(tmp_path / "a.zip", **{"hi.dat": "1 2\n" * 99, "sea/lo.dat": "3 4\n" * 99})
    with pytest.raises(StreamdetError, match=r"--variable: 'hi\.dat', 'sea/lo\.dat'"):
        open_recording(path, prf=1000)
    assert (open_recording(path, prf=1000, variable="lo.dat").read() == 3 + 4j).all()
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(StreamdetError, match="unpacks to over"):
        open_recording(path, prf=1000, variable="lo.dat")
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_folder_stands_for_its_recordings(tmp_path):
    with pytest.raises(StreamdetError, match="holds no"):
        find_recordings([tmp_path])
    for name in ("b.CDF", "a.mat", "notes.txt", "._a.mat"):
        (tmp_path / name).touch()
    assert [path.name for path in find_recordings([tmp_path])] == ["a.mat", "b.CDF"]
