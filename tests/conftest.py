import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import streamdet  # noqa: F401  (turns telemetry off before any test can load ONNX Runtime)

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """No daemon keeps its alarms among the user's own."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("STATE_DIRECTORY", str(folder))
    return folder


@pytest.fixture(scope="session")
def measured():
    """The folder of measured data."""
    if not os.environ.get("STREAMDET_TEST_DATA"):
        pytest.skip("STREAMDET_TEST_DATA is not set")
    return Path(os.environ["STREAMDET_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def composites(measured, tmp_path_factory):
    """A folder of 14-cell composite dwells, built from the measured cells."""
    folder = tmp_path_factory.mktemp("composites")
    subprocess.run([sys.executable, measured / "compose.py", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the real command line and returns the finished process."""

    def run(*args, check=True, timeout=300, **options):
        done = subprocess.run(
            [sys.executable, "-m", "streamdet", *map(str, args)],
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run
