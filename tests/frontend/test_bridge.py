import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from streamdet.frontend.bridge import ORDER, bridge, unsettled
from streamdet.frontend.coherence import follow_correlations, scrambled
from streamdet.frontend.losses import drop_fill

pytestmark = pytest.mark.kernels
seeds = st.integers(0, 2**31)


def coloured(rng, *shape):
    white = rng.standard_normal((*shape[:-1], 2 * shape[-1])).view(complex)
    return np.ascontiguousarray(lfilter([1], [1, -0.9j], white), "c8")


def naive_filter(x, present):
    a = np.ones(1, complex)
    for order in range(1, ORDER + 1):
        ends = [n for n in range(order, len(x)) if present[n - order : n + 1].all()]
        forward = np.array([a @ x[n - np.arange(order)] for n in ends])
        backward = np.array([a.conj() @ x[n - order + np.arange(order)] for n in ends])
        k = -2 * np.sum(forward * backward.conj()) / np.sum(abs(forward) ** 2 + abs(backward) ** 2)
        a = np.append(a, 0) + k * np.append(a, 0)[::-1].conj()
    return a


@given(seeds)
def test_the_bridge_equals_its_twin(seed):
    rng, present = np.random.default_rng(seed), np.ones(200, bool)
    store = coloured(rng, 2, 1, 230)
    for start in rng.integers(ORDER, 200, 3):
        present[start : start + rng.integers(1, 30)] = False
    lost = np.flatnonzero(~present)
    for x, found in zip(store[:, 0, 20:220], bridge(store, 20, present, lost)[:, 0], strict=True):
        a, errors = naive_filter(x, present), np.zeros((200 - ORDER, 200), complex)
        for row in range(len(errors)):
            errors[row, row : row + ORDER + 1] = a[::-1]
        best = np.linalg.lstsq(errors[:, lost], -errors[:, present] @ x[present])[0]
        np.testing.assert_allclose(found, best, atol=2e-3)


def test_a_line_is_carried_through_a_long_gap():
    tone, present = np.exp(0.3j * np.arange(256)), abs(np.arange(256) - 128) > 60
    store = (1000 * tone + coloured(np.random.default_rng(0), 1, 1, 256)).astype("c8") * present
    filled = bridge(store, 0, present, np.flatnonzero(~present))[0, 0]
    np.testing.assert_allclose(filled / 1000, tone[~present], atol=0.05)


@pytest.mark.parametrize(
    ("absent", "again"),
    [([100], []), ([185], [185]), ([100, 170, 178, 186, 250], [170, 178, 186, 250]), ([3], [])],
)
def test_only_gaps_that_touch_the_latest_hop_are_filled_again(absent, again):
    assert unsettled(~np.isin(np.arange(256), absent), 64).tolist() == again


@given(seeds)
def test_fill_is_a_whole_pulse_of_zeros_or_of_no_numbers(seed):
    rng = np.random.default_rng(seed)
    raw = rng.choice(np.array([0, np.nan, np.inf, 1j], "c8"), (40, 2, 4), p=[0.5, 0.2, 0.2, 0.1])
    present = rng.random(40) < 0.8
    expected = present & (np.isfinite(raw) & (raw != 0)).any(axis=(1, 2))
    assert drop_fill(raw, present) == expected.sum()
    assert np.array_equal(present, expected)


@given(seeds)
def test_the_correlations_equal_their_twins(seed):
    hop, means = coloured(np.random.default_rng(seed), 6, 2, 64), np.zeros((3, 2, 3))
    follow_correlations(hop, np.ones((6, 2), bool), 2, means)
    pairs = np.stack([hop[::2, :, :-1], hop[::2, :, 1:]]).astype(complex)
    power = abs(pairs) ** 2
    level = power.mean(axis=(0, 3))
    lasting = (power.prod(axis=0).mean(axis=2) - level**2) / power.var(axis=(0, 3))
    phase = np.mean(pairs[1] * pairs[0].conj(), axis=2) / level
    np.testing.assert_allclose(32 * means, np.stack([lasting, phase.real, phase.imag], 2), 1e-6)
    assert not scrambled(32 * means.reshape(-1, 3))
    assert scrambled(np.array([[0.8, 0.05, 0.0]]))
