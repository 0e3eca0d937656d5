from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import Block
from streamdet.transport.arrival import Arrival
from streamdet.transport.messages import Counters
from streamdet.transport.reorder import Reorderer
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
    assert sum(pulses for *_, pulses in sent) == passed + counters.pulses_late
    assert sum(end - start for start, end in spans.values()) == passed + counters.pulses_missed


@pytest.mark.parametrize(
    ("field", "noise", "change"),
    [
        ("latitude_deg", 1e-6, 0.1),
        ("prf_hz", 0.01, 100),
        ("carrier_hz", 50, 1e7),
        ("first_range_m", 0.1, 15),
    ],
)
def test_noise_in_the_geometry_is_no_restart_and_a_change_is_named(field, noise, change):
    sited, sequencer = (
        replace(LAYOUT, latitude_deg=44.0, longitude_deg=-63.0),
        Sequencer(Counters()),
    )
    for n in range(9):
        layout = replace(sited, **{field: getattr(sited, field) + noise * (n % 2)})
        steady = sequencer.admit("a", block(100 * n, layout=LAYOUT if n == 5 else layout)).layout
        assert (steady.prf_hz, steady.carrier_hz, steady.longitude_deg) == (1000, 9.39e9, -63)
    assert sequencer.epoch == 1
    sequencer.admit(
        "a", block(900, layout=replace(sited, **{field: getattr(sited, field) + change}))
    )
    assert (sequencer.epoch, sequencer.changed) == (2, field)


def reordered(order, pulses=50):
    """Blocks come on time, in this order. Gives each one's number, and the turn when it left."""
    sequencer, left = Sequencer(Counters()), []
    reorderer = Reorderer(sequencer)
    for turn, number in enumerate(order):
        for out in reorderer.add(
            Arrival("a", block(number * pulses, pulses), turn * pulses / 1000)
        ):
            if sequencer.admit("a", out.block):
                left.append((out.block.first_pulse // pulses, turn))
    return left, reorderer


@given(st.integers(0, 10_000), st.sampled_from([1, 16, 50]))
def test_brief_reordering_is_undone(seed, pulses):
    late = np.arange(1, 200) + np.random.default_rng(seed).uniform(0, 2.9, 199)
    left, _ = reordered([0, *(1 + np.argsort(late)).tolist()], pulses)
    assert [number for number, _ in left] == list(range(200))


def test_a_feed_that_only_loses_is_soon_not_delayed_until_it_reorders():
    order = [n for n in range(100) if n % 10 != 9] + [100, 102, 101, 103, 105, 104, 106]
    turns = dict(reordered(order)[0])
    assert turns[10] > order.index(10)
    assert turns[90] == order.index(90)
    assert 101 not in turns
    assert 104 in turns


def test_a_held_block_goes_on_when_nothing_more_comes():
    _, reorderer = reordered([0, 2])
    assert (list(reorderer.release(0.1)), reorderer.pulses) == ([], 50)
    assert [each.block.first_pulse for each in reorderer.release(reorderer.due_s)] == [100]
