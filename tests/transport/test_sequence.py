from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Block
from streamdet.transport.messages import Counters
from streamdet.transport.sequence import Sequencer
from tests.service.rig import LAYOUT


def block(first, pulses=100, layout=LAYOUT):
    """Each sample is its pulse's number."""
    numbers = np.arange(first, first + pulses).astype(np.complex64)
    return Block(layout, np.tile(numbers[:, None, None], (1, 1, layout.cells)), first)


def admitted(*sent):
    counters = Counters()
    sequencer = Sequencer(counters)
    out = [(sequencer.admit(stream, one), sequencer.epoch) for stream, one in sent]
    return [(epoch, one.first_pulse) for one, epoch in out if one is not None], counters


def test_an_overtaken_block_is_a_gap_and_a_repeat_is_dropped():
    passed, counters = admitted(*(("a", block(first)) for first in (500, 700, 600, 700, 800)))
    assert passed == [(1, 500), (1, 700), (1, 800)]
    assert (counters.gaps, counters.pulses_missed, counters.pulses_late) == (1, 100, 200)


def test_a_new_id_or_geometry_starts_afresh_but_a_straggler_does_not():
    wider = replace(LAYOUT, cells=20)
    sent = [("a", block(0)), ("b", block(50)), ("a", block(100)), ("b", block(150, layout=wider))]
    passed, counters = admitted(*sent)
    assert passed == [(1, 0), (2, 50), (3, 150)]
    assert (counters.pulses_missed, counters.pulses_late) == (0, 100)


def test_a_radar_that_restarts_under_its_old_id_is_followed():
    passed, _ = admitted(("a", block(9000)), ("a", block(0)))
    assert passed == [(1, 9000), (2, 0)]
    passed, counters = admitted(*(("a", block(n)) for n in (9000, *range(300, 1600, 100))))
    assert passed[-1] == (2, 1500)
    assert counters.pulses_late <= 1100


@given(st.lists(st.tuples(st.sampled_from("aab"), st.integers(0, 3000), st.integers(1, 400))))
def test_pulses_never_go_backwards_and_the_counts_balance(sent):
    counters = Counters()
    sequencer, spans, passed = Sequencer(counters), {}, 0
    for stream, first, pulses in sent:
        if (out := sequencer.admit(stream, block(first, pulses))) is not None:
            start, end = spans.get(sequencer.epoch, (out.first_pulse, 0))
            assert end <= out.first_pulse == out.samples[0, 0, 0]
            spans[sequencer.epoch] = start, out.end_pulse
            passed += len(out.samples)
    assert counters.pulses_received == passed + counters.pulses_late
    assert sum(end - start for start, end in spans.values()) == passed + counters.pulses_missed
