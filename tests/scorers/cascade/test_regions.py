import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.scorers.cascade.regions import empty_pieces, label_hop, window_regions
from tests.scorers.cascade import naive_features as naive_six

pytestmark = pytest.mark.kernels


@given(
    count=st.integers(1, 5),
    bins=st.sampled_from([8, 16, 64]),
    slots=st.integers(1, 6),
    seed=st.integers(0, 999),
)
def test_every_window_equals_labelling_afresh(count, bins, slots, seed):
    rng = np.random.default_rng(seed)
    points = rng.random((bins, 14 * 8)).argsort(axis=0)[:count].astype(np.int16)
    pieces, out = empty_pieces(1, 1, slots, count, 8), np.zeros((1, 1, 6), np.float32)[..., 4:]
    for hop in range(14):
        end = 8 * (hop + 1)
        label_hop(points[None, None, :, end - 8 : end].copy(), bins, pieces, hop % slots, (0, 1))
        hops = int(rng.integers(min(slots, hop + 1))) + 1
        window_regions(pieces, hop % slots, hops, (0, 1), out)
        assert tuple(out[0, 0]) == naive_six.regions(points[:, end - 8 * hops : end], bins)
