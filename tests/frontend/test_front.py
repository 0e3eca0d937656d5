import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Block, Layout
from streamdet.frontend.correction import Correction
from streamdet.frontend.front import FrontEnd
from streamdet.frontend.gain import all_moved
from streamdet.frontend.references import References
from streamdet.frontend.repair import repair
from streamdet.frontend.ring import Ring
from streamdet.frontend.tiles import Tiles
from streamdet.recordings.simulator.vessel import compressed_pulse
from tests.frontend import naive_front as naive
from tests.signals import follow, noise, tone

pytestmark = pytest.mark.kernels

LAYOUT = Layout(1000.0, 14, ("HH",))
seeds = st.integers(0, 2**31)


def received(x, zero=137 + 136j):
    skew = np.radians(-5)
    q = 1.04 * (x.imag * np.cos(skew) + x.real * np.sin(skew))
    return (x.real + 1j * q + zero).astype(np.complex64)


def corrected(samples, keep=2048):
    front = FrontEnd(LAYOUT, keep)
    for _ in follow(front, samples):
        pass
    return front.ring.latest(keep)[:, 0]


@given(seeds, st.integers(1, 9), st.integers(1, 40))
def test_ring_holds_the_latest_pulses(seed, hop, history):
    ring, x = Ring(2, 1, history, hop), noise(seed, 2, 1, 50 * hop)
    for end in range(hop, x.shape[2] + 1, hop):
        ring.append(x[..., end - hop : end], Tiles(2, 1))
        count = min(end, history)
        assert np.array_equal(ring.latest(count), x[..., end - count : end])


@given(seeds, st.integers(1, 40), st.sampled_from([2.5, 9.0, 15.0, 60.0]))
def test_reference_median_equals_its_twin(seed, cells, spacing_m):
    references = References(Layout(1000.0, cells, spacing_m=spacing_m))
    rng = np.random.default_rng(seed)
    values, valid = rng.normal(size=(cells, 2, 19)).astype("f4"), rng.random((cells, 2)) < 0.7
    expected = naive.reference_median(values, valid, references.table)
    assert np.array_equal(references.median(values, valid), expected)


@pytest.mark.parametrize("spacing_m", [2.5, 15.0, 30.0, 150.0])
def test_references_lie_beyond_the_guards_in_metres(spacing_m):
    table = References(Layout(1000.0, 200, spacing_m=spacing_m)).table
    distance_m = abs(table - np.arange(200)[:, None]) * spacing_m
    assert table.shape == (200, 10)
    assert distance_m.min() > 30
    assert distance_m[100].max() <= max(105, 6 * spacing_m)


@given(seeds, st.integers(1, 90), st.sampled_from([5.0, 15.0, 60.0]), st.floats(0, 1))
def test_references_pass_over_occupied_cells_as_their_twin_does(seed, cells, spacing_m, share):
    references = References(Layout(1000.0, cells, spacing_m=spacing_m))
    occupied = np.random.default_rng(seed).random(cells) < share
    references.avoid(occupied)
    step = references.step_cells
    reach = max(references.echo_cells, 16 * step)
    for table, nearest in (
        (references.table, references.guard_cells + 1),
        (references.surroundings, 0),
    ):
        for cell, row in enumerate(table):
            expected = naive.chosen_cells(occupied, cell, nearest, step, reach, len(row))
            assert row[row >= 0].tolist() == expected


@given(seeds)
def test_repair_equals_its_twin(seed):
    rng, raw = np.random.default_rng(seed), noise(seed, 64, 2, 9) + np.complex64(137)
    raw[rng.integers(64, size=3), :, 0] += 12
    raw[rng.random(64) < 0.1, :, 1] = np.nan
    raw[rng.random(64) < 0.6, :, 2] = np.inf
    raw[:, 0, 3] = 137
    raw[10 : 10 + rng.integers(30), :, 4] = 0
    raw[30 : 30 + rng.integers(12), :, 5] += 15
    raw[50 : 50 + rng.integers(14), :, 6] = 1e30
    raw[:, :, 7] = np.round(0.6 * (raw[:, :, 7] - 137))  # a coarse ADC's own zeros
    raw[:, :, 8] -= 137
    raw[20:26, :, 8] = 0
    last = np.zeros((9, 2, 4))
    last[:7, :, 0], last[..., 2] = 137, 1
    before, out, live = last.copy(), np.empty((9, 2, 64), np.complex64), np.empty((9, 2), bool)
    repair(raw, 0, 1.0, last, out, live)
    assert live[7:].all()
    assert np.count_nonzero(out[8]) == 128
    for cell, pol in np.ndindex(live.shape):
        expected, alive = naive.repair(raw[:, pol, cell].astype(complex), before[cell, pol, 0], 1)
        assert live[cell, pol] == alive
        np.testing.assert_allclose(out[cell, pol], expected, atol=1e-4)


@pytest.mark.parametrize(("filled", "expected"), [(slice(1), True), (slice(None), False)])
@pytest.mark.parametrize("pulses", [30, 64])
def test_zeros_on_the_rails_are_an_echo_unless_the_whole_feed_has_them(filled, expected, pulses):
    raw = np.rint(noise(0, 64, 1, 5) + np.complex64(137 + 137j))
    raw[:, 0, 0] = (127 + 1000 * tone(30, 64)).view("f4").clip(0, 254).view("c8")
    last, out, live = np.zeros((5, 1, 4)), np.empty((5, 1, 64), "c8"), np.empty((5, 1), bool)
    repair(raw, 0, 1.0, last, out, live)
    raw[:pulses, :, filled] = 0
    repair(raw, 0, 1.0, last, out, live)
    assert live[0, 0] == expected


