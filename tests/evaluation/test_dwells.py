from dataclasses import replace

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.evaluation.dwells import survey_all
from streamdet.recordings import Recording, Truth
from streamdet.training.labelling import label
from streamdet.training.scenes import IPIX_LAYOUT
from tests.training.dwells import labelled


def tone_in_noise(seed, scr_db):
    parts = np.random.default_rng(seed).normal(size=(8000, 2, 14, 2)) / np.sqrt(2)
    samples = parts.view(complex)[..., 0] + (137 + 130j)
    samples[:, 0, 4] += 10 ** (scr_db / 20) * np.exp(2j * np.pi * 0.002 * np.arange(8000))
    samples[100, 0, 0] = np.nan
    samples[:, 1] = 137
    layout = replace(IPIX_LAYOUT, pols=("HH", "VV"))
    return label(lambda: Recording.of(samples, layout, "sea.npy", truth=Truth.stationary(5)))


def test_the_ratio_is_measured_without_the_offset_and_a_dead_polarization_is_dropped():
    strong, weak = survey_all([tone_in_noise(0, 9), tone_in_noise(1, -3)])
    assert strong.scr_db == {"HH": pytest.approx(9, abs=0.2)}
    assert weak.scr_db == {"HH": pytest.approx(-3, abs=0.4)}
    assert strong.scene.layout.pols == ("HH",)
    assert (strong.name, weak.name) == ("sea.npy", "sea.npy~2")


def test_one_dwell_given_twice_is_refused_since_it_would_train_its_own_test():
    with pytest.raises(StreamdetError, match="same dwell"):
        survey_all([labelled(seconds=6), labelled(seconds=7)])
