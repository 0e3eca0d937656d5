"""Being told to stop, wherever the signal finds the process."""

import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest

from tests.service.rig import started, wait_until

IN_A_CALLBACK = """
import ctypes, signal, sys
from pathlib import Path
from streamdet import leftovers

leftovers.exit_on_signals()
with leftovers.temporary_folder(Path.cwd()):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(int(sys.argv[1])))()
Path("carried on").touch()
"""


def signalled_in_a_callback(folder, number, handling):
    return subprocess.run(
        [sys.executable, "-c", IN_A_CALLBACK, str(number)],
        cwd=folder,
        capture_output=True,
        preexec_fn=lambda: signal.signal(number, handling),
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_inside_a_callback_from_c_ends_the_process_quietly(tmp_path, number):
    done = signalled_in_a_callback(tmp_path, number, signal.SIG_DFL)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (128 + number, b"", [])


def test_a_hangup_under_nohup_is_still_ignored(tmp_path):
    assert signalled_in_a_callback(tmp_path, signal.SIGHUP, signal.SIG_IGN).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["carried on"]


def test_a_stopped_profile_ends_its_daemon_and_gives_the_terminal_its_cursor_back(tmp_path):
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "TMPDIR": str(tmp_path)}
    with started("profile", "--model", "cfar", stderr=terminal, env=env) as process:
        wait_until(lambda: list(tmp_path.glob("*/*")))  # the daemon's store
        (daemon,) = psutil.Process(process.pid).children()
        process.terminate()
        os.set_blocking(screen, False)
        with open(screen, "rb") as output, open(terminal, "wb"):
            shown = bytearray()
            wait_until(lambda: shown.extend(output.read() or b"") or b"\x1b[?25h" in shown)
            assert process.wait(30) == 128 + signal.SIGTERM
    wait_until(lambda: not daemon.is_running() or daemon.status() == psutil.STATUS_ZOMBIE)
    assert not list(tmp_path.iterdir())