@pytest.mark.parametrize("count", [5, 300, 170_000])
def test_correction_equals_its_twin_also_after_three_hours(count):
    references = References(Layout(1000.0, 8))
    pool = received(noise(0, 997, 8, 1, 64) + np.linspace(0, 3, 8)[:, None, None] ** 2 / 4)
    correction, live = Correction(8, 1, references), np.ones((8, 1), bool)
    noise_power, tiles = np.ones((8, 1)), Tiles(8, 1)
    for at in range(count):
        hop = pool[at % 997].copy()
        correction.apply(hop, live, noise_power, tiles)
    remembered = pool[np.arange(count)[-3000:] % 997]
    expected = naive.corrected_last_hop(remembered, 1.0, references.surroundings)
    np.testing.assert_allclose(hop, expected, atol=1e-3)


def test_correction_keeps_contrast_and_a_steady_echo_but_no_residual_offset():
    x = noise(1, 8192, 1, 14)
    x[:, 0, 2] *= 10
    x[:, 0, 5] += 3
    x[:, 0, 9] += 0.5
    x[:, 0, 12] += 100 * tone(125, 8192)
    out = corrected(received(x))
    assert out[2].var() / out[0].var() == pytest.approx(100, rel=0.15)
    assert abs(out[5].mean()) == pytest.approx(3, rel=0.05)
    assert abs(out[9].mean()) < 0.08
    spectrum = abs(np.fft.fft(out[12]))
    assert spectrum[-256] < 0.01 * spectrum[256]  # uncorrected, the image is 0.05


@pytest.mark.parametrize("echo_pulses", [slice(4000, 4200), slice(0, 5000)])
def test_a_spike_or_an_echo_that_has_gone_leaves_no_line(echo_pulses):
    x = noise(4, 8192, 1, 14)
    x[echo_pulses, 0, 5] += 30 if echo_pulses.start else 2.5
    assert abs(corrected(received(x))[5].mean()) < 0.15


def test_a_steady_echo_that_spills_into_five_cells_draws_no_line_in_the_rest():
    x = noise(5, 4096, 1, 14)
    x[:, 0, 4:9] += np.complex64([10, 50, 100, 50, 10])
    assert abs(np.delete(corrected(received(x)), range(4, 9), axis=0).mean(axis=1)).max() < 0.15


def test_a_jump_in_the_zero_level_is_followed_at_once():
    x = received(noise(2, 8192, 1, 14))
    x[6400:] += 20
    assert abs(corrected(x, 1024).mean(axis=1)).max() < 0.15


def test_spectrum_equals_its_twin():
    x = noise(3, 64 * 160, 1, 14)
    x[:, 0, 6] += 0.3 * tone(125, len(x))
    front, logs, line = FrontEnd(LAYOUT, 256), [], np.zeros((14, 256))
    clutter = 0
    for hop, _ in enumerate(follow(front, x), 1):
        if hop >= 4:
            logs.append(np.log(naive.periodogram(front.ring.latest(256), 256)))
            doppler_hz, strength_db = front.spectrum.strongest_line(np.ones((14, 1), bool))
            line = 0.6 * line + 0.4 * np.maximum(logs[-1] - clutter, 0)[:, 0]
        clutter = front.spectrum.clutter.copy()
    later = (1 - 1 / 64) ** np.arange(14, -1, -1)
    logs = np.array(logs[:128] + logs[129::2])
    weights = np.r_[np.full(128, later[0] / 128), later[1:] / 64]
    mean = np.tensordot(weights, logs, 1)
    variance = np.tensordot(weights, (logs - mean) ** 2, 1)
    moments = np.concatenate([mean, variance], axis=2)
    expected = naive.reference_median(moments, np.ones((14, 1), bool), front.references.table)
    np.testing.assert_allclose(front.spectrum.reference, expected, atol=2e-3)
    quietest = expected[..., :256].reshape(14, 1, 8, 32).mean(axis=3).min(axis=2)
    np.testing.assert_allclose(front.spectrum.noise_power, np.exp(quietest + 0.5772), rtol=1e-3)
    np.testing.assert_allclose(strength_db, line.max(axis=1) * 10 / np.log(10), atol=0.01)
    assert doppler_hz[6] == 125


@given(seeds, st.floats(-4, 4))
def test_the_gain_watch_equals_its_twin(seed, step):
    rng = np.random.default_rng(seed)
    change, usable = rng.normal(step, 1, (6, 2, 33)).astype("f4"), rng.random((6, 2)) < 0.8
    middle_db = np.median(change[usable], axis=1) * 10 / np.log(10)
    expected = len(middle_db) >= 8 and (middle_db.min() > 8 or middle_db.max() < -8)
    assert all_moved(change, np.zeros_like(change), usable) == expected


def test_a_gap_leaves_the_reference_with_the_other_cells():
    x, front = noise(6, 4096, 1, 14), FrontEnd(LAYOUT, 256)
    x[:, 0, 6] += 3 * tone(125, len(x))
    for first_pulse in (0, 5000, 10_000):
        for _ in front.follow([Block(LAYOUT, x[: 4096 - 64 * (first_pulse > 0)], first_pulse)]):
            assert front.hops < 32 or front.spectrum.clutter[6, 0, 32] < 1


def test_land_leaves_no_still_sidelobe_in_the_sea_beside_it():
    x = noise(7, 4096, 1, 14)
    x[:, 0] += 100 * compressed_pulse(np.arange(14) - 12.5, "hamming")
    means = abs(corrected(received(x), 1024).mean(axis=1))
    assert means[:10].max() < 0.15
    assert means[12:].min() > 55
