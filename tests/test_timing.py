from itertools import count

from streamdet import timing


def test_a_stage_inside_another_counts_once(monkeypatch):
    monkeypatch.setattr(timing, "perf_counter", count().__next__)
    timer = timing.StageTimer()
    with timer("model"), timer("cascade"):
        pass
    last = timer.stage_s
    timer.restart()
    assert (last, timer.stage_s) == ({"model": 2, "cascade": 1}, {})
