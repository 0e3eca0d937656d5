from types import SimpleNamespace

import numpy as np
import pytest

from streamdet import FeedSender, StreamdetError
from streamdet.transport import sender
from tests.service.rig import ANY_PORT, LAYOUT, blocks, sea


def paced(monkeypatch, streams, speed):
    """When each block leaves, on a clock whose every wait overruns by 5 ms."""
    clock = SimpleNamespace(now_s=100.0)

    def wait(seconds):
        clock.now_s += max(seconds, 0) + 0.005

    monkeypatch.setattr(sender, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    pace = sender.Pace(speed, SimpleNamespace(wait=wait))
    return [clock.now_s - 100 for stream in streams for _ in pace(stream)]


@pytest.mark.parametrize("speed", [1, 4])
def test_the_pace_does_not_drift_within_or_between_streams(monkeypatch, speed):
    times = paced(monkeypatch, 2 * [blocks(32_000, size=6400)], speed)
    np.testing.assert_allclose(times, 0.064 / speed * np.arange(1, 1001) + 0.005, atol=1e-6)


def test_a_short_gap_takes_its_time_and_a_long_one_is_cut_short(monkeypatch):
    times = paced(monkeypatch, [blocks(64) + blocks(64, 1064) + blocks(64, 10**9)], 1)
    np.testing.assert_allclose(np.diff(times), [1.064, 5.064])


@pytest.mark.parametrize("samples", [sea(4).real, sea(4)[:, :, :5], np.zeros(3, complex)])
def test_samples_that_do_not_fit_the_layout_are_refused(samples):
    with (
        FeedSender(ANY_PORT) as radar,
        pytest.raises(StreamdetError, match=r"complex I/Q|1 pols, 12 cells"),
    ):
        radar.send(LAYOUT, samples)


def test_one_polarization_needs_no_axis_and_bearings_must_match():
    with FeedSender(ANY_PORT) as radar:
        radar.send(LAYOUT, sea(4)[:, 0], azimuth_deg=90)
        with pytest.raises(StreamdetError, match="one angle, or 4"):
            radar.send(LAYOUT, sea(4), azimuth_deg=np.ones(3))
        assert radar.next_pulse == 4


def test_a_taken_port_is_named():
    with FeedSender(ANY_PORT) as radar, pytest.raises(StreamdetError, match="already in use"):
        FeedSender(radar.endpoint)
