"""Folders with bad files, odd names, users' own files in the way, and being told to stop."""

import json
import os
import subprocess
import tarfile

import numpy as np
import pytest
from matplotlib.figure import Figure

from streamdet import Block
from streamdet.recordings.sigmf_writer import SigmfWriter
from tests.service.rig import LAYOUT, sea, started, wait_until

QUICK = ("--model", "cfar", "--prf", 1000)


def saved(path, pulses=6000):
    with SigmfWriter(path) as writer:
        writer.write(Block(LAYOUT, sea(pulses), 0))
    return writer.path


@pytest.mark.parametrize("command", [("info",), ("detect", *QUICK, "--pol", "HH")])
def test_a_bad_file_in_a_folder_is_named_and_passed_over(cli, tmp_path, command):
    saved(tmp_path / "a")
    (tmp_path / "b.npy").write_bytes(b"not an array")
    np.save(tmp_path / "c.npy", sea(3000))  # it opens, but has no HH
    with tarfile.open(tmp_path / os.fsdecode(b"d\xe9.sigmf.xz"), "w:xz") as archive:
        for path in tmp_path.glob("a.*"):
            archive.add(path, path.name)
    done = cli(
        *command, tmp_path, "--json", check=False, env={**os.environ, "PYTHONIOENCODING": "utf-8"}
    )
    files = {json.loads(line)["file"] for line in done.stdout.splitlines()}
    assert files - {"c.npy"} == {"a.sigmf-meta", "d\\xe9.sigmf.xz"}
    assert done.returncode == 1
    assert "b.npy" in done.stderr
    assert ("c.npy: pol must be" in done.stderr) == ("detect" in command)


def test_a_retuned_recording_gives_each_part_its_own_speed(cli, tmp_path):
    path = saved(tmp_path / "a", 16_000)
    meta = json.loads(path.read_text())
    meta["captures"].append({"core:sample_start": 8000, "core:frequency": LAYOUT.carrier_hz / 2})
    path.write_text(json.dumps(meta))
    messages = map(json.loads, cli("detect", path, *QUICK, "--json").stdout.splitlines())
    speeds = [m["velocity_mps"] for m in messages if m.get("state") == "ended" and m["cell"] == 6]
    assert speeds == pytest.approx([0.64, 1.28], rel=0.1)


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_only_our_own_picture_is_replaced(cli, tmp_path, suffix):
    path, picture = saved(tmp_path / "a", 3000), tmp_path / f"out.{suffix}"
    figure = Figure()
    figure.suptitle("streamdet")
    figure.savefig(picture, metadata={"Title": "streamdet"})
    theirs = picture.read_bytes()
    assert cli("detect", path, *QUICK, "--plot", picture, check=False).returncode == 1
    assert picture.read_bytes() == theirs
    picture.unlink()
    for _ in range(2):
        cli("detect", path, *QUICK, "--plot", picture)


@pytest.mark.parametrize(
    "command", [("detect", "--csv", "out/a.csv"), ("replay", "--feed", "ipc://feed")]
)
def test_sigterm_leaves_no_draft_and_nothing_unpacked(tmp_path, command):
    saved(tmp_path / "a", 300_000)
    with tarfile.open(tmp_path / "a.sigmf", "w") as archive:
        for path in tmp_path.glob("a.sigmf-*"):
            archive.add(path, path.name)
    (out := tmp_path / "out").mkdir()
    options = {
        "cwd": tmp_path,
        "env": {**os.environ, "TMPDIR": str(out)},
        "stdout": subprocess.DEVNULL,
    }
    with started(*command, "a.sigmf", **options) as process:
        wait_until(lambda: list(out.glob(".*.csv" if "detect" in command else "streamdet-*/*data")))
        process.terminate()
        process.wait(30)
    assert not list(out.iterdir())
