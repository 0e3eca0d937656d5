import numpy as np
import pytest

from streamdet.recordings.simulator import kernels
from streamdet.recordings.simulator.lines import LineFilters, width_index
from streamdet.recordings.simulator.surface import BURST
from tests.recordings.forms import integers
from tests.recordings.simulator import naive_kernels as naive

pytestmark = pytest.mark.kernels

EDGES = np.array([0, 16, 31, 47])


def uniform(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def places(*shape):
    return (uniform(*shape) * 90).astype(np.int32)


def test_speckle():
    filters, amplitude = LineFilters.shaped(0.8, 0.3), uniform(4, 3)
    amplitude[1:3, 1] = 0
    arguments = (
        EDGES,
        (amplitude, uniform(2)),
        (np.exp(6j * uniform(3, 3)), width_index(uniform(3, 3))),
        (filters.poles, filters.gains),
        (integers(100), places(2, 47)),
        integers(2, 3, 4),
    )
    expected, samples = naive.speckle(*arguments), np.zeros((47, 2, 3), np.complex64)
    kernels.add_speckle(samples, *arguments)
    np.testing.assert_allclose(samples, expected, atol=1e-3)


def test_echo_in_some_cells_of_samples_that_end_early():
    arguments = EDGES, integers(4, 2), np.array([1e4, 1e4 + 20, 1e4 + 9, 1e4]), uniform(3, 2)
    samples = np.zeros((40, 2, 3), np.complex64)
    kernels.add_echo(samples, *arguments, 1)
    np.testing.assert_allclose(samples[..., 1:], naive.echo(*arguments)[:40], atol=1e-4)
    assert not samples[..., 0].any()


@pytest.mark.parametrize("quantised", [False, True])
def test_receive(quantised):
    samples, zero = integers(47, 2, 3), integers(2, 3) + np.complex64(130 + 130j)
    arguments = uniform(100), places(2, 2, 47), uniform(2) + 1, uniform(2), zero, quantised
    expected = naive.received(samples, *arguments)
    kernels.receive(samples, *arguments)
    np.testing.assert_allclose(samples, expected, atol=1e-3)


def test_bursts():
    bursts = (uniform(6, len(BURST)) + 0.1).astype(float).view(BURST)[:, 0]
    bursts["cell"], bursts["reach"] = np.linspace(-1, 5, 6), 2.3
    edge_s = np.arange(64) / 64
    painted = kernels.paint_bursts(edge_s, 5, bursts)
    np.testing.assert_allclose(painted, naive.painted(edge_s, 5, bursts), atol=1e-5)
