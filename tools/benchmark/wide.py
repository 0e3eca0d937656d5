"""A whole radar, live through the daemon on one core, with its page open."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from urllib.request import urlopen

import msgspec
import numpy as np

from streamdet import Layout
from streamdet.frontend.compress import Compressor
from streamdet.service.process import in_background
from streamdet.service.profiling.measure import profile_attached
from streamdet.service.profiling.profile import RECEIVED
from streamdet.service.profiling.radar import transmitting
from streamdet.transport.sender import FeedSender
from tools.benchmark.bench import LAYOUT, cpu_ms, sea_hops, table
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
        stream, after = "", -1
        while not stop.wait(PAGE_EVERY_S):
            query = f"stream={stream}&after={after}&cell=250"
            with urlopen(f"http://{address}/live?{query}", timeout=5) as reply:
                answer = msgspec.json.decode(reply.read())
            stream, after = answer["stream"], [after, *answer.get("end_pulse", ())][-1]

    job = in_background(watch)
    try:
        yield
    finally:
        stop.set()
    job.result()


def chirps(_bench):
    """Compression alone, for a radar of about 4,000 cells x 2 polarizations."""
    rows, lfm = [], {"chirp_time_s": 10e-6, "sample_rate_hz": 10e6}
    for waveform, samples, chirp in (
        ("fmcw", 4096, {}),
        ("fmcw-real", 8192, {}),
        ("lfm", 4096, lfm),
    ):
        compress = Compressor(
            Layout(1000.0, samples, POLS, waveform=waveform, bandwidth_hz=10e6, **chirp)
        )
        hop = np.random.default_rng(0).standard_normal((64, 2, 2 * samples), "f4").view("c8")
        hop = hop.real.astype("c8") if waveform == "fmcw-real" else hop
        ms = cpu_ms(partial(compress, hop), 40)
        rows.append(
            {
                "Waveform": f"`{waveform}`",
                "Samples a chirp": samples,
                "Cells": compress.layout.cells,
                "CPU a hop, ms": ms,
            }
        )
    return table("Raw chirps of 2 polarizations at 1 kHz", rows)
