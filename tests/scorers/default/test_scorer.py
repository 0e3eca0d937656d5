"""What the shipped default model promises, through the Detector."""

from dataclasses import replace

import numpy as np
import pytest
from onnx.parser import parse_model

from streamdet import Detector, Layout
from streamdet.frontend.front import FrontEnd
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.scorers.bundle import Bundle, load_bundle
from streamdet.scorers.default.images import ImageMaker
from streamdet.scorers.default.shortlist import Shortlist
from tests.signals import follow, tone
from tools.figures.false_alarms import interfere

LAYOUT = Layout(1000.0, 14, ("HH",), 2574.0, 15.0, 9.39e9)


def decide(path, model="default", **options):
    recording = open_recording(path)
    return Detector(recording.layout, model, pfa=1e-2, **options).push(recording.read())


@pytest.mark.parametrize(
    ("name", "observation", "least"),
    [
        ("target40", 0.512, 0.94),
        ("target40", 1.024, 0.97),
        ("weak40_in_17", 0.512, 0.55),
        ("weak40_in_17", 1.024, 0.63),
    ],
)
def test_finds_the_measured_target(composites, name, observation, least):
    assert "ipix-40" not in load_bundle("default").manifest["training"]["dwells"]
    decisions = decide(composites / f"{name}.cdf", observation=observation)
    exact = np.quantile(np.delete(decisions.score, 6, axis=1), 0.99)
    assert np.mean(decisions.score[:, 6] > exact) >= least
    assert decisions.detected[:, 6].mean() >= least - 0.03


def test_cfar_is_the_plain_rival_that_it_should_be(composites):
    assert 0.2 < decide(composites / "target40.cdf", "cfar").detected[:, 6].mean() < 0.4


@pytest.mark.parametrize("name", ["clutter18", "clutter40", "clutter_hi", "clutter_grimsby_calm"])
def test_the_rate_holds_on_measured_clutter_and_no_cell_alarms_all_the_time(composites, name):
    detected = decide(composites / f"{name}.cdf").detected
    assert 0.005 < detected.mean() < 0.015
    assert detected.mean(axis=0).max() < 0.06


@pytest.mark.parametrize("doppler_hz", [0, 38, -130, 250, 499])
def test_no_blind_doppler_in_edge_cells_or_beside_another_target(doppler_hz):
    x = simulate(Sea.preset("moderate"), [], LAYOUT, 6, 1).read()
    echo = 10 ** (15 / 20) * x.std(axis=0).mean() * tone(doppler_hz, len(x))
    x[:, 0, [0, 6, 9]] += echo[:, None]
    assert Detector(LAYOUT).push(x).detected[:, [0, 6, 9]].mean(axis=0).min() >= 0.98


def test_another_radars_pulses_leave_the_rate_in_its_band():
    x = simulate(Sea.preset("moderate"), [], LAYOUT, 90, 2).read()
    interfere(x, np.random.default_rng(0))
    assert 0.0067 < Detector(LAYOUT, pfa=1e-2).push(x).detected.mean() < 0.015


@pytest.mark.parametrize("observation", [0.256, 0.512, 1.024])
def test_a_score_sees_no_more_than_the_observation(observation, monkeypatch):
    x = simulate(Sea.preset("moderate"), [], LAYOUT, 8, 3).read()
    lit = x.copy()
    lit[4120:5120, 0, 6] += x.std(axis=0).mean() * tone(-200, 1000)
    # The choice of where the network looks has a longer memory, so here it looks at the tone.
    monkeypatch.setattr(Shortlist, "choose", lambda _, scores, __: np.flatnonzero(scores > -99))
    monkeypatch.setattr(Shortlist, "aim", lambda _, __, bins: np.full_like(bins, 205))
    plain, marked = (Detector(LAYOUT, observation=observation).push(y) for y in (x, lit))
    change = abs(marked.score - plain.score)[:, 6]
    assert change.max() > 5
    assert change[plain.end_pulse >= 5120 + 1000 * observation].max() < 0.1


