import json

import pytest

from streamdet import StreamdetError
from streamdet.scorers.bundle import load_bundle, save_bundle

PARTS = {"kind": "cfar", "features": {"method": "OS"}, "graphs": {"a.onnx": b"graph"}}


def test_a_saved_bundle_opens_whole(tmp_path):
    save_bundle(tmp_path / "model", **PARTS)
    bundle = load_bundle(tmp_path / "model")
    assert (bundle.kind, bundle.features, bundle.graphs) == tuple(PARTS.values())
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_saving_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(StreamdetError, match="not an empty folder"):
        save_bundle(tmp_path, **PARTS)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "format version 99"),
        ({"kind": "os"}, "its kind 'os'"),
        ({"sha256": {"a.onnx": "0"}}, "does not match its hash"),
        ({"sha256": {"b.onnx": "0"}}, "b.onnx"),
    ],
)
def test_a_damaged_bundle_names_the_damage(tmp_path, change, cause):
    manifest = save_bundle(tmp_path, **PARTS).manifest
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | change))
    with pytest.raises(StreamdetError, match=cause):
        load_bundle(tmp_path)


def test_a_session_has_no_threads_that_could_spin_between_hops():
    options = load_bundle("default").session("network.onnx").get_session_options()
    assert (options.intra_op_num_threads, options.inter_op_num_threads) == (1, 1)
