"""A 400-cell scene, and a Dask cluster on loopback whose workers a test can kill."""

import sys
from contextlib import ExitStack, contextmanager
from subprocess import DEVNULL

import numpy as np

from streamdet.cluster.connection import connect
from streamdet.pulses import Layout
from streamdet.recordings.simulator import Sea, Target, simulate
from tests.service.rig import started, wait_until

LAYOUT = Layout(1000.0, 400, ("HH",), 900.0, 15.0, 9.39e9)


def crossing(seconds):
    """A boat that passes from the second of two shards into the first, after 7 s."""
    boat = Target.in_cell(202.6, LAYOUT, scr_db=20.0, speed_mps=4.5, fade_db=0.0)
    return simulate(Sea(), [boat], LAYOUT, seconds, seed=2)


def assert_same_messages(found, expected):
    """Sums taken in another order may differ in the last bit, which rounding can show."""
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        assert one.keys() == other.keys()
        for key, value in other.items():
            assert one[key] == value or np.isclose(one[key], value, rtol=1e-4), (one, other)


@contextmanager
def workshop():
    """Yields a scheduler's address, and a function that starts one more worker process."""
    with connect("local:1") as client, ExitStack() as stack:
        address = client.scheduler.address

        def hire():
            before = set(client.nthreads())
            options = "--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard"
            command = ("worker", address, *options.split(), "--dashboard-address", "127.0.0.1:0")
            dask = sys.executable, "-m", "dask"
            process = stack.enter_context(started(*command, program=dask, stderr=DEVNULL))
            wait_until(lambda: set(client.nthreads()) - before)
            return process

        yield address, hire
