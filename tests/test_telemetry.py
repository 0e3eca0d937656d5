"""ONNX Runtime never loads here: a stand-in reports the variable that it would have seen."""

import os
import subprocess
import sys

import pytest

STAND_IN = """
import os
print("switch:", os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
os._exit(0)
"""
DETECTS = "import streamdet; streamdet.Detector(streamdet.Layout(1000, 14))"
# A Dask worker or a pool's process meets the package by unpickling one of its functions.
UNPICKLES = """
import pickle
pickle.loads(b"cstreamdet.scorers.bundle\\nonnx_session\\n.")(b"")
"""
LOOPBACK = ["--feed", "ipc://feed", "--publish", "ipc://publish"]


def switch_at_load(folder, arguments, inherited=None):
    (folder / "onnxruntime.py").write_text(STAND_IN)
    environment = {**os.environ, "PYTHONPATH": str(folder), "ORT_DISABLE_TELEMETRY": inherited}
    environment = {name: value for name, value in environment.items() if value is not None}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=120)


@pytest.mark.parametrize("inherited", [None, "0"])
@pytest.mark.parametrize(
    "arguments",
    [["-c", DETECTS], ["-c", UNPICKLES], ["-m", "streamdet", "run", *LOOPBACK]],
    ids=["library", "worker", "daemon"],
)
def test_telemetry_is_off_before_onnx_runtime_loads(tmp_path, arguments, inherited):
    assert "switch: 1" in switch_at_load(tmp_path, arguments, inherited)


def test_the_stand_in_sees_the_variable_unset_without_the_package(tmp_path):
    assert "switch: None" in switch_at_load(tmp_path, ["-c", "import onnxruntime"])
