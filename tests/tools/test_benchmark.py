import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from streamdet.frontend.front import FrontEnd
from streamdet.scorers.cascade.features import SixFeatures
from streamdet.scorers.cohen import CohenColumns, smoothed_wigner
from streamdet.scorers.default.images import ImageMaker
from tests.signals import follow
from tools.benchmark import plain
from tools.benchmark.bench import LAYOUT, sea_hops


@pytest.fixture(scope="module")
def stream():
    six = SixFeatures(LAYOUT, 0.512)
    front = FrontEnd(LAYOUT, 1024)
    for _ in follow(front, np.concatenate(sea_hops()[:40])):
        six.advance(front)
    return six.values(front), front.ring.latest(1024), front.references.table


def test_the_baseline_computes_the_features_that_the_detector_does(stream):
    values, samples, table = stream
    afresh = plain.six_features(table)(samples[:, 0])
    np.testing.assert_allclose(afresh[:, :4], values[:, 0, :4], rtol=5e-3)
    np.testing.assert_allclose(afresh[:, 4:], values[:, 0, 4:], atol=3)


@pytest.mark.parametrize("taps", [1, 55])
def test_the_baselines_wigner_maps_are_the_detectors(stream, taps):
    weights, samples = smoothed_wigner(taps, 64), stream[1]
    expected = CohenColumns(weights, 128, 11, 32)(samples)[:, 0].swapaxes(1, 2)
    afresh = plain.cohen(weights, 128, 11, 32)(samples[:, 0])
    np.testing.assert_allclose(afresh, expected, atol=1e-5 * expected.max())


def test_the_baselines_whitened_images_are_the_detectors(stream):
    samples = stream[1][..., -512:].copy()
    reference = np.random.default_rng(0).uniform(0, 4, samples.shape).astype(np.float32)
    expected = ImageMaker(LAYOUT)(samples, reference, np.full((14, 4, 256), -1e3, "f4"))
    np.testing.assert_allclose(plain.whitened_images()(samples, reference), expected, atol=5e-3)


@pytest.mark.parametrize("baseline", [plain.graph, plain.default])
def test_a_networks_baseline_scores_every_cell(stream, baseline):
    scores = baseline(stream[2])(stream[1].swapaxes(0, 1))
    assert scores.shape == (LAYOUT.cells,)
    assert np.isfinite(scores).all()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark pins cores")
def test_it_times_a_real_daemon_and_the_kernels(tmp_path):
    (tmp_path / "yardstick.py").write_text("print('70.0 ms a hop')")
    options = ["--model", "cfar", "--seconds", "1", "--yardstick", tmp_path / "yardstick.py"]
    done = subprocess.run(
        [sys.executable, "-m", "tools.benchmark", "daemon", "windows", "kernels", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| `cfar` |") == 3
    assert "| 70.0 |" in done.stdout
    assert "| Choi-Williams columns |" in done.stdout
