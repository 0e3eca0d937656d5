import numpy as np

from streamdet.scorers.bundle import load_bundle
from streamdet.scorers.calibration import RARITIES
from streamdet.training import calibration
from streamdet.training.calibration import OBSERVATIONS_S, calibrate, decide
from tests.training.dwells import PicklingMap, labelled


def test_tables_come_from_clutter_alone_and_hold_on_other_clutter():
    bundle = load_bundle("cfar")
    tables = calibrate(bundle, [labelled(seed, scr_db=3).scene() for seed in (1, 3, 4)], 0.512)
    assert [table["observation_s"] for table in tables] == list(OBSERVATIONS_S)
    others = [labelled(seed, scr_db=None).scene() for seed in (2, 5, 6)]
    fresh = np.concatenate([decide(scene, bundle, 0.512).score for scene in others])
    assert 0.04 < np.mean(fresh > np.interp(1, RARITIES, tables[1]["scores"])) < 0.2


def test_observations_share_plentiful_clutter_out(monkeypatch):
    monkeypatch.setattr(calibration, "ENOUGH_S", 8.0)
    scenes, spy = [labelled(seed, seconds=10).scene() for seed in range(5)], PicklingMap()
    assert len(calibrate(load_bundle("cfar"), scenes, 0.512, spy)) == len(OBSERVATIONS_S)
    assert spy.items("_clutter_scores") == len(scenes) + 4  # one more for each other length


def test_an_observation_too_long_for_the_clutter_is_left_out():
    tables = calibrate(load_bundle("cfar"), [labelled(seconds=6).scene()], 0.512)
    assert [table["observation_s"] for table in tables] == list(OBSERVATIONS_S[:-1])
