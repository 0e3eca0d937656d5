import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Block, Decisions, Layout
from streamdet.outputs import recent as module
from streamdet.outputs.packing import Packed
from streamdet.outputs.recent import Recent
from streamdet.outputs.spectrogram import Spectrogram
from tests.service.rig import LAYOUT, TARGET_CELL, TARGET_HZ, sea

NONE = Decisions.none(LAYOUT.cells)


@pytest.mark.kernels
@given(st.integers(0, 999), st.sampled_from([np.int8, np.int16]))
def test_packing_equals_its_twin(seed, count_type):
    rng = np.random.default_rng(seed)
    values = (rng.normal(127, 1, (9, 2, 10)) * 10.0 ** rng.integers(-9, 9, 10)).astype("f4")
    values[3, 0, 2], values[:, 1, 4] = np.nan, 5
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    read = Packed.of(values.view("c8"), count_type).read(slice(None), slice(0, 5)).view("f4")
    error = abs(read - np.where(np.isnan(values), (low + high) / 2, values))
    assert (error <= (high - low) / 4 / np.iinfo(count_type).max + 1e-6 * high).all()


@given(st.integers(1, 700), st.integers(0, 2500))
def test_what_is_read_is_what_came_with_its_gaps(size, first):
    samples, recent = sea(3000), Recent(LAYOUT)
    for block in (Block(LAYOUT, samples[:1000], 0), Block(LAYOUT, samples[1100:], 1100)):
        for piece in block.pieces(size):
            recent.add(piece, NONE)
    blocks = list(recent.blocks(first, first + 400, slice(3, 8)))
    pulses = [n for block in blocks for n in range(block.first_pulse, block.end_pulse)]
    assert pulses == [n for n in range(first, first + 400) if not 1000 <= n < 1100]
    np.testing.assert_allclose(
        np.concatenate([b.samples for b in blocks]), samples[pulses, :, 3:8], atol=1e-3
    )
    assert blocks[0].layout.first_range_m == LAYOUT.range_m(3)


def test_memory_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(module, "MOST_BYTES", 300_000)
    recent = Recent(LAYOUT)
    for block in Block(LAYOUT, sea(30_000), 0).pieces(64):
        recent.add(block, NONE)
    (kept,) = recent.blocks(0, 30_000, slice(0, 12))
    assert 5000 < len(kept.samples) < 7500


def test_a_whole_radar_keeps_a_clips_lead():
    recent = Recent(Layout(1000.0, 4000, ("HH", "VV")))
    assert recent._kept_pulses > 21_000


@pytest.mark.parametrize("sign", [1, -1])
def test_the_spectrogram_has_closing_upwards_and_nothing_of_the_receivers_own(sign):
    x, recent = sea(4000), Recent(LAYOUT)
    recent.add(Block(LAYOUT, (x.real + 1.2j * x.imag + 100).astype("c8"), 0), NONE)
    gone, spectrum = Spectrogram(recent)([-500, 4000], [TARGET_CELL - 1] * 2, sign)
    hertz = np.fft.fftshift(np.fft.fftfreq(256, 1e-3))
    assert np.isnan(gone).all()
    assert hertz[spectrum.argmax()] == pytest.approx(sign * TARGET_HZ, abs=4)
    assert spectrum[abs(hertz - sign * TARGET_HZ) > 25].max() < spectrum.max() - 33
