import signal
from contextlib import closing

import numpy as np
import pytest

from streamdet.cluster.engine import ClusterEngine
from streamdet.detection.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.service.settings import Settings
from tests.cluster.rig import LAYOUT, assert_same_messages, crossing, workshop
from tests.service.rig import blocks, offline, running, wait_until


@pytest.fixture(scope="module")
def cluster():
    """A scheduler's address, a list that holds one of its two workers, and a way to get more."""
    with workshop() as (address, hire):
        yield address, [hire()], hire


def test_subscribers_get_what_one_process_gives_and_hear_of_a_blind_range(cluster):
    address, workers, hire = cluster
    stream = list(crossing(12).blocks(100))
    del stream[40]
    with running(ClusterEngine(address)) as rig:
        rig.send(stream)
        status = rig.heard.status("detecting", pulses_processed=100 * len(stream))
        assert status["blind_ranges"] == []
        assert_same_messages(rig.heard.of("detection"), offline(stream))
        tracks = rig.heard.of("track")
        assert_same_messages(tracks, offline(stream, "track")[: len(tracks)])
        workers.pop().kill()
        status = rig.heard.status("blind ranges")
    workers.append(hire())
    (blind,) = status["blind_ranges"]
    assert tuple(blind.values()) in ((1, 200, 900, 3885), (201, 400, 3900, 6885))
    assert f"cells {blind['first_cell']} to {blind['last_cell']}" in status["detail"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_the_other_shard_carries_on_and_a_new_worker_takes_over(cluster, ending):
    address, workers, hire = cluster
    sent = blocks(8000, layout=LAYOUT, size=50)
    stream = iter(sent[:10] + sent[11:])  # hops run on through the gap, and so must a newcomer's

    def push(count):
        rows = [engine.push(next(stream)).decisions for _ in range(count)]
        return [
            np.concatenate([getattr(row, name) for row in rows]) for name in ("end_pulse", "live")
        ]

    with closing(ClusterEngine(address)) as engine:
        engine.prepare(Settings(model="cfar"))()
        engine.start(LAYOUT)
        before, _ = push(50)
        workers[0].send_signal(ending)
        during, live = push(31)
        (blind,) = engine.state().blind_ranges
        assert live[-1].sum() == 200
        assert not live[-1, blind.first_cell - 1 : blind.last_cell].any()
        workers.pop().kill()
        workers.append(hire())
        wait_until(lambda: engine.state() and all(job.link for job in engine._jobs))
        after, live = push(52)  # 2.6 s: a warm-up
        assert engine.state().blind_ranges == ()
    assert live[-1].all()
    assert set(np.diff(np.r_[before, during, after])) == {64}


def test_a_reload_changes_the_rate_but_not_the_model(cluster):
    stream, whole = blocks(64 * 42, layout=LAYOUT), Detector(LAYOUT, "cfar")
    with closing(ClusterEngine(cluster[0])) as engine:
        engine.prepare(Settings(model="cfar"))()
        engine.start(LAYOUT)
        for block in stream[:-1]:
            whole.push(block.samples)
            engine.push(block)
        engine.prepare(Settings(model="cfar", pfa=0.1))()
        whole.pfa = 0.1
        expected = whole.push(stream[-1].samples).threshold
        np.testing.assert_array_equal(engine.push(stream[-1]).decisions.threshold, expected)
        with pytest.raises(StreamdetError, match="needs a restart"):
            engine.prepare(Settings(model="cfar", observation=1.024))
