"""The screen and the shortlist, against their equations."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Layout, StreamdetError
from streamdet.frontend.references import References
from streamdet.scorers.default.screen import Screen
from streamdet.scorers.default.shortlist import Shortlist, choose_candidates, follow_levels

pytestmark = pytest.mark.kernels
seeds = st.integers(0, 2**31)


def random_weights(rng):
    shapes = {"hidden": (5, 9), "gain": 6, "prior": 3}
    weights = {name: rng.normal(0, 0.3, shape).tolist() for name, shape in shapes.items()}
    return weights | {"fusion": [0.3, 1.5, 0.7]}


def naive_ridge(weights, excess, reference, speed_mps):
    """r [bin] of one channel, from its windows [window, bin]."""
    clutter, variance = np.split(reference, 2)
    band, path = len(clutter) // 8, np.zeros(len(clutter))
    level = clutter - clutter[: 8 * band].reshape(8, band).mean(axis=1).min()
    for x in excess.clip(-2, 14):
        off = {step: np.roll(x, -step) for step in range(-11, 12)}
        flanks = np.sort([sum(off[side * d] for d in (3, 4, 5, 6)) for side in (-1, 1)], axis=0)
        features = [x, off[-1] + off[1], off[-2] + off[2], *flanks]
        features += [off[-11] + off[-8] + off[8] + off[11], level.clip(max=8), variance.clip(max=8)]
        units = np.maximum(weights["hidden"] @ np.array([*features, np.ones_like(x)]), 0)
        gain = weights["gain"] @ np.array([*units, np.ones_like(x)])
        path = gain + np.max([np.roll(path, step) for step in (-1, 0, 1)], axis=0)
    bells = [np.exp(-0.5 * (speed_mps / width) ** 2) for width in (0.5, 2, np.inf)]
    return path + weights["prior"] @ np.array(bells)


@given(seeds, st.sampled_from([250.0, 520.0, 1000.0]), st.integers(4, 8), st.booleans())
def test_the_screen_equals_its_twin(seed, prf_hz, image_hops, short_dwell):
    rng, layout = np.random.default_rng(seed), Layout(prf_hz, 4, ("HH", "HV", "VV"))
    weights, bins = random_weights(rng), 4 * layout.hop_pulses
    excess = rng.normal(0, 5, (7, 4, 3, bins)).astype("f4")
    reference = rng.uniform(0, 12, (4, 3, 2 * bins)).astype("f4")
    live, found = np.tri(4, 3, -1, bool), np.empty(4, "f4")
    screen = Screen(weights, layout, 8 if short_dwell else image_hops)
    for hop, x in enumerate(excess):
        screen.advance(
            SimpleNamespace(excess=x, reference=reference),
            (hop, image_hops),
            live,
            slice(None),
            found,
        )
    assert np.isnan(found[0])
    speed_mps = np.fft.fftfreq(bins, 1 / prf_hz) * layout.working_wavelength_m / 2
    for cell in (1, 2, 3):
        windows = excess[3 - image_hops :, cell]
        ridges = [
            naive_ridge(weights, windows[:, pol], reference[cell, pol], speed_mps)
            for pol in range(cell)
        ]
        *others, best = np.sort(ridges, axis=0)
        fused = best + 0.3 * sum(np.maximum(other + 1.5, 0) for other in others)
        assert found[cell] == pytest.approx(fused.max() - 0.7 * np.log(cell), abs=1e-2)
        assert fused[screen.bins[cell] - 4 :][:8].max() > fused.max() - 2e-2


def test_a_damaged_screen_is_named():
    with pytest.raises(StreamdetError, match="screen is damaged"):
        Screen(random_weights(np.random.default_rng(0)) | {"gain": [1]}, Layout(1000.0, 1), 8)


@given(seeds, st.floats(-2, 2))
def test_the_weakest_candidates_go_first_and_are_counted(seed, gate):
    rng, cells = np.random.default_rng(seed), np.arange(120)
    screened = np.where(rng.random(120) < 0.1, np.nan, rng.normal(size=120).round(1)).astype("f4")
    credit, dropped, gates = rng.integers(-20, 3, 120), np.ones(120, bool), np.full(120, gate, "f4")
    screened[::17] += 16
    wanted = (screened < 16) & ((screened > gates) | (credit > 0))
    rank = np.argsort(np.argsort(-screened, kind="stable"))
    ahead = wanted & (abs(cells - cells[:, None]) <= 39) & (rank < rank[:, None])
    kept = wanted & (ahead.sum(axis=1) < 24)
    assert choose_candidates(screened, gates, credit, dropped).tolist() == cells[kept].tolist()
    assert np.array_equal(dropped, wanted & ~kept)


@given(seeds)
def test_the_gate_and_the_credit_equal_their_twins(seed):
    rng = np.random.default_rng(seed)
    scores, (own, pooled) = rng.uniform(-8, 4, (2, 50)), rng.uniform(-8, 1.5, (2, 50, 1, 2))
    credit, shares = rng.integers(0, 81, 50), np.array([0.03, 0.01])
    moved = np.clip(own + 0.2 * ((scores.T[:, None] > own) - shares), -8, [1.5, 4])
    earned = np.where(scores[1] > pooled[:, 0, 1], (credit + 1).clip(4, 80), (credit - 1).clip(0))
    record = rng.uniform(0, 25, 50)
    later = np.where(scores[1] > pooled[:, 0, 1], record + 1, (record - 0.08).clip(0))
    earned = np.maximum(earned, later > 20)
    follow_levels(tuple(scores), shares, 0.2, (own, pooled), (credit, record))
    np.testing.assert_allclose(record, later)
    np.testing.assert_allclose(own, moved, atol=1e-5)
    assert np.array_equal(credit, earned)


@pytest.mark.parametrize("level", [-2.5, -1.5, -0.5])
def test_a_few_cells_pass_on_any_sea_and_a_fading_target_keeps_its_place(level):
    references, shortlist, passed = References(Layout(1000.0, 60)), Shortlist(60), []
    scores = np.random.default_rng(0).normal(level, 0.7, (1000, 60)).astype("f4")
    scores[np.arange(1000) % 100 < 50, 30] = 9
    for score in scores:
        passed.append(np.isin(np.arange(60), shortlist.choose(score, references)))
        shortlist.learn(score, score, references)
    assert 0.01 < np.mean(np.delete(passed, 30, axis=1)[500:]) < 0.08
    assert np.array(passed)[:, 30].all()


def test_an_object_keeps_the_network_through_a_fade_of_twenty_seconds():
    references, shortlist, passed = References(Layout(1000.0, 60)), Shortlist(60), []
    scores = np.random.default_rng(0).normal(-1.5, 0.7, (1400, 60)).astype("f4")
    scores[300:400, 30], scores[400:, 30] = 9, -4
    for score in scores:
        passed.append(30 in shortlist.choose(score, references))
        shortlist.learn(score, score, references)
    assert all(passed[300:712])
    assert not any(passed[-100:])
