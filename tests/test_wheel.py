import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LOADS_EVERY_MODEL = """
import streamdet
from streamdet.scorers.bundle import KINDS, SHIPPED, load_bundle
print(streamdet.__file__, SHIPPED, *(load_bundle(name).kind for name in KINDS), sep="\\n")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder outside the checkout with the wheel installed in it, and nothing else."""
    wheels, site = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("site")
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-deps"]
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", wheels, ROOT], check=True
    )
    subprocess.run([*pip, "install", *offline, "--target", site, *wheels.iterdir()], check=True)
    return site


def run_in(site, *command):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    return subprocess.check_output(command, cwd=site.parent, env=environment, text=True)


def test_the_wheel_loads_every_shipped_model_from_itself(site):
    package, models, *kinds = run_in(site, sys.executable, "-c", LOADS_EVERY_MODEL).splitlines()
    assert Path(package).is_relative_to(site)
    assert Path(models).is_relative_to(site)
    assert set(kinds) == {"default", "cascade", "graph", "cfar"}


def test_the_wheel_holds_the_page_the_report_template_and_the_type_marker(site):
    def assets(root):
        paths = (path.relative_to(root) for path in (root / "streamdet").rglob("*.*"))
        return {path.as_posix() for path in paths if "__pycache__" not in path.parts}

    assert {"streamdet/web/page/index.html", "streamdet/py.typed"} <= assets(ROOT) <= assets(site)


def test_the_wheel_installs_the_command(site):
    assert "demo" in run_in(site, site / "bin" / "streamdet", "--help")
