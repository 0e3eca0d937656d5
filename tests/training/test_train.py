import re
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.training.calibration import decide
from streamdet.training.scenes import simulated_scenes
from streamdet.training.train import hold_out, train
from tests.training.dwells import PicklingMap, labelled


def test_few_scenes_give_up_their_ends_and_many_give_up_whole_ones():
    (fitted,), (held,) = hold_out(simulated_scenes(1, seed=0, seconds=50))
    assert (fitted.start, fitted.pulses, held.start, held.pulses) == (0, 40_000, 40_000, 10_000)
    fitted, held = (
        {scene.name for scene in part} for part in hold_out(simulated_scenes(30, seed=0))
    )
    assert (len(fitted), len(held), fitted & held) == (24, 6, set())


def test_a_cascade_is_seeded_whatever_the_map_and_finds_a_target_in_another_dwell(tmp_path):
    scenes, spy = [labelled(1, seconds=20).scene()], PicklingMap(cloudpickle.dumps)
    bundle = train("cascade", scenes, tmp_path / "a", effort=0.02, observation_s=1.024)
    again = train("cascade", scenes, tmp_path / "b", effort=0.02, observation_s=1.024, map=spy)
    assert bundle.manifest == again.manifest
    assert spy.items("scene_tables") == 1
    assert bundle.manifest["training"]["dwells"] == [scenes[0].group]
    score = decide(labelled(2, seconds=10, cell=4).scene(), bundle, 1.024).score
    assert np.median(score, axis=0).argmax() == 3


@pytest.mark.parametrize("recipe", ["graph", "default"])
def test_the_network_recipes_are_calibrated_for_what_they_serve(tmp_path, recipe):
    scenes, spy = [labelled(seconds=16).scene()], PicklingMap()
    bundle = train(recipe, scenes, tmp_path / "model", effort=0.001, map=spy)
    served = [table["observation_s"] for table in bundle.manifest["calibration"]]
    assert (bundle.kind, 0.512 in served) == (recipe, True)
    assert recipe != "graph" or 0.256 not in served
    assert len(spy.calls) > 1


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert (tmp_path / "my-model/manifest.json").exists()


def test_an_interruption_leaves_nothing(tmp_path):
    def interrupted(function, items):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("cfar", [labelled().scene()], tmp_path / "model", map=interrupted)
    assert not any(tmp_path.iterdir())


def test_too_little_clutter_is_refused_before_fitting(tmp_path):
    spy = PicklingMap()
    with pytest.raises(StreamdetError, match="too few to calibrate"):
        train("cascade", [labelled(seconds=6).scene()], tmp_path / "model", map=spy)
    assert not spy.calls


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("scenes", {}, "recipe"),
        ("cfar", {"observation_s": 9}, "observation"),
        ("cfar", {}, "exists"),
    ],
)
def test_bad_requests_are_refused_before_any_work(tmp_path, recipe, options, message):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(StreamdetError, match=message):
        train(recipe, [None], tmp_path, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
