from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from streamdet import Layout
from streamdet.service.profiling.picture import save_picture
from streamdet.service.profiling.profile import RECEIVED, Profile, Series
from streamdet.service.profiling.report import report
from streamdet.transport.messages import Status


def steady(ms):
    return Series(np.arange(100) * 0.064, np.full(100, ms))


STATUS = Status(0, 9, "overloaded", "", "[bold]$m", 0.512, 1e-3, layout=Layout(1000, 20)).plain()
STAGES = {"features": steady(1.0), "model": steady(3.0)}
PROFILE = Profile(STATUS, 6.4, STAGES, {RECEIVED: steady(4.0)}, 0.3, 200, 6400, 0, threads=1)


def printed(profile):
    console = Console(width=100)
    with console.capture() as capture:
        console.print(report(profile))
    return capture.get()


def test_percentiles_are_times_that_were_seen():
    summary = Series(np.arange(2001), np.arange(2001.0)[::-1]).summary()
    expected = {"p50": 1000, "p99": 1980, "p99.9": 1998, "max": 2000, "mean": 1000, "hops": 2001}
    assert summary == pytest.approx(expected, abs=1)


def test_the_cells_that_fit_follow_from_the_work():
    assert (PROFILE.times_real_time, PROFILE.cells_that_fit, PROFILE.keeps_up) == (16, 224, True)
    assert replace(PROFILE, cpu_s=0.8).cells_that_fit == 112  # more than the stages account for
    assert replace(PROFILE, cpu_s=0.8, threads=2).cells_that_fit == 224


@pytest.mark.parametrize("change", [{"pulses_lost": 64}, {"speed": 20}, {"cpu_s": 7}])
def test_it_says_when_it_does_not_keep_up(change):
    assert "It keeps up" in printed(PROFILE)
    assert "It does not keep up" in printed(replace(PROFILE, **change))


def test_a_daemon_too_slow_to_decide_is_reported_without_figures(tmp_path):
    swamped = replace(PROFILE, stages={}, latencies={}, pulses_lost=9000, source="$\\x$")
    assert swamped.summary()["cells_that_fit"] is swamped.summary()["times_real_time"] is None
    assert "no decision. Its state was: overloaded" in printed(swamped)
    assert "[bold]$m" in printed(swamped)
    save_picture(swamped, tmp_path / "swamped.svg")
    assert "does not keep up" in (tmp_path / "swamped.svg").read_text()
