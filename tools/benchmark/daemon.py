"""The real daemon, over real sockets, at the radar's own pace."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from statistics import mean

from streamdet.scorers.bundle import load_bundle
from streamdet.service.local import rehearse
from streamdet.service.profiling.child import running_daemon
from streamdet.service.profiling.measure import profile_attached
from streamdet.service.profiling.profile import RECEIVED
from streamdet.service.profiling.radar import transmitting
from streamdet.service.settings import Settings
from streamdet.transport.endpoints import ANY_PORT
from streamdet.transport.sender import FeedSender
from streamdet.transport.subscriber import Subscriber
from tools.benchmark.bench import LAYOUT, pinned, sea_hops, table
from tools.benchmark.plain import plain_ms

IDLE_STATUSES = 4


def speed(bench):
    costs, latencies = [], []
    for model in bench.models():
        plain, yardstick = plain_ms(model), yardstick_ms(bench.yardstick)
        with pinned_daemon(bench, {"model": model}) as (sender, child):
            sender.wait_for_subscriber(15)
            with transmitting(sender, LAYOUT, sea_hops(), 1.0):
                profile = profile_attached(child.publish, bench.seconds)
        cost = profile.cpu_ms_per_hop
        row = {
            "Model": f"`{model}`",
            "CPU a hop, ms": cost,
            "Times real time": profile.hop_ms / cost,
            "Plain way, ms": plain,
            "Times the plain way": plain and plain / cost,
        }
        if yardstick:
            row |= {"Yardstick, ms": yardstick, "Times the yardstick": yardstick / cost}
        costs.append(row | {"Pulses lost": profile.pulses_lost})
        latencies.append(_latency_row(model, profile, child.ready_s))
    return "\n\n".join(
        [
            table("One hop of 14 cells x 4 polarizations, through the daemon", costs),
            table("Latency from arrival to publication, memory and start-up", latencies),
        ]
    )


def idle(bench):
    model = bench.models()[0]
    with (
        pinned_daemon(bench, {"model": model}) as (_, child),
        Subscriber(child.publish, "status") as statuses,
    ):
        # The first two may cover some of the start-up.
        seen = [statuses.receive(15) for _ in range(2 + IDLE_STATUSES)][2:]
    row = {
        "Model": f"`{model}`",
        "CPU, % of a core": mean(status["cpu_percent"] for status in seen),
        "Memory, MB": seen[-1]["rss_mb"],
    }
    return table("With no feed", [row])


@contextmanager
def pinned_daemon(bench, options, sender=FeedSender):
    """A daemon on the timed core. The radar and the subscriber keep off it, if they can."""
    model = options["model"]
    rehearse(load_bundle(model), Settings(model=model))  # so that its kernels are cached
    with pinned(bench.cores[1:] or bench.cores), ExitStack() as stack:
        sender = stack.enter_context(sender(ANY_PORT))
        with pinned(bench.cores[:1]):
            child = stack.enter_context(running_daemon(sender.endpoint, options))
        yield sender, child


def _latency_row(model, profile, ready_s):
    seen = profile.latencies[RECEIVED].summary()
    return {
        "Model": f"`{model}`",
        "Hops": seen["hops"],
        "p50, ms": seen["p50"],
        "p99, ms": seen["p99"] if seen["hops"] >= 100 else None,
        "p99.9, ms": seen["p99.9"] if seen["hops"] >= 1000 else None,
        "Longest, ms": seen["max"],
        "Memory, MB": profile.rss_mb,
        "Ready, s": ready_s,
    }


def yardstick_ms(script):
    if script is None:
        return None
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[0])
