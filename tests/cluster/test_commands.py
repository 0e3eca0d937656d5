import json
import os
import socket

import numpy as np
import psutil
import pytest

from streamdet.cluster.connection import cluster_map, connect
from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from tests.cluster.rig import assert_same_messages, crossing
from tests.service.rig import free_endpoint


@pytest.fixture(scope="module")
def client():
    with connect("local:2") as client:
        yield client


def test_a_local_cluster_listens_on_loopback_alone(client):
    pids = {os.getpid(), *client.run(os.getpid).values()}
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    assert len(pids) == 3
    assert {each.laddr.ip for each in sockets} - {"::1"} == {"127.0.0.1"}


def test_map_keeps_the_order_and_raises_a_tasks_own_error(client):
    assert list(cluster_map(client, abs, range(0, -12, -1))) == list(range(12))
    with pytest.raises(StreamdetError, match="PRF"):
        list(cluster_map(client, lambda prf_hz: Layout(prf_hz, 1), [1000, 1]))


@pytest.mark.parametrize("address", ["", "locals", "local:0", "local:many", "inproc://x:1"])
def test_a_bad_address_is_named(address):
    with pytest.raises(StreamdetError, match="local"), connect(address):
        pass


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("streamdet.cluster.connection.CONNECT_S", 0.2)
    with pytest.raises(StreamdetError, match="no Dask scheduler"), connect(free_endpoint()):
        pass


def test_detect_gives_the_same_output_and_one_track_across_the_edge(cli, client, tmp_path):
    np.save(tmp_path / "boat.npy", crossing(14).read()[:, 0])
    command = ["detect", "boat.npy", "--prf", "1000", "--model", "cfar", "--json", "--scores"]
    alone = cli(*command, "alone.npz", cwd=tmp_path)
    spread = cli(*command, "spread.npz", "--cluster", client.scheduler.address, cwd=tmp_path)
    found, expected = ([*map(json.loads, done.stdout.splitlines())] for done in (spread, alone))
    assert_same_messages(found, expected)
    with np.load(tmp_path / "alone.npz") as one, np.load(tmp_path / "spread.npz") as other:
        for name in one:
            np.testing.assert_array_equal(other[name], one[name])
    boat = [m for m in found if m["type"] == "track" and abs(m["cell"] - 200) < 6]
    assert len({report["id"] for report in boat}) == 1
    assert boat[0]["cell"] > 200 >= boat[-1]["cell"]


def test_train_and_evaluate_give_the_same_results(cli, client, tmp_path):
    cli("simulate", "dwell.cdf", "--seconds", 60, "--pol", "HH", cwd=tmp_path)
    results = []
    for name, where in (("alone", ()), ("spread", ("--cluster", client.scheduler.address))):
        cli("train", "dwell.cdf", "--recipe", "cfar", "--out", name, *where, cwd=tmp_path)
        done = cli("evaluate", "dwell.cdf", "--model", "cfar", "--json", *where, cwd=tmp_path)
        manifest = json.loads((tmp_path / name / "manifest.json").read_text())
        results.append((manifest, json.loads(done.stdout)["rows"]))
    assert results[0] == results[1]


def test_run_takes_the_option_and_names_a_bad_address(cli):
    ports = "--feed", free_endpoint(), "--publish", free_endpoint()
    done = cli("run", "--model", "cfar", "--cluster", "locals", *ports, check=False)
    assert done.returncode == 1
    assert "cluster must be local" in done.stderr


def test_a_listener_that_never_answers_is_an_error_in_time(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        flags = ("--cluster", address, "--feed", "ipc://absent", "--publish", "127.0.0.1:0")
        done = cli("run", *flags, check=False, timeout=60)
    assert done.returncode == 1
    assert f"no Dask scheduler answers at {address}" in done.stderr
