import numpy as np
import pytest

from streamdet import Layout
from streamdet.scorers.default.images import ImageMaker, crop
from tests.frontend.naive_front import periodogram
from tests.signals import noise, tone

pytestmark = pytest.mark.kernels
NO_LINES = np.full((1, 1, 256), -1e3, np.float32)


def naive_image(x, reference, rows, prf_hz):
    """The 59 planes that depend on the data, [plane, row], of one 8-hop window."""
    hop, (clutter, variance), planes = len(x) // 8, np.split(reference, 2), []

    def add(power):
        per_row = len(power) // rows
        ratio = np.log(power) - clutter[:: 4 // per_row]
        planes.extend(0.4 * ratio.clip(-2, 14).reshape(rows, per_row).T)

    for hops in (1, 2, 4):
        for end in range(hops, 9):
            add(periodogram(x[(end - hops) * hop : end * hop], hops * rows))
    for rates in ([-75, -60, -45, -30], [-15, 0, 15], [30, 45, 60, 75]):
        power = np.max([periodogram(x, 8 * rows, rate, prf_hz, exponent=1) for rate in rates], 0)
        add(power.reshape(-1, 2).max(axis=1))
    band = len(clutter) // 8
    quietest = clutter[: 8 * band].reshape(8, band).mean(axis=1).min()
    planes.extend(0.4 * (clutter - quietest).reshape(rows, 4).T)
    planes.append(np.sqrt(variance.reshape(rows, 4).mean(axis=1) / 1.64) - 1)
    return np.pad(planes, ((0, 0), (5, 5)), "wrap")


@pytest.mark.parametrize("prf_hz", [500.0, 1000.0, 1720.0])
def test_an_image_equals_its_twin(prf_hz):
    layout = Layout(prf_hz, 1)
    maker, x = ImageMaker(layout), noise(0, 1, 1, 8 * layout.hop_pulses)
    reference = np.random.default_rng(1).uniform(0, 2, (1, 1, 8 * maker.rows)).astype("f4")
    expected = naive_image(x[0, 0], reference[0, 0], maker.rows, prf_hz)
    np.testing.assert_allclose(maker(x, reference, NO_LINES)[0, 0, :59], expected, atol=1e-3)


@pytest.mark.parametrize("hops", [4, 6])
def test_a_shorter_image_blanks_the_older_windows(hops):
    x, reference = noise(2, 1, 1, 512), np.ones((1, 1, 512), "f4")
    whole, short = (ImageMaker(Layout(1000.0, 1), n)(x, reference, NO_LINES) for n in (8, hops))
    for first, stop, split in ((0, 8, 1), (8, 22, 2), (22, 42, 4), (42, 54, 12)):
        kept = min(first + split * (8 - hops), stop)
        assert not short[0, 0, first:kept].any()
        assert np.array_equal(short[0, 0, kept:stop], whole[0, 0, kept:stop])


def test_a_crop_goes_round_the_circle():
    rows, bins = np.random.default_rng(0).random((3, 2, 64, 20), "f4"), np.array([0, 44, 79])
    found = crop(np.pad(rows, [(0, 0)] * 3 + [(5, 5)], "wrap"), bins, 6)
    for cell, middle in enumerate(bins // 4):
        assert np.array_equal(found[cell], np.roll(rows[cell], 8 - middle, axis=2)[..., :16])


def test_a_sidelobe_leaves_every_plane():
    x, reference = noise(3, 1, 1, 512) + 30 * tone(125, 512), np.zeros((1, 1, 512), "f4")
    lines, maker = NO_LINES.copy(), ImageMaker(Layout(1000.0, 1))
    lines[0, 0, 32] = np.log(periodogram(x[0, 0, :256], 256)[32])
    assert maker(x, reference, NO_LINES).max() > 4
    assert maker(x, reference, lines)[0, 0, :54].max() < 1.2
