"""A radar that keeps to its schedule whatever the daemon does."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout
from streamdet.recordings import Recording
from streamdet.service.process import in_background
from streamdet.transport.sender import FeedSender

_HELD_SAMPLES = 1 << 24  # 128 MiB
_HELD_S, _LEAST_LOOP_S = 60.0, 16.0
_LEAD_S = 0.05


@dataclass(frozen=True)
class Schedule:
    """When each pulse is due, in Unix time."""

    zero_time: float
    pulses_per_s: float

    def due(self, end_pulse: np.ndarray) -> np.ndarray:
        return self.zero_time + end_pulse / self.pulses_per_s


def simulated_radar(layout: Layout) -> Recording:
    """A moderate sea with a steady target, so that there is something to publish at each hop."""
    from streamdet.recordings.simulator import Sea, Target, simulate

    target = Target.in_cell((layout.cells + 1) // 2, layout, scr_db=15.0).steadied()
    sea = simulate(Sea.preset("moderate"), [target], layout, _HELD_S)
    return replace(sea, name="a simulated radar")


def held_hops(recording: Recording, seconds: float) -> list[np.ndarray]:
    """The first hops of a recording, in memory, so that reading them disturbs no timing.

    Of a wide one only the middle cells are held, since a short loop would make every spike a track.
    """
    layout = recording.layout
    pulses = layout.pulses(min(seconds, _HELD_S))
    room = _HELD_SAMPLES // len(layout.pols)
    cells = min(layout.cells, max(room // min(pulses, layout.pulses(_LEAST_LOOP_S)), 1))
    middle = slice((layout.cells - cells) // 2, (layout.cells + cells) // 2)
    count = max(min(pulses, room // cells) // layout.hop_pulses, 1)
    hops = [
        np.ascontiguousarray(block.samples[:, :, middle])
        for block in islice(recording.blocks(layout.hop_pulses), count)
        if len(block.samples) == layout.hop_pulses
    ]
    if not hops:
        raise StreamdetError(f"{recording.name} is shorter than one hop")
    return hops


def widened(hop: np.ndarray, cells: int) -> np.ndarray:
    """A held hop, repeated along range to fill so many cells."""
    return np.concatenate([hop[:, :, : cells - at] for at in range(0, cells, hop.shape[2])], axis=2)


@contextmanager
def transmitting(
    sender: FeedSender, layout: Layout, hops: list[np.ndarray], speed: float
) -> Iterator[Schedule]:
    """Sends the hops round and round. Our own lateness counts against the daemon too."""
    schedule = Schedule(time.time() + _LEAD_S, layout.prf_hz * speed)
    stop = threading.Event()

    def transmit() -> None:
        for samples in (widened(hop, layout.cells) for hop in cycle(hops)):
            due = schedule.due(np.array(sender.next_pulse + len(samples)))
            if stop.wait(float(due) - time.time()):
                return
            sender.send(layout, samples)

    job = in_background(transmit)
    try:
        yield schedule
    finally:
        stop.set()
        wait([job])
    job.result()
