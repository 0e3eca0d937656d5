import numpy as np
import pytest

from streamdet import Layout
from streamdet.frontend.front import FrontEnd
from streamdet.scorers.default.images import ImageMaker, WhitenedImages
from tests.frontend.naive_front import follow, noise, periodogram

pytestmark = pytest.mark.kernels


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
    np.testing.assert_allclose(maker.whole(x, reference, 8)[0, 0, :59], expected, atol=1e-3)


@pytest.mark.parametrize("image_hops", [4, 6, 8])
def test_the_stream_shows_the_image_that_training_sees(image_hops):
    layout = Layout(1000.0, 9, ("HH", "VV"))
    front, images = FrontEnd(layout, 512), WhitenedImages(layout, image_hops)
    reference = np.random.default_rng(1).uniform(0, 2, (9, 2, 512)).astype("f4")
    for _ in follow(front, noise(2, 2000, 2, 9)):
        front.spectrum.reference[:] = reference  # held still, as it nearly is over 0.5 s
        images.advance(front, slice(None))
    whole = ImageMaker(layout).whole(front.ring.latest(512).copy(), reference, image_hops)
    np.testing.assert_allclose(images.image, whole, atol=1e-4)
