import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
import zmq

import streamdet
from streamdet import FeedSender
from streamdet.outputs.publisher import Publisher
from streamdet.scorers.bundle import SHIPPED
from tests.service.rig import (
    ANY_PORT,
    MODELS,
    PATIENCE_S,
    PATIENT,
    as_flags,
    blocks,
    offline,
    service,
    started,
    wait_until,
)

ROOT = Path(__file__).parents[2]
FLAGS = as_flags(PATIENT)
STOP_S = 10  # the promise is 2 s; this leaves room for a loaded machine, but not for a hang


@pytest.fixture
def radar():
    sender = FeedSender(ANY_PORT)
    yield sender
    sender.close(0)


@pytest.fixture
def systemd():
    """A socket that stands in for systemd, and the environment that points at it."""
    name = f"streamdet-test-{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" + name)
        listener.settimeout(PATIENCE_S)
        yield listener, {**os.environ, "NOTIFY_SOCKET": "@" + name, "WATCHDOG_USEC": "2000000"}


def told(listener, start):
    while not (text := listener.recv(4096).decode()).startswith(start):
        pass
    return text


def send(radar, stream):
    assert radar.wait_for_subscriber(PATIENCE_S)
    for block in stream:
        radar.send_block(block)


def test_it_speaks_to_systemd_reloads_on_sighup_and_logs_json(tmp_path, radar, systemd):
    listener, environment = systemd
    config = tmp_path / "settings.toml"
    config.write_text('model = "cfar"')
    with service(tmp_path, radar.endpoint, "--config", config, env=environment) as daemon:
        for start in ("READY=1", "STATUS=Nothing has come", "WATCHDOG=1", "WATCHDOG=1"):
            told(listener, start)
        for text in ('model = "cfar"\npfa = 1e-4', "pfaa = 1e-2"):
            config.write_text(text)
            daemon.process.send_signal(signal.SIGHUP)
            assert "\nMONOTONIC_USEC=" in told(listener, "RELOADING=1")
            told(listener, "READY=1")
        assert daemon.heard.status(reloads=1, reloads_refused=1)["pfa"] == 1e-4
        daemon.process.terminate()
        assert daemon.process.wait(STOP_S) == 0
    entries = {entry["event"]: entry for entry in daemon.log()}
    assert not [event for event in entries if "assumes" in event]  # no rehearsal is logged
    assert entries["reloaded"]["changed"] == ["pfa"]
    assert "the nearest is 'pfa'" in entries["reload refused: the old settings stay"]["cause"]


def test_a_hung_loop_stops_the_watchdog_but_not_sigterm(tmp_path, radar, systemd):
    listener, environment = systemd
    script = """
import sys, time
from streamdet.cli import main
from streamdet.service.local import LocalEngine
LocalEngine.push = lambda *_: print("hung", flush=True) or time.sleep(600)
main()
"""
    environment["WATCHDOG_USEC"] = "200000"
    options = {"program": (sys.executable, "-c", script), "stdout": subprocess.PIPE}
    with service(tmp_path, radar.endpoint, *FLAGS, env=environment, **options) as daemon:
        told(listener, "WATCHDOG=1")
        send(radar, blocks(64))
        assert daemon.process.stdout.readline() == "hung\n"
        listener.setblocking(False)
        with suppress(BlockingIOError):
            told(listener, "nothing: this empties the queue")
        listener.settimeout(1)
        with pytest.raises(TimeoutError):
            listener.recv(4096)
        daemon.process.terminate()
        assert daemon.process.wait(STOP_S) == 0


def test_sigterm_exits_0_while_kernels_compile(tmp_path, radar):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with service(tmp_path, radar.endpoint, *FLAGS, env=environment) as daemon:
        wait_until(lambda: any((tmp_path / "cache").rglob("*.nbi")))
        daemon.process.terminate()
        assert daemon.process.wait(STOP_S) == 0
    assert daemon.log()[-1]["event"] == "stopped"


def test_sigterm_exits_0_with_output_queued_for_a_dead_peer(tmp_path, radar):
    with (
        service(tmp_path, radar.endpoint, *FLAGS, "--pfa", 0.1) as daemon,
        zmq.Context.instance().socket(zmq.SUB) as dead,
    ):
        dead.rcvhwm, dead.rcvbuf, dead.linger = 1, 1024, 0
        dead.subscribe(b"")
        dead.connect(daemon.publish)
        assert dead.poll(1000 * PATIENCE_S)
        wide = streamdet.Layout(1000.0, 200, ("HH",))
        send(radar, blocks(60_000, layout=wide, size=1000))
        daemon.heard.status(pulses_processed=60_000)
        daemon.process.terminate()
        assert daemon.process.wait(STOP_S) == 0
    assert daemon.log()[-1]["event"] == "stopped"


def test_a_stalled_daemon_counts_what_the_radar_dropped(tmp_path, radar):
    (block,) = blocks(64)
    with service(tmp_path, radar.endpoint, *FLAGS) as daemon:
        send(radar, [block])
        daemon.heard.status(pulses_processed=64)
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(20_000):
            radar.send(block.layout, block.samples)
        daemon.process.send_signal(signal.SIGCONT)
        for _ in range(int(PATIENCE_S)):
            radar.send(block.layout, block.samples)
            if (status := daemon.heard.status())["end_pulse"] > 64 * 20_001:
                break
    counters = status["counters"]
    assert counters["pulses_missed"] > 0
    assert counters["pulses_processed"] + counters["pulses_missed"] == status["end_pulse"]


