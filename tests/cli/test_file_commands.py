"""simulate, info and detect."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from scipy.io import savemat

from streamdet import Block, Detector
from streamdet.cli import main
from streamdet.recordings import open_recording
from streamdet.recordings.sigmf_writer import SigmfWriter
from tests.recordings.forms import write_mat73

CFAR = ("--model", "cfar", "--pfa", "1e-2")


def run(*args, ok=True):
    """In this process, which saves a second of imports each time."""
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert (done.exit_code == 0) == ok, done.stderr
    return done


def maps(done, kind=None):
    return [m for m in map(json.loads, done.stdout.splitlines()) if m.get("type") == kind]


@pytest.fixture(scope="module")
def dwell(tmp_path_factory):
    path = tmp_path_factory.mktemp("dwell") / "=sea.cdf"
    run("simulate", path, "--sea", "calm", "--seconds", 12, "--target", "5:20", "--pol", "vv,vh")
    return path


def test_info_tells_what_simulate_wrote(dwell):
    (facts,) = maps(run("info", dwell, "--json"))
    assert (facts["pulses"], facts["cells"], facts["pols"]) == (12_000, 14, ["VH", "VV"])
    assert facts["targets"][0]["cell"] == facts["channels"]["VV"]["strongest_cell"] == 5
    assert "cell 5, spilling into 3-7" in run("info", dwell).stdout


def test_info_needs_no_prf_and_names_bad_channels(tmp_path):
    samples = np.exp(1j * np.arange(900.0))[:, None] * [[2, 0]]
    samples[:90, 0] = np.nan
    np.save(tmp_path / "a.npy", samples)
    text = run("info", tmp_path / "a.npy", "--channels", "hh,vv").stdout
    assert "need --prf" in text
    assert "RMS 1.414, 10 % not a number" in text
    assert "VV        dead" in text


def test_simulate_writes_the_same_scene_as_sigmf_and_keeps_what_exists(tmp_path):
    options = "--sea", "moderate", "--seconds", 2, "--target", "none", "--seed", 3
    for name in ("a.cdf", "a.sigmf-meta"):
        run("simulate", tmp_path / name, *options)
        assert "--force" in run("simulate", tmp_path / name, ok=False).stderr
    first, second = (open_recording(tmp_path / name) for name in ("a.cdf", "a.sigmf-meta"))
    assert (first.layout, first.truth, first.truth.paths) == (second.layout, second.truth, ())
    assert np.array_equal(first.read(), second.read())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--target", "15"), "from 1 to 14"),
        (("--target", "1:2:3:4"), "CELL"),
        (("--prf", "5"), "PRF"),
        (("--seconds", "1e5"), "SigMF"),
    ],
)
def test_simulate_refuses_and_writes_nothing(tmp_path, options, cause):
    assert cause in run("simulate", tmp_path / "a.cdf", *options, ok=False).stderr
    assert not list(tmp_path.iterdir())


def test_every_output_of_detect_holds_the_detectors_decisions(dwell, tmp_path):
    outputs = (
        "--scores",
        tmp_path / "s.npz",
        "--csv",
        tmp_path / "d.csv",
        "--plot",
        tmp_path / "p.png",
    )
    done = run("detect", dwell, *CFAR, "--json", *outputs)
    recording = open_recording(dwell)
    expected = Detector(recording.layout, "cfar", 1e-2).push(recording.read())
    hits = [(expected.end_pulse[row], cell + 1) for row, cell in np.argwhere(expected.detected)]

    assert len(hits) > 50
    with np.load(tmp_path / "s.npz") as scores:
        for name in ("end_pulse", "score", "detected"):
            assert np.array_equal(scores[name], getattr(expected, name))
    assert [(m["end_pulse"], m["cell"]) for m in maps(done, "detection")] == hits
    assert maps(done, "track")[-1]["state"] == "ended"
    rows = list(csv.DictReader((tmp_path / "d.csv").read_text().splitlines()))
    assert [(int(row["end_pulse"]), int(row["cell"])) for row in rows] == hits
    assert (rows[0]["file"], rows[0]["azimuth_deg"]) == ("'=sea.cdf", "")
    red = np.abs(imread(tmp_path / "p.png")[..., :3] - [0.894, 0.341, 0.180]).max(axis=2) < 0.01
    assert red.mean() > 0.5 * expected.detected.mean() * 0.6
    run("detect", dwell, *CFAR, *outputs)  # earlier results may be replaced


def test_the_readable_output_announces_a_track_once(dwell, cli):
    text = cli("detect", dwell, *CFAR).stdout
    assert text.count(" confirmed  cell") == text.count(" ended ") >= 1
    assert "against the known truth: Pd" in text


def test_detect_takes_a_daemons_settings_and_zones_and_a_flag_wins(dwell, tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('model = "cfar"\npfa = 1e-5\ndoppler-sign = -1\n[[zone]]\ncells = [4, 6]\n')
    zoned = run("detect", dwell, "--config", config, "--pfa", "1e-2", "--json")
    plain = run("detect", dwell, *CFAR, "--doppler-sign", "-1", "--json")
    assert maps(zoned, "detection") == maps(plain, "detection")
    assert any(track["was_confirmed"] for track in maps(plain, "track"))
    assert not any(track["was_confirmed"] for track in maps(zoned, "track"))


def test_a_typo_gives_one_plain_line(dwell):
    assert "Did you mean 'detect'?" in run("detec", dwell, ok=False).stderr
    done = run("detect", dwell, "--config", "nope.toml", ok=False)
    assert done.stderr == "Error: nope.toml: No such file or directory\n"


def test_the_same_samples_give_the_same_scores_in_any_form(dwell, tmp_path):
    cells = open_recording(dwell).read()[:, 1]
    np.save(tmp_path / "a.npy", cells.T)
    np.savez(tmp_path / "b.npz", x=cells)
    savemat(tmp_path / "c.mat", {"I": cells.real, "Q": cells.imag})
    write_mat73(tmp_path / "d.mat", {"x": cells})
    pattern = tmp_path / "out/{name}.npz"
    run("detect", tmp_path, "--prf", 1000, *CFAR, "--scores", pattern)
    run("detect", dwell, "--pol", "vv", *CFAR, "--scores", pattern)
    scores = [np.load(path)["score"] for path in (tmp_path / "out").iterdir()]
    assert len(scores) == 5
    assert all(np.array_equal(other, scores[0]) for other in scores)


def test_no_window_spans_a_gap_in_a_file(dwell, tmp_path):
    recording = open_recording(dwell)
    with SigmfWriter(tmp_path / "gap") as writer:
        for first, end in ((100, 6000), (7000, 12_000)):
            writer.write(Block(recording.layout, recording.read()[first:end], first))
    run("detect", writer.path, *CFAR, "--scores", tmp_path / "s.npz", "--plot", tmp_path / "p.svg")
    with np.load(tmp_path / "s.npz") as scores:
        decided = scores["end_pulse"][scores["live"].any(axis=1)]
    assert decided[decided > 6000][0] >= 7512
    assert maps(run("info", writer.path, "--json"))[0]["missing_pulses"] == 1000


def test_detect_protects_data_and_refuses_before_it_works(dwell, tmp_path):
    np.savez(precious := tmp_path / "data.npz", x=np.ones(3))
    assert "not an earlier result" in run("detect", dwell, "--scores", precious, ok=False).stderr
    assert "{name}" in run("detect", dwell, dwell, "--plot", tmp_path / "p.png", ok=False).stderr
    run("detect", dwell, *CFAR, "--pol", "hh", "--csv", tmp_path / "d.csv", ok=False)
    assert list(tmp_path.iterdir()) == [precious]


def test_a_short_file_says_why_nothing_came_out(tmp_path):
    run("simulate", tmp_path / "a.cdf", "--seconds", 1)
    assert (
        "warm-up" in run("detect", tmp_path / "a.cdf", *CFAR, "--plot", tmp_path / "p.png").stderr
    )


def test_a_truncated_file_gives_one_line(dwell, tmp_path, cli):
    (tmp_path / "cut.cdf").write_bytes(dwell.read_bytes()[:100_000])
    done = cli("detect", tmp_path / "cut.cdf", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "truncated" in done.stderr


def test_every_file_as_found_runs_with_only_the_prf(measured, tmp_path):
    run("detect", measured / "as-found", "--prf", 1000, *CFAR, "--scores", tmp_path / "{name}.npz")
    rows = [len(np.load(path)["score"]) for path in tmp_path.iterdir()]
    assert len(rows) == 4
    assert min(rows) > 50
