import json

import numpy as np
from click.testing import CliRunner
from scipy.io import savemat

from streamdet.cli.evaluate import command
from streamdet.errors import StreamdetError
from streamdet.recordings.ipix_writer import write_ipix
from streamdet.recordings.sigmf_writer import SigmfWriter
from tests.training.dwells import recording


def test_a_folder_of_mixed_formats_becomes_a_table_json_and_a_report(cli, tmp_path):
    (folder := tmp_path / "dwells").mkdir()
    a, b, c, d = (recording(seed, seconds=8, scr_db=12) for seed in range(4))
    write_ipix(folder / "a.cdf", a)
    savemat(folder / "b.mat", {"echo": b.read()[:, 0].T})
    np.savez(folder / "c.npz", echo=c.read()[:, 0])
    with SigmfWriter(folder / "d.sigmf-meta", truth=d.truth) as writer:
        for block in d.blocks():
            writer.write(block)
    np.save(folder / "e.npy", recording(9, seconds=8, scr_db=None).read()[:, 0])
    options = ("--model", "cfar", "--prf", 1000, "--target-cell", 7, "--pol", "all")
    done = cli("evaluate", folder, "--clutter", folder / "e.npy", *options, cwd=tmp_path)
    results = json.loads((tmp_path / "evaluation-1/results.json").read_text())
    *targets, clutter = results["rows"]
    assert [row["dwell"][0] for row in results["rows"]] == list("abcde")
    assert all(row["matched_pd"]["value"] > 0.5 for row in targets)
    assert clutter["pd"] is None
    page = (tmp_path / "evaluation-1/report.html").read_text()
    pd = "{value:.2f} [{low:.2f}, {high:.2f}]".format(**targets[0]["pd"])
    assert pd in done.stdout
    assert pd in page


def test_earlier_results_are_replaced_only_on_request(tmp_path):
    write_ipix(tmp_path / "a.cdf", recording(seconds=8))
    (tmp_path / "results.json").write_text("mine")
    arguments = [str(tmp_path / "a.cdf"), "--model", "cfar", "--out", str(tmp_path), "--json"]
    assert isinstance(CliRunner().invoke(command, arguments).exception, StreamdetError)
    assert (tmp_path / "results.json").read_text() == "mine"
    assert CliRunner().invoke(command, [*arguments, "--force"]).exit_code == 0
    assert json.loads((tmp_path / "results.json").read_text())["format_version"] == 1


def test_the_measured_target_has_its_known_ratio_and_defeats_cfar(cli, composites, tmp_path):
    options = ("--target-cell", 7, "--span", 7, "--model", "cfar", "--json", "--out", tmp_path)
    results = json.loads(cli("evaluate", composites / "target40.cdf", *options).stdout)
    (row,) = results["rows"]
    assert 10 < results["dwells"][0]["scr_db"]["HH"] < 12
    assert 0.2 < row["matched_pd"]["value"] < 0.45
    assert row["enough_clutter"]
