from streamdet.service import backlog
from streamdet.transport.arrival import Arrival
from streamdet.transport.messages import Counters
from tests.service.rig import blocks


def filled(stream, every_s):
    counters = Counters()
    queue = backlog.Backlog(counters)
    for n, block in enumerate(stream):
        queue.add(Arrival("a", block, n * every_s), max_lag_s=2.0)
    return queue, counters


def test_an_old_backlog_gives_way_to_the_newest_block():
    queue, counters = filled(blocks(6 * 64), every_s=0.5)
    assert (counters.pulses_skipped, queue.pulses, queue.take().block.first_pulse) == (320, 64, 320)
    assert not queue


def test_a_burst_is_kept_unless_it_is_too_large(monkeypatch):
    assert filled(blocks(6400), every_s=0)[1].pulses_skipped == 0
    monkeypatch.setattr(backlog, "MAX_BYTES", 50_000)
    queue, counters = filled(blocks(6400), every_s=0)
    assert 0 < queue.pulses * 12 * 8 <= 50_000
    assert queue.pulses + counters.pulses_skipped == 6400


def test_a_long_block_comes_out_a_few_hops_at_a_time():
    queue, _ = filled(blocks(600, size=600), every_s=0)
    assert [queue.take().block.end_pulse for _ in range(3)] == [256, 512, 600]
