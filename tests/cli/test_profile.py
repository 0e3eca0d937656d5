import json

import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main

QUICK = ("--model", "cfar", "--seconds", 2, "--speed", 4)


def test_a_geometry_gives_json_and_a_picture(cli, tmp_path):
    geometry = ("--cells", 9, "--pol", "hh,vv", "--prf", 2000)
    done = cli("profile", *geometry, *QUICK, "--json", "--plot", tmp_path / "times.png")
    found = json.loads(done.stdout)
    assert (found["cells"], found["pols"], found["prf_hz"]) == (9, ["HH", "VV"], 2000)
    assert {"receive", "correct", "features", "threshold", "publish"} <= found["stages_ms"].keys()
    for times in (*found["stages_ms"].values(), found["latency_ms"]["due to published"]):
        assert 0 < times["p50"] <= times["p99"] <= times["p99.9"] <= times["max"]
    assert min(found["cpu_percent"], found["rss_mb"], found["ready_s"]) > 0
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")


def test_a_short_file_loops_and_gives_a_table(cli, tmp_path):
    noise = np.random.default_rng(0).standard_normal((1500, 10), np.float32)
    np.save(tmp_path / "short.npy", noise.view(np.complex64))
    table = cli("profile", tmp_path / "short.npy", "--prf", 1000, *QUICK).stdout
    for words in ("5 cells", "short", "p99.9", "due to published", "cells would fit"):
        assert words in table


def test_the_daemons_own_refusal_is_passed_on(cli):
    done = cli("profile", "--cells", 1, "--model", "nonesuch", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: no model 'nonesuch'")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cells 0", "number of cells"),
        ("--seconds nan", "seconds must be"),
        ("--cells 1400 --speed 20", "speed must be from 0.1 to 4.46"),
        ("x.cdf --cells 3", "--cells is for a simulated radar"),
        ("--variable x", "--variable describes a file"),
        ("--attach --model cfar", "--model cannot go with --attach"),
        ("--plot notes.txt", "--plot must end in"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(arguments, cause, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = CliRunner().invoke(main, ["profile", *arguments.split()])
    assert result.exit_code == 1
    assert cause in result.output
