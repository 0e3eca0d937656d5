import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Layout
from streamdet.tracking.evidence import Evidence, glimpsed
from streamdet.tracking.initiation import discount, explain_spill

LAYOUT = Layout(1000.0, 12, spacing_m=15.0, carrier_hz=9.39e9)


def naive_gain(speed_mps, cell, counted, rarity, doppler_hz, strength_db):
    mps_per_hz = LAYOUT.working_wavelength_m / 2
    gain, line_mps = min(counted, 2.7) - 0.82, abs(doppler_hz[cell]) * mps_per_hz
    beside = slice(max(cell - 1, 0), cell + 2)
    peak = strength_db[cell] >= strength_db[beside][rarity[beside] > 0.82].max(initial=0) - 5
    if speed_mps == "flotsam":
        gain, line = min(counted, 3) - 1.3, np.interp(strength_db[cell], [12, 16], [0, 1])
        fast = np.interp(line_mps, [0.25, 0.35], [0, 1])
        over = max(gain - np.interp(strength_db[cell], [16, 22], [0, 0.6]), 0)
        glint = 2.6 * line * (1 - fast) * np.interp(counted, [2.1, 3], [0, 1])
        return 0.2 * gain if gain < 0 else min(1.65 * over * (1 - line * fast) + glint, 4.2) * peak
    if speed_mps == 0:
        line = np.clip((strength_db[cell] - 11) / 3, 0, 1)
        sure = np.clip((counted - 2.7) / 3.3, 0, 1)
        return min(gain, 0) or (1 - sure) * gain * (1 - 0.5 * line) + sure * (gain + 0.8)
    fold_mps = LAYOUT.prf_hz * mps_per_hz
    folded_mps = abs((speed_mps + fold_mps / 2) % fold_mps - fold_mps / 2)
    fits = abs(line_mps - folded_mps) <= 1.4 or counted >= 6
    weight = np.interp(abs(speed_mps), [2, 8], [0.75, 1.5])
    if gain > 0 and line_mps < 2:
        weight = np.interp(counted, [2.7, 4.5], [0.75, weight])
    return weight * (gain if peak and fits else min(gain, 0))


@pytest.mark.kernels
@given(st.integers(0, 999), st.sampled_from([0.064, 0.51, 4.03]))
def test_the_sums_equal_their_twin(seed, dt_s):
    rng, evidence, hops = np.random.default_rng(seed), Evidence(LAYOUT), min(dt_s, 0.512) / 0.064
    looks = np.float32(rng.uniform([[0], [-500], [5]], [[7], [500], [30]], (6, 3, LAYOUT.cells)))
    looks[:, 1] *= rng.random(looks[:, 1].shape) ** 4
    for look in looks:
        evidence.add(tuple(look), dt_s, hops)
    looks[:, 0] *= 1 - 0.15 * (1 - hops * np.arange(6)[:, None] / 100)
    expected = np.zeros(LAYOUT.cells)
    for speed_mps in (*range(-30, 31, 2), "flotsam"):
        cells = 0 if speed_mps == "flotsam" else speed_mps / 15 * dt_s
        travelled = np.rint(cells * np.arange(1, 7) - 1e-9).astype(int)
        for end in range(LAYOUT.cells):
            total = 0
            for look, cell in zip(looks, end + travelled - travelled[-1], strict=True):
                inside = 0 <= cell < LAYOUT.cells
                counted = look[0, cell] if inside else 0
                if speed_mps in (0, "flotsam") and total >= 50 and counted > 0.82:
                    counted = 0.82 + (counted - 0.82) * np.interp(counted, [2, 2.7], [0, 1])
                gain = naive_gain(speed_mps, cell, counted, *look) if inside else -np.inf
                most = 1.9 if speed_mps == "flotsam" and total >= 50 else np.inf
                total = max(total + hops * min(gain, most), 0)
            expected[end] = max(expected[end], total)
    np.testing.assert_allclose(evidence.best, expected, atol=1e-3)


@pytest.mark.kernels
@given(st.integers(0, 999))
def test_the_sum_of_short_visits_equals_its_twin(seed):
    total = plain = 0.0
    for rarity in np.random.default_rng(seed).uniform(0, 6, 12) ** 2 / 5:
        total = max(glimpsed(total, rarity, 20.0), 0.0)
        plain = max(plain + 20 * np.interp(rarity, [1.2, 2, 3, 6], [-0.3, 0.3, 1.85, 3.4]), 0)
        assert total == pytest.approx(plain * 30 / 72 if plain < 72 else plain - 42)


@pytest.mark.kernels
@given(st.integers(0, 999))
def test_what_a_track_explains_equals_its_twin(seed):
    rng, cells = np.random.default_rng(seed), np.arange(30)
    rarity, doppler_hz, strength_db = look = rng.uniform(0, 20, (3, 30)).astype("f4")
    explained, disturbed = rng.random((2, 30)) < 0.2
    wave = (cells >= 20) & (doppler_hz > 14) & (strength_db < 16)
    expected = (
        wave | explained | ((cells >= 20) & ((abs(doppler_hz - 3) <= 6) | (strength_db < 11)))
    )
    trust = np.where(disturbed, np.where(strength_db < 11, 0.4, 0.8), 1)
    left = np.where(expected, rarity.clip(max=0.82), trust * rarity), strength_db * ~expected
    explain_spill(tuple(look), (20, 33), (3.0, 14.0, 16.0), explained)
    discount(explained, disturbed, rarity, strength_db)
    np.testing.assert_allclose((rarity, strength_db), left, rtol=1e-6)
