"""The four properties of the design, and what bad input does, for every shipped model."""

from dataclasses import replace

import numpy as np
import pytest

from streamdet import Block, Decisions, Detector, Layout, StreamdetError
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.scorers.bundle import KINDS
from tests.signals import noise, tone

LAYOUT = Layout(1000.0, 14, ("HH", "VV"), 2574.0, 15.0, 9.39e9)
every_model = pytest.mark.parametrize("model", KINDS)


def sea(layout=LAYOUT, seconds=8, seed=0):
    target = Target.in_cell(7, layout, scr_db=15, fade_db=2)
    return simulate(Sea.preset("moderate"), [target], layout, seconds, seed).read()


def decide(samples, model, layout=LAYOUT, **options):
    return Detector(layout, model, pfa=1e-2, **options).push(samples)


def assert_same(one, other):
    for name in ("end_pulse", "score", "threshold", "detected"):
        assert np.array_equal(getattr(one, name), getattr(other, name)), name


@every_model
def test_causal(model):
    x = sea()
    changed = x.copy()
    changed[5120:] = 50 * noise(0, *changed[5120:].shape)
    one, other = decide(x, model), decide(changed, model)
    before = one.end_pulse <= 5120
    assert before.sum() > 30
    assert np.array_equal(one.score[before], other.score[before])
    assert np.array_equal(one.threshold[before], other.threshold[before])
    assert not np.array_equal(one.score[~before][0], other.score[~before][0])


@every_model
def test_chunking_does_not_matter(model):
    x, detector = sea(), Detector(LAYOUT, model, pfa=1e-2)
    cuts = np.sort(np.random.default_rng(0).integers(len(x), size=150))
    parts = [detector.push(part) for part in np.split(x, cuts)]
    assert_same(Decisions.join(parts), decide(x, model))


@every_model
def test_no_model_knows_a_cell_by_its_index(model):
    layout = replace(LAYOUT, cells=120, pols=("HH",))
    x = sea(layout, 3)
    # Far from the ends, a cell moved along with its neighbours keeps its score.
    forward = decide(x, model, layout).score[:, 58:62]
    moved = decide(np.roll(x, 1, axis=2), model, layout).score[:, 59:63]
    np.testing.assert_allclose(moved, forward, atol=1e-4)


@every_model
def test_a_shard_with_its_halo_decides_as_the_whole(model):
    layout = replace(LAYOUT, cells=290, pols=("HH",))
    x, halo = sea(layout), Detector(layout, model).halo_cells
    whole = decide(x, model, layout)
    shard = decide(x[:, :, 140 - halo : 150 + halo], model, replace(layout, cells=10 + 2 * halo))
    np.testing.assert_allclose(shard.score[:, halo:-halo], whole.score[:, 140:150], atol=1e-4)
    np.testing.assert_allclose(
        shard.threshold[:, halo:-halo], whole.threshold[:, 140:150], atol=1e-4
    )


@every_model
def test_threads_change_nothing(model):
    x = sea(seconds=4)
    one, two = decide(x, model), decide(x, model, threads=2)
    np.testing.assert_allclose(two.score, one.score, atol=1e-4)


@every_model
@pytest.mark.parametrize("scale", [1e-38, 1e-30, 2.0**-20, 2.0**16, 1e35])
def test_scaling_the_input_changes_nothing(model, scale):
    x = sea(seconds=4)
    error = abs(decide(x * np.float32(scale), model).score - decide(x, model).score)
    assert np.quantile(error, 0.95) < 0.02  # rounding can cross a tree's split


@every_model
@pytest.mark.parametrize("prf_hz", [500.0, 1000.0, 1697.0, 5000.0])
def test_finds_a_strong_target_soon_at_any_prf(model, prf_hz):
    layout = replace(LAYOUT, prf_hz=prf_hz)
    decisions = decide(sea(layout, 6), model, layout)
    assert decisions.end_pulse[0] <= layout.pulses(0.512 + 2.5)
    assert decisions.detected[:, 6].mean() > 0.9


