"""What release 0.1.0 stored still opens.

That release wrote everything in `files`, from one simulated sea with a target in cell 4. Its
`cascade`, `graph` and `cfar` bundles are the shipped ones, byte for byte: before one of those is
retrained, copy it there beside `default`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from streamdet import Detector, open_recording
from streamdet.outputs.terminal import describe
from streamdet.service.settings_file import load_settings
from tests.service.rig import running

FILES = Path(__file__).parent / "files"
SEA = FILES / "sea.sigmf-meta"


def keys(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(keys(each, f"{path}/{name}") for name, each in value.items()))
    return (
        {path}.union(*(keys(each, path) for each in value)) if isinstance(value, list) else {path}
    )


def test_a_recording_opens_whole():
    recording = open_recording(SEA)
    assert (recording.layout.prf_hz, recording.layout.range_m(7)) == (500, 2605)
    assert recording.truth.paths[0].cell_at(np.array([0])) == 4
    assert recording.read().tobytes() == SEA.with_suffix(".sigmf-data").read_bytes()


@pytest.mark.parametrize("kind", ["default", "cascade", "graph", "cfar"])
def test_a_bundle_scores_as_it_did(kind):
    recording, then = open_recording(SEA), np.load(FILES / f"{kind}.npz")
    model = FILES / kind if (FILES / kind).exists() else kind
    now = Detector(recording.layout, model).push(recording.read())
    assert np.array_equal(now.end_pulse, then["end_pulse"])
    assert np.corrcoef(now.score.ravel(), then["score"].ravel())[0, 1] > 0.9
    assert now.detected[:, 3].mean() > 0.5


def test_a_score_file_is_known_as_one_and_keeps_its_form(cli, tmp_path):
    scores, then = shutil.copy(FILES / "cfar.npz", tmp_path), np.load(FILES / "cfar.npz")
    cli("detect", SEA, "--model", "cfar", "--scores", scores)
    now = np.load(scores)
    assert [(k, v.dtype, v.shape) for k, v in now.items()] == [
        (k, v.dtype, v.shape) for k, v in then.items()
    ]


def test_settings_mean_what_they_did():
    settings = load_settings(FILES / "settings.toml")
    assert settings.changed(load_settings()) == {"http", "zone"}
    assert settings.zone[0].range_m == (2640, 2690)


def test_a_detection_log_is_carried_on_with_every_field_that_it_had(tmp_path):
    log, then = (
        Path(shutil.copy(FILES / "detections.jsonl", tmp_path)),
        (FILES / "detections.jsonl").read_text(),
    )
    with running(detection_log=log) as rig:
        rig.send(open_recording(SEA).blocks(32))
        rig.heard.status(pulses_processed=2500)
    assert log.read_text().startswith(then)
    old, new = (
        [json.loads(line) for line in text.splitlines()]
        for text in (then, log.read_text()[len(then) :])
    )
    assert keys(old) <= keys(new)
    assert all("cell  4" in describe(message) for message in old[-2:])


def test_evaluation_results_keep_every_key(cli, tmp_path):
    now = json.loads(cli("evaluate", SEA, "--model", "cfar", "--json", cwd=tmp_path).stdout)
    then = json.loads((FILES / "results.json").read_text())
    assert now["format_version"] == then["format_version"]
    assert keys(then) <= keys(now)