def test_a_first_run_by_a_user_with_nowhere_to_write_loses_nothing(tmp_path, radar):
    stream, package = blocks(4000), tmp_path / "streamdet"
    ignored = shutil.ignore_patterns("__pycache__", "models")
    shutil.copytree(Path(streamdet.__file__).parent, package, ignore=ignored)
    shutil.copytree(SHIPPED / "cfar", package / "models/cfar")
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    # Without its capabilities, root obeys permissions as anyone does.
    ordinary = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    options = {
        "program": [*ordinary, sys.executable, "-m", "streamdet"],
        "cwd": tmp_path,  # so that the copy is the one that runs
        "env": {"HOME": str(package / "no-home"), "PATH": os.defpath},
    }
    with service(tmp_path, radar.endpoint, *FLAGS, **options) as daemon:
        assert daemon.heard.messages[0]["state"] == "starting"
        send(radar, stream)
        wait_until(lambda: "ready" in [entry["event"] for entry in daemon.log()])
        daemon.heard.status(pulses_processed=4000)
    assert not list(package.rglob("*.nbi"))
    assert daemon.heard.of("detection") == offline(stream)


@pytest.mark.parametrize("model", MODELS)
def test_once_it_is_ready_nothing_compiles_and_nothing_heavy_is_loaded(model):
    script = f"""
import sys
import numpy as np
import streamdet.service.daemon
from streamdet import Block, Layout
from streamdet.service.local import LocalEngine
from streamdet.service.settings import Settings
from tests.service.rig import sea

def compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("streamdet")]
    things = [thing for module in modules for thing in vars(module).items()]
    return {{(name, s) for name, f in things if hasattr(f, "py_func") for s in f.signatures}}

engine = LocalEngine()
engine.prepare(Settings(model="{model}"))()
ready = compiled()
four = ("HH", "HV", "VH", "VV")
for layout in Layout(1000, 20, four), Layout(1000, 1, four), Layout(1697, 1), Layout(500, 3):
    engine.start(layout)
    assert len(engine.push(Block(layout, sea(layout.pulses(3.2), layout), 5)).decisions)
engine.start(layout := Layout(1000, 20))
scan = np.repeat(np.arange(12, dtype="f4") % 3 * 2, 500)
assert engine.push(Block(layout, sea(6000, layout), 0)).tracks[-1].was_confirmed
assert engine.push(Block(layout, sea(6000, layout), 6005, None, scan)).tracks
assert ready and compiled() == ready, compiled() - ready
heavy = {{"sklearn", "xgboost", "torch", "matplotlib", "dask", "sigmf", "asterix"}}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model", "nonesuch"], "nonesuch"),
        (["--pfa", "2"], "pfa must be"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--publish", "tcp://0.0.0.0:0"], "allow-insecure"),
    ],
)
def test_a_wrong_setting_is_one_line_and_a_failure(cli, radar, flags, cause):
    done = cli("run", "--feed", radar.endpoint, "--publish", ANY_PORT, *flags, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line


def test_subscribe_flushes_each_line_and_filters_by_topic(tmp_path, radar):
    with service(tmp_path, radar.endpoint, *FLAGS) as daemon:
        subscribe = ("subscribe", "--publish", daemon.publish)
        with (
            started(*subscribe, stdout=subprocess.PIPE) as readable,
            started(*subscribe, "--json", "--topic", "track", stdout=subprocess.PIPE) as tracks,
        ):
            assert " status " in readable.stdout.readline()
            send(radar, blocks(7000))
            assert "975 m" in next(line for line in readable.stdout if "cell  6" in line)
            readable.send_signal(signal.SIGINT)
            assert readable.wait(STOP_S) == 0
            wait_until(lambda: psutil.Process(tracks.pid).net_connections())
            send(radar, blocks(20_000, 7000))
            assert json.loads(tracks.stdout.readline())["type"] == "track"


def test_subscribe_can_end_by_itself(cli):
    with closing(Publisher(ANY_PORT)) as silent:
        assert cli("subscribe", "--publish", silent.endpoint, "--seconds", 0.1).stdout == ""


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("unit", ["streamdet.service", "streamdet-replay.service"])
def test_systemd_accepts_the_units(tmp_path, unit):
    text = (ROOT / "systemd" / unit).read_text()
    # The check wants the program to exist, and here it is not installed under /opt.
    installed = Path(sys.executable).with_name("streamdet")
    (tmp_path / unit).write_text(text.replace("/opt/streamdet/bin/streamdet", str(installed)))
    done = subprocess.run(["systemd-analyze", "verify", tmp_path / unit], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_short_soak_balances():
    command = [sys.executable, "-m", "tools.benchmark.soak", "--hours", "0.1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=ROOT)
    report = json.loads(done.stdout)
    assert all(report["checks"].values()), report
    assert report["counted"]["gaps"] > 0 < report["counted"]["messages_malformed"]
