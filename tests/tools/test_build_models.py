from click.testing import CliRunner

from streamdet.scorers.bundle import load_bundle
from tools import build_models


def test_a_rebuild_replaces_the_model_only_when_it_succeeds(measured, tmp_path, monkeypatch):
    monkeypatch.setattr(build_models, "SHIPPED", tmp_path)
    monkeypatch.setattr(build_models, "configure_logs", lambda: None)
    (tmp_path / "cfar").mkdir()
    (tmp_path / "cfar/old").touch()

    def build(*options):
        return CliRunner().invoke(build_models.main, ["cfar", "--held-out", "2", *options])

    assert "no record" in build("--leave-out", "atlantis").output
    assert (tmp_path / "cfar/old").exists()
    assert build("--leave-out", "hi").exit_code == 0
    assert not (tmp_path / "cfar/old").exists()
    assert "hi" not in load_bundle(tmp_path / "cfar").manifest["training"]["measured_records"]
