import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings import Recording

LAYOUT = Layout(1000, 1)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 7]), st.integers(1, 40)), min_size=1),
    st.integers(1, 50),
)
def test_blocks_of_any_size_keep_every_pulse_with_its_number_time_and_azimuth(runs, size):
    stored, end = [], 3
    for gap, count in runs:
        number = np.arange(end + gap, end + gap + count, dtype=np.float32)
        stored.append(Block(LAYOUT, number[:, None, None] + 0j, end + gap, azimuth_deg=number))
        end += gap + count
    recording = Recording("r", LAYOUT, sum(n for _, n in runs), lambda: iter(stored), 100.0)

    blocks = list(recording.blocks(size))
    assert np.array_equal(np.concatenate([b.samples for b in blocks]), recording.read())
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        number = np.arange(block.first_pulse, block.end_pulse)
        assert np.array_equal(block.samples[:, 0, 0], number)
        assert np.array_equal(block.azimuth_deg, number)
        assert block.time == pytest.approx(100 + (block.first_pulse - stored[0].first_pulse) / 1000)
        before_gap = following is None or following.first_pulse > block.end_pulse
        assert len(number) == size or (before_gap and len(number) < size)


def test_samples_must_match_the_layout():
    with pytest.raises(StreamdetError, match="must be"):
        Recording.of(np.zeros((9, 1, 2), complex), LAYOUT)
