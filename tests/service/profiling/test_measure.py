import time

import psutil
import pytest

from streamdet import Layout, StreamdetError
from streamdet.outputs.publisher import Publisher
from streamdet.service.profiling import measure, profile_attached, profile_daemon, simulated_radar
from streamdet.service.profiling.child import running_daemon
from streamdet.service.profiling.profile import DUE, END_TO_END, RECEIVED
from streamdet.service.profiling.radar import held_hops, transmitting
from streamdet.transport.endpoints import ANY_PORT
from streamdet.transport.sender import FeedSender

LAYOUT = Layout(1000, 14, ("HH",), 2574.0, 15.0, 9.39e9)


def our_daemons():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "--log-format=json" in c.cmdline()]


def test_a_stall_cannot_hide():
    stalls = [0.8]

    def stall(_):
        if stalls:
            (daemon,) = our_daemons()
            daemon.suspend()
            time.sleep(stalls.pop())
            daemon.resume()

    profile = profile_daemon(simulated_radar(LAYOUT), 3, 2, stall, model="cfar", max_lag=60)
    received, due = (profile.latencies[name].ms for name in (RECEIVED, DUE))
    assert (due > 400).sum() >= 8  # every block that fell due early in the stall, not just one
    assert (due >= received - 1).all()
    assert profile.latencies[END_TO_END].ms.min() > 0
    assert profile.pulses_lost == 0
    assert not our_daemons()


def test_it_attaches_to_a_running_daemon():
    hops = held_hops(simulated_radar(LAYOUT), 10)
    with (
        FeedSender(ANY_PORT) as sender,
        running_daemon(sender.endpoint, {"model": "cfar"}) as child,
    ):
        assert sender.wait_for_subscriber(60)
        with transmitting(sender, LAYOUT, hops, 4):
            profile = profile_attached(child.publish, 2)
    assert profile.layout == LAYOUT
    assert len(profile.stages["model"].ms) == len(profile.latencies[RECEIVED].ms) > 0
    assert DUE not in profile.latencies  # at four times its PRF, a feed's schedule is unknown


def test_a_live_radars_schedule_is_inferred_from_its_most_punctual_block():
    late_s = [0.003, 0.0, 0.5, 0.44, 0.001, 0.0]
    hops = {
        "end_pulse": [64 * n for n in range(6)],
        "published_time": [100 + 0.064 * n + late + 0.002 for n, late in enumerate(late_s)],
        "latency_ms": [2.0] * 6,
    }
    status = {"stream": "a", "layout": {"prf_hz": 1000}, "hops": hops}
    assert measure._inferred_schedule([status, status]).zero_time == pytest.approx(100)


def test_silence_is_an_error(monkeypatch):
    monkeypatch.setattr(measure, "_SILENCE_S", 0.2)
    silent = Publisher(ANY_PORT)
    with pytest.raises(StreamdetError, match="nothing came from a daemon"):
        profile_attached(silent.endpoint)
    silent.close()
