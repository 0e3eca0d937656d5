"""Echoes and sidelobes: the kernels that keep them out of the sea's spectrum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Layout
from streamdet.frontend.clutter import cut_lines, forget_own_echo, take_spectra, update_moments
from streamdet.frontend.echoes import find_echoes
from streamdet.frontend.periodogram import hann
from streamdet.frontend.references import References
from streamdet.frontend.removal import leakage, subtract_ceiling
from streamdet.frontend.sidelobes import Sidelobes
from tests.frontend import naive_lines as naive
from tests.frontend.naive_front import periodogram
from tests.signals import noise, tone

pytestmark = pytest.mark.kernels

LAYOUT, BINS = Layout(250.0, 70), 64
seeds = st.integers(0, 2**31)


def spectra(seed):
    """float32 [cell, 1, bin]: noise, a ship and a boat with their sidelobes, and land."""
    rng, cells = np.random.default_rng(seed), np.arange(LAYOUT.cells)
    x = noise(seed, LAYOUT.cells, BINS).astype(complex)
    for count, turns in ((12, rng.uniform(0.1, 0.4)), (1, rng.uniform(0.6, 0.9)), (50, 0)):
        places = rng.uniform(0, 60) + 0.9 * np.arange(count)
        profile = np.sinc(cells[:, None] - places) @ noise(seed + count, count)
        x += 10 ** rng.uniform(0, 2.5) * profile[:, None] * tone(turns, BINS, 1.0)
    return np.log(periodogram(x, BINS))[:, None].astype(np.float32)


@given(seeds, st.integers(1, 500))
def test_echoes_equal_their_twin(seed, hops):
    means, found = spectra(seed), np.empty(LAYOUT.cells, bool)
    find_echoes(
        np.dstack([means, means]), np.full((LAYOUT.cells, 1), hops), 33, (0, LAYOUT.cells), found
    )
    assert np.array_equal(found, naive.echoes(means[:, 0], hops, 33))


@given(seeds)
def test_sidelobes_and_their_ceiling_equal_their_twins(seed):
    x, references = spectra(seed), References(LAYOUT)
    references.avoid(np.random.default_rng(seed).random(LAYOUT.cells) < 0.3)
    sea, sidelobes = np.full_like(x, -0.58), Sidelobes(LAYOUT, references, BINS)
    sidelobes.note_peaks(x, slice(None))
    sidelobes.find(x, (sea, sea), np.ones(x.shape[:2], bool), slice(0, LAYOUT.cells))
    expected = naive.sidelobes(x[:, 0], sea[0, 0], references.occupied, references)
    np.testing.assert_allclose(sidelobes.lines[:, 0], expected, atol=1e-3)
    spread = leakage(hann(16)[None], BINS, BINS)
    ceiling = sidelobes.ceiling(slice(None), spread)
    for cell in np.flatnonzero(expected.max(axis=1) > -1e3):
        np.testing.assert_allclose(
            ceiling[cell, 0], naive.ceiling(expected[cell], spread), atol=1e-3
        )


@pytest.mark.parametrize("pulses", [16, 32, 64])
def test_leakage_bounds_what_a_line_shows_through_a_shorter_window(pulses):
    spread, line = leakage(hann(pulses)[None], BINS, BINS), tone(10.4, BINS, BINS)
    apart = abs(np.arange(BINS) - 10)
    bound = np.log(periodogram(line, BINS)[10]) + spread[np.minimum(apart, BINS - apart)]
    shown = np.log(periodogram(line[:pulses], BINS))
    assert (shown < bound).all()
    assert bound[10] - shown[10] < 2


@given(seeds)
def test_subtraction_equals_its_twin(seed):
    x, clutter = np.random.default_rng(seed).normal(0, [[4], [0.3]], (2, BINS)).astype("f4")
    top = (3 - 0.5 * abs(np.arange(BINS) - 30) ** 2).astype("f4")
    out = x.copy()
    subtract_ceiling(out, top, clutter)
    np.testing.assert_allclose(out, naive.subtracted(x, top, clutter), atol=1e-2)


@given(seeds, st.integers(1, 300))
def test_the_running_moments_equal_their_twin(seed, hops):
    x, top, sea, mean, spread = np.random.default_rng(seed).normal(0, 3, (5, BINS)).astype("f4")
    moments = np.r_[mean, spread**2]
    update_moments(x, top, sea, hops, moments)
    expected = naive.updated_moments(x, top, sea, hops, False, mean, spread**2)
    np.testing.assert_allclose(moments, expected, atol=1e-4)


@given(seeds, st.integers(1, 300), st.booleans())
def test_a_spectrum_is_cleaned_and_learned_as_its_twins_say(seed, hops, alone):
    x, sea, mean, spread = np.random.default_rng(seed).normal(0, 3, (4, BINS)).astype("f4")
    sea, lines, leak = sea / 10, np.full(BINS, -1e3, "f4"), leakage(hann(BINS)[None], BINS, BINS)
    lines[30], one = 4, np.ones((1, 1), bool)
    moments, excess = np.r_[mean, spread**2][None, None], np.empty((1, 1, BINS), "f4")
    sidelobes, learning = (lines[None, None], one, leak), (hops * one, alone & one, moments)
    take_spectra(x[None, None], sidelobes, (sea[None, None],) * 2, learning, excess)
    top = naive.ceiling(lines, leak)
    np.testing.assert_allclose(excess[0, 0], naive.subtracted(x, top, sea) - sea, atol=1e-2)
    expected = naive.updated_moments(x, top, sea, hops, alone, mean, spread**2)
    if hops > 128 and hops % 2:
        expected = np.r_[mean, spread**2]
    np.testing.assert_allclose(moments[0, 0], expected, atol=1e-4)


@given(seeds, st.booleans())
def test_lines_are_cut_as_their_twin_cuts_them(seed, near_echo):
    reference = np.random.default_rng(seed).normal(0, 1.5, (1, 1, 2 * BINS)).astype("f4")
    broad = np.empty((1, 1, BINS), "f4")
    cut_lines(reference, np.array([near_echo]), broad)
    expected = naive.without_lines(reference[0, 0, :BINS], near_echo)
    np.testing.assert_allclose(broad[0, 0], expected, atol=1e-5)


def test_a_lone_cell_forgets_a_steady_line_and_keeps_one_that_speckles():
    clutter, spread = np.zeros(BINS, "f4"), np.full(BINS, 1.6, "f4")
    clutter[[10, 40]], spread[[10, 20]] = 8, (0.1, 9)
    reference, broad = np.r_[clutter, spread][None, None], np.empty((1, 1, BINS), "f4")
    cut_lines(reference, np.zeros(1, bool), broad)
    forget_own_echo(np.ones((1, 1), bool), np.array([[500]]), broad, reference)
    assert reference[0, 0, [10, 40, BINS + 20]].tolist() == [0, 8, 3]
