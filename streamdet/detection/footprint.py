"""Refuses a geometry that would not fit in memory, before any of it is allocated."""

import gc
import resource
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import psutil

from streamdet.errors import StreamdetError
from streamdet.pulses import Layout

SAMPLE_CELLS = 32
LEAST_CHECKED_SAMPLES = 100_000  # in a hop
WORKING_BYTES = 64  # for each of those: the hop itself, and what is made and dropped meanwhile
_CGROUPS = Path("/sys/fs/cgroup")


def check_fits(layout: Layout, build: Callable[[Layout], object]) -> None:
    """What `build` holds for a few cells is scaled to them all."""
    samples = layout.cells * len(layout.pols) * layout.hop_pulses
    if samples < LEAST_CHECKED_SAMPLES or layout.cells < 4 * SAMPLE_CELLS:
        return
    few, more = (held_bytes(build(replace(layout, cells=n * SAMPLE_CELLS))) for n in (1, 2))
    needed = (more - few) * layout.cells / SAMPLE_CELLS + WORKING_BYTES * samples
    if needed > (free := free_bytes()):
        raise StreamdetError(
            f"{layout.cells} cells x {len(layout.pols)} polarizations at {layout.prf_hz:g} Hz need "
            f"{needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free: use fewer cells or "
            "polarizations, or a cluster"
        )


def held_bytes(owner: object) -> int:
    """Of the arrays that it refers to, however indirectly.

    `tracemalloc` would count what other threads allocate too, and stopping it can crash them.
    """
    held, waiting = {}, [owner]
    while waiting:
        each = waiting.pop()
        if id(each) not in held and not isinstance(each, type | ModuleType | FunctionType):
            held[id(each)] = each
            waiting += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)
    return sum(a.nbytes for a in held.values() if isinstance(a, np.ndarray) and a.base is None)


def free_bytes() -> float:
    """The least that the machine, a container or service, and `ulimit -v` leave."""
    used, free = psutil.Process().memory_info(), [psutil.virtual_memory().available]
    if (most := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        free.append(most - used.vms)
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, place = line.split(":", 2)
        own = _CGROUPS / controllers / place.lstrip("/")
        for folder in (own, *own.parents):
            for limit in (folder / "memory.max", folder / "memory.limit_in_bytes"):
                if limit.exists() and (text := limit.read_text().strip()).isdecimal():
                    free.append(int(text) - used.rss)
    return max(min(free), 0)
