"""What the daemon measures about itself between two status messages."""

import time
from statistics import median
from typing import Any

import psutil

from streamdet.transport.messages import HopTimings

_MOST_HOPS = 1000  # in one status; only a feed 64 times faster than real time has more


class Meter:
    """Latency and stage times for each hop, and the process's CPU and memory."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._started_s = self._read_s = time.monotonic()
        self._cpu_s = time.process_time()
        self._hops: list[tuple[int, float, float, dict[str, float]]] = []

    def hop(self, end_pulse: int, latency_s: float, stage_s: dict[str, float]) -> None:
        """Notes a decision that has just been published."""
        if len(self._hops) < _MOST_HOPS:
            self._hops.append((end_pulse, time.time(), latency_s, stage_s))

    def read(self) -> dict[str, Any]:
        """The status's fields, for the time since the last reading."""
        now_s, cpu_s, hops = time.monotonic(), time.process_time(), self._timings()
        cpu_percent = 100 * (cpu_s - self._cpu_s) / max(now_s - self._read_s, 1e-3)
        self._read_s, self._cpu_s, self._hops = now_s, cpu_s, []
        return {
            "time": time.time(),
            "uptime_s": round(now_s - self._started_s, 3),
            "cpu_percent": round(cpu_percent, 2),
            "rss_mb": round(self._process.memory_info().rss / 1e6, 1),
            "latency_ms": round(median(hops.latency_ms), 3) if hops.latency_ms else None,
            "latency_max_ms": max(hops.latency_ms, default=None),
            "hops": hops,
        }

    def _timings(self) -> HopTimings:
        if not self._hops:
            return HopTimings()
        end_pulses, times, latencies_s, stages_s = zip(*self._hops, strict=True)
        names = dict.fromkeys(name for stage_s in stages_s for name in stage_s)
        return HopTimings(
            list(end_pulses),
            list(times),
            [round(1e6 * seconds) / 1e3 for seconds in latencies_s],
            {name: [round(1e6 * s.get(name, 0.0)) / 1e3 for s in stages_s] for name in names},
        )
