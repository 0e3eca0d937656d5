import json

import numpy as np
import pytest

from tests.training.dwells import recording


@pytest.fixture(scope="module")
def sea(tmp_path_factory):
    path = tmp_path_factory.mktemp("train") / "sea.npy"
    np.save(path, recording(seconds=20, scr_db=None).read()[:, 0])
    return path


@pytest.mark.parametrize("recipe", [(), ("--recipe", "cascade")])
def test_clutter_alone_trains_a_model_that_detect_takes(cli, sea, tmp_path, recipe):
    options = (*recipe, "--prf", 1000, "--effort", 0.02, "--out", tmp_path / "model")
    assert cli("train", sea, "--clutter-only", *options).stdout.strip() == str(tmp_path / "model")
    training = json.loads((tmp_path / "model/manifest.json").read_text())["training"]
    assert training["recipe"] == (recipe[1] if recipe else "default")
    assert any(name.startswith("sea.npy@") for name in training["dwells"])
    assert ("ipix-17" in training["dwells"]) == (not recipe)  # what the shipped weights saw
    np.save(tmp_path / "buoy.npy", recording(3, seconds=10, cell=10).read()[:, 0])
    options = ("--prf", 1000, "--model", tmp_path / "model", "--scores", tmp_path / "scores.npz")
    cli("detect", tmp_path / "buoy.npy", *options)
    assert np.median(np.load(tmp_path / "scores.npz")["score"], axis=0).argmax() == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [((), "--target-cell"), (("--target-cell", 7, "--span", "a"), "6-8")],
)
def test_bad_labels_give_one_line_and_no_bundle(cli, sea, tmp_path, options, message):
    done = cli("train", sea, "--prf", 1000, "--out", tmp_path / "model", *options, check=False)
    assert done.returncode
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())
