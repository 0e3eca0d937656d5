import numpy as np
import pytest

from streamdet import Detector, Layout
from streamdet.recordings.simulator import Sea, simulate
from streamdet.scorers.bundle import KINDS
from tools.figures.false_alarms import interfere

LAYOUT = Layout(1000.0, 14, ("HH",), spacing_m=15.0, carrier_hz=9.39e9)
PFA = 1e-2


@pytest.mark.parametrize("model", KINDS)
def test_another_radars_pulses_leave_the_rate_in_its_band(model):
    samples = simulate(Sea.preset("rough"), [], LAYOUT, 60, seed=3).read()
    interfere(samples, np.random.default_rng(0), 20_000)
    decisions = Detector(LAYOUT, model, PFA, tracking=False).push(samples)
    rate = decisions.detected[decisions.end_pulse > 20_000].mean()
    assert PFA / 3 < rate < 3 * PFA
