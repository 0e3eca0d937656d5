"""A whole radar, live through the daemon on one core, with its page open."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from urllib.request import urlopen

import msgspec
import numpy as np

from streamdet.service.process import in_background
from streamdet.service.profiling.measure import profile_attached
from streamdet.service.profiling.profile import RECEIVED
from streamdet.service.profiling.radar import transmitting
from streamdet.transport.sender import FeedSender
from tools.benchmark.bench import LAYOUT, sea_hops, table
from tools.benchmark.daemon import pinned_daemon, yardstick_ms

RADARS = ((2000, "complex64"), (4000, "complex64"), (4000, "int16"))
POLS = ("HH", "VV")
SETTLING_S, PAGE_EVERY_S = 10, 0.25


class Int16Sender(FeedSender):
    def send_frames(self, frames):
        header = msgspec.msgpack.decode(frames[0]) | {"sample_type": "int16"}
        samples = np.frombuffer(frames[1], "<f4").astype("<i2")
        super().send_frames([msgspec.msgpack.encode(header), samples])


def radars(bench):
    rows, model = [], bench.models()[0]
    for cells, sample_type in RADARS:
        layout, yardstick = replace(LAYOUT, cells=cells, pols=POLS), yardstick_ms(bench.yardstick)
        hops, page = sea_hops(replace(layout, cells=500)), f"127.0.0.1:{_free_port()}"
        kind = Int16Sender if sample_type == "int16" else FeedSender
        with pinned_daemon(bench, {"model": model, "http": page}, kind) as (sender, child):
            sender.wait_for_subscriber(15)
            with transmitting(sender, layout, hops, 1.0), _watching(page):
                time.sleep(SETTLING_S)
                profile = profile_attached(child.publish, bench.seconds)
        each = profile.cpu_ms_per_hop / cells / len(POLS) * LAYOUT.cells * len(LAYOUT.pols)
        rows.append(
            {
                "Cells x 2": f"{cells:,}",
                "Samples": sample_type,
                "CPU a hop, ms": profile.cpu_ms_per_hop,
                "Times the yardstick": yardstick and yardstick / each,
                "p99, ms": profile.latencies[RECEIVED].summary()["p99"],
                "Memory, MB": profile.rss_mb,
                "Pulses lost": profile.pulses_lost,
            }
        )
    return table(f"`{model}` on a wide radar, through the daemon", rows)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _watching(address):
    """Asks for new rows as the page does."""
    stop = threading.Event()

    def watch():
        after = 0
        while not stop.wait(PAGE_EVERY_S):
            with urlopen(f"http://{address}/live?after={after}&cell=250", timeout=5) as reply:
                after = msgspec.json.decode(reply.read()).get("after", 0)

    job = in_background(watch)
    try:
        yield
    finally:
        stop.set()
    job.result()
