import numpy as np
import pytest

from streamdet import Detector, Layout
from streamdet.recordings.simulator import Sea, simulate
from streamdet.scorers.bundle import KINDS

LAYOUT = Layout(1000.0, 14, ("HH",), spacing_m=15.0, carrier_hz=9.39e9)
PFA = 1e-2


@pytest.mark.parametrize("model", KINDS)
def test_another_radars_pulses_leave_the_rate_in_its_band(model):
    """From 20 s on, five pulses a second hit every cell, 30 dB over the clutter."""
    samples = simulate(Sea.preset("rough"), [], LAYOUT, 60, seed=3).read()
    rng = np.random.default_rng(0)
    hit = (rng.random(len(samples)) < 0.005) & (np.arange(len(samples)) >= 20_000)
    phase = np.exp(2j * np.pi * rng.random(samples[hit].shape))
    samples[hit] += 10 ** (30 / 20) * samples.std(axis=0) * phase
    decisions = Detector(LAYOUT, model, PFA, tracking=False).push(samples)
    rate = decisions.detected[decisions.end_pulse > 20_000].mean()
    assert PFA / 3 < rate < 3 * PFA