@every_model
def test_dead_and_missing_samples_raise_no_alarm_and_leave_no_trace(model):
    x = sea(seconds=12)
    clean = decide(x, model, pol="HH")
    x[:, 1] = 137
    x[4000:5000, 0, 1] = np.nan
    x[::501, 0, 12] = np.inf
    detector = Detector(LAYOUT, model, pfa=1e-2)
    decisions = detector.push(x)
    blind = (decisions.end_pulse > 4064) & (decisions.end_pulse < 5400)
    assert np.isfinite(decisions.score).all()
    assert not (decisions.live | decisions.detected)[blind, 1].any()
    assert decisions.live[-1].all()
    assert decisions.detected[:, 6].mean() > max(clean.detected[:, 6].mean() - 0.05, 0.8)
    assert np.quantile((decisions.score - clean.score)[:, [1, 12]], 0.99) < 0.5
    assert detector.live_pols == ("HH",)


def test_says_when_no_channel_is_live():
    detector = Detector(LAYOUT, "cfar")
    assert not detector.push(np.zeros((4000, 2, 14), np.complex64)).detected.any()
    assert detector.state == "no live channel"


@every_model
def test_no_window_spans_a_gap(model):
    x, detector = sea(), Detector(LAYOUT, model)
    detector.push(x[:4010])
    detector.skip(990)
    assert detector.state == "warming up"
    assert 5512 <= detector.push(x[5000:]).end_pulse[0] < 6000
    assert detector.end_pulse == len(x)


def test_decides_one_window_after_the_antenna_steps_and_ignores_glitches():
    x, detector = sea(seconds=12), Detector(LAYOUT, "cfar")
    azimuth_deg = np.where(np.arange(len(x)) % 2, 359.9, 0.1)
    azimuth_deg[3000:3003], azimuth_deg[5000:] = 200, 20
    before = detector.push(x[:5200], azimuth_deg[:5200])
    assert before.end_pulse.tolist() == list(range(2304, 5000, 64))
    after = detector.push(x[5200:], azimuth_deg[5200:])
    assert after.end_pulse.tolist() == list(range(5256, 12_001, 64))
    assert set(after.azimuth_deg) == {20}


@every_model
def test_one_cell_is_held_against_its_own_past(model):
    x = noise(1, 20_000, 1)
    x[18_000:, 0] += 6 * tone(60, 2000)
    decisions = decide(x, model, Layout(1000.0, 1))
    assert decisions.detected[decisions.end_pulse < 18_000].mean() < 0.1
    assert decisions.detected[(decisions.end_pulse > 18_500) & (decisions.end_pulse < 19_000)].all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pfa": 0.5}, "pfa must be"),
        ({"pfa": float("nan")}, "pfa must be"),
        ({"observation": 9}, "observation must be"),
        ({"false_tracks_per_hour": 0}, "false-tracks-per-hour must be"),
        ({"pol": "hv"}, "pol must be"),
        ({"model": "forest"}, "no model 'forest'"),
    ],
)
def test_a_wrong_setting_names_itself(options, cause):
    with pytest.raises(StreamdetError, match=cause):
        Detector(LAYOUT, **{"model": "cfar", **options})


@pytest.mark.parametrize(
    ("samples", "cause"), [(np.ones((9, 2, 14)), "complex"), (noise(0, 9, 14, 2), "2 pols, 14")]
)
def test_wrong_samples_are_refused(samples, cause):
    with pytest.raises(StreamdetError, match=cause):
        Detector(LAYOUT, "cfar").push(samples)


def test_a_block_carries_its_own_gap_and_bearing():
    x, by_hand, by_block = sea(), Detector(LAYOUT, "cfar"), Detector(LAYOUT, "cfar")
    by_hand.skip(1000)
    found = by_block.push(Block(LAYOUT, x, 1000, azimuth_deg=np.full(len(x), 12.0)))
    assert_same(found, by_hand.push(x))
    assert set(found.azimuth_deg) == {12}
    with pytest.raises(StreamdetError, match="backwards"):
        by_block.push(Block(LAYOUT, x, 0))