def test_a_look_away_from_the_ridge_can_only_raise_a_score(monkeypatch):
    x = simulate(Sea.preset("moderate"), [], LAYOUT, 4, 3).read()
    monkeypatch.setattr(Shortlist, "aim", lambda _, __, bins: (bins + 40) % 256)
    scores = []
    for gate in (np.inf, -np.inf):
        monkeypatch.setattr(Shortlist, "choose", lambda _, s, __, g=gate: np.flatnonzero(s > g))
        scores.append(Detector(LAYOUT).push(x).score)
    screened, looked = scores
    assert (looked >= screened).all()
    assert (looked > screened).any()


def test_finds_weak_targets_on_unseen_simulated_seas():
    pds = []
    for seed in range(8):
        rng = np.random.default_rng([77, seed])
        target = replace(Target.random(rng, LAYOUT, 0.0, kind="floating"), offset_m=90, speed_mps=0)
        score = (
            Detector(LAYOUT)
            .push(simulate(Sea.random(rng), [target], LAYOUT, 20, seed).read())
            .score
        )
        pds.append(np.mean(score[:, 6] > np.quantile(score[:, np.r_[:3, 10:14]], 0.99)))
    assert np.mean(pds) > 0.75, pds


def test_weak_targets_that_are_there_from_the_start_do_not_hide_each_other():
    x = simulate(Sea.preset("moderate"), [], LAYOUT, 8, 1).read()
    x[:, 0, [0, 6, 9]] += 10 ** (5 / 20) * x.std(axis=0).mean() * tone(38, len(x))[:, None]
    assert Detector(LAYOUT).push(x).detected[:, [0, 6, 9]].mean() > 0.9


def test_a_bundle_with_two_networks_and_a_forest_votes_in_every_cell():
    """Its three graphs here give the image's mean, its greatest value, and twice the mean."""
    head = '<ir_version: 8, opset_import: ["" : 13]> g (float[n,p,64,r] image, bool[n,p] live)'
    body = "=> (float[n,1] y) {{ x = Flatten(image) y = {}<axes=[1]>(x) }}"
    texts = {
        "network.onnx": head + body.format("ReduceMean"),
        "small-network.onnx": head + body.format("ReduceMax"),
        "cascade.onnx": head.partition(" g ")[0] + " g (float[n,1] features) => (float[n] y) "
        "{ x = Add(features, features) y = ReduceMax<axes=[1], keepdims=0>(x) }",
    }
    graphs = {name: parse_model(text).SerializeToString() for name, text in texts.items()}
    bundle = Bundle.of(kind="default", features={"images": "whitened-1"}, graphs=graphs)
    x, front = simulate(Sea(), [], LAYOUT, 3.2).read(), FrontEnd(LAYOUT, 512)
    list(follow(front, x))
    spectra = front.spectrum.reference, front.spectrum.sidelobes.lines
    image = ImageMaker(LAYOUT)(front.ring.latest(512).copy(), *spectra).reshape(14, -1)
    expected = 0.6 * image.mean(axis=1) + 0.5 * image.max(axis=1)
    np.testing.assert_allclose(Detector(LAYOUT, bundle).push(x).score[-1], expected, atol=1e-4)


def test_the_network_sees_few_cells_and_a_crowd_over_its_budget_is_counted_and_still_found():
    layout = replace(LAYOUT, cells=100)
    x, detector = simulate(Sea.preset("moderate"), [], layout, 20, 4).read(), Detector(layout)
    crowd, dopplers_hz = np.arange(10, 90, 2), np.resize(np.linspace(120, 480, 20), 40)
    x[16_000:, 0, crowd] += (
        0.12 * x.std(axis=0).mean() * np.array([tone(f, 4000) for f in dopplers_hz]).T
    )
    assert detector.push(x[:16_000]).live.all()
    assert detector.take_dropped().sum() < 100
    decisions = detector.push(x[16_000:])
    assert detector.take_dropped()[crowd].sum() > 100
    assert decisions.detected[8:, crowd].mean() > 0.8
