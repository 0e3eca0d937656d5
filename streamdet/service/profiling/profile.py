"""What a profile found, and what follows from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet.pulses import MAX_CELLS, MAX_SAMPLES_PER_S, Layout
from streamdet.transport.messages import PlainMessage

VERSION = 1
LOAD = 0.7  # of each hop may be filled: the rest absorbs stalls
PERCENTILES = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}

RECEIVED = "received to published"
DUE = "due to published"
END_TO_END = "sender to subscriber"


@dataclass(frozen=True)
class Series:
    """One time for each hop."""

    at_s: np.ndarray  # since the measurement began
    ms: np.ndarray

    def summary(self) -> dict[str, float]:
        """Each percentile is a time that was seen, never one between two."""
        times_ms = np.percentile(self.ms, list(PERCENTILES.values()), method="higher")
        named = {**dict(zip(PERCENTILES, times_ms, strict=True)), "mean": self.ms.mean()}
        return {"hops": len(self.ms), **{name: round(float(ms), 3) for name, ms in named.items()}}


@dataclass(frozen=True)
class Profile:
    """Both `stages` and `latencies` are empty if the daemon was too slow to decide anything."""

    status: PlainMessage  # the daemon's last
    seconds: float
    stages: dict[str, Series]
    latencies: dict[str, Series]
    cpu_s: float  # of all the daemon's threads
    rss_mb: float
    pulses_processed: int
    pulses_lost: int
    source: str = ""
    speed: float | None = None  # these three are known only of a daemon that we started
    ready_s: float | None = None
    threads: int | None = None

    @property
    def layout(self) -> Layout:
        return Layout(**self.status["layout"])

    @property
    def hop_ms(self) -> float:
        return 1e3 * self.layout.hop_pulses / self.layout.prf_hz

    @property
    def cpu_ms_per_hop(self) -> float:
        return 1e3 * self.cpu_s * self.layout.hop_pulses / max(self.pulses_processed, 1)

    @property
    def work_ms_per_hop(self) -> float:
        """The stages' wall time, or the CPU time where one thread spent more than they show."""
        stages_ms = sum(float(series.ms.mean()) for series in self.stages.values())
        shared = self.stages and self.threads != 1
        return stages_ms if shared else max(stages_ms, self.cpu_ms_per_hop / (self.threads or 1))

    @property
    def times_real_time(self) -> float:
        return self.hop_ms / self.work_ms_per_hop

    @property
    def keeps_up(self) -> bool:
        """With the feed as it was sent, which `speed` makes faster than the radar."""
        return (
            bool(self.stages) and not self.pulses_lost and self.times_real_time > (self.speed or 1)
        )

    @property
    def cells_that_fit(self) -> int | None:
        """By proportion, in real time. Unknown if no hop went through every stage."""
        if not self.stages:
            return None
        layout = self.layout
        most = min(MAX_CELLS, MAX_SAMPLES_PER_S / layout.prf_hz / len(layout.pols))
        return int(min(layout.cells * LOAD * self.times_real_time, most))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        layout, decided = self.layout, bool(self.stages)
        return {
            "version": VERSION,
            "source": self.source,
            "model": self.status["model"],
            "observation_s": self.status["observation_s"],
            "cells": layout.cells,
            "pols": list(self.status["live_pols"]),
            "prf_hz": layout.prf_hz,
            "threads": self.threads,
            "speed": self.speed,
            "seconds": round(self.seconds, 3),
            "hop_ms": round(self.hop_ms, 3),
            "stages_ms": {name: series.summary() for name, series in self.stages.items()},
            "latency_ms": {name: series.summary() for name, series in self.latencies.items()},
            "cpu_percent": round(100 * self.cpu_s / self.seconds, 1),
            "cpu_ms_per_hop": round(self.cpu_ms_per_hop, 3),
            "work_ms_per_hop": round(self.work_ms_per_hop, 3) if decided else None,
            "times_real_time": round(self.times_real_time, 2) if decided else None,
            "rss_mb": self.rss_mb,
            "ready_s": self.ready_s and round(self.ready_s, 2),
            "pulses_processed": self.pulses_processed,
            "pulses_lost": self.pulses_lost,
            "keeps_up": self.keeps_up,
            "cells_that_fit": self.cells_that_fit,
        }
