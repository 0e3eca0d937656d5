"""Prometheus metrics, built from the latest status only when someone asks for them."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from streamdet.states import State, TrackState
from streamdet.transport.messages import Status, TrackReport

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LATENCY_BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.04, 0.064, 0.128, 0.5, 2.0)

_GAUGES = (
    ("pfa", "pfa", "The false-alarm rate that is set"),
    ("realised_pfa", "realised_pfa", "The false-alarm rate seen lately"),
    ("feed_age_s", "feed_age_seconds", "Time since the last usable block"),
    ("lag_s", "lag_seconds", "How long the oldest queued block has waited"),
    ("pulses_queued", "pulses_queued", "Pulses received and not yet processed"),
    ("time", "status_timestamp_seconds", "When the main loop last reported"),
)


class Metrics:
    """Fed with each status message."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._latency = Histogram(
            "streamdet_latency_seconds",
            "From receiving a block to publishing its decisions",
            buckets=LATENCY_BUCKETS_S,
            registry=self._registry,
        )

    def count(self, status: Status) -> None:
        for latency_ms in status.hops.latency_ms:
            self._latency.observe(latency_ms / 1e3)

    def text(self, status: Status | None, tracks: Sequence[TrackReport], healthy: bool) -> bytes:
        """The exposition format."""
        return generate_latest(_Snapshot(status, tracks, healthy)) + generate_latest(self._registry)


class _Snapshot(Collector):
    def __init__(self, status: Status | None, tracks: Sequence[TrackReport], healthy: bool) -> None:
        self._status, self._tracks, self._healthy = status, tracks, healthy

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("streamdet_healthy", "1 while /healthz passes", self._healthy)
        tracks = GaugeMetricFamily("streamdet_tracks", "Live tracks", labels=["state"])
        for state in (TrackState.TENTATIVE, TrackState.CONFIRMED):
            tracks.add_metric([state], sum(track.state == state for track in self._tracks))
        yield tracks
        if self._status is not None:
            yield from _status_metrics(self._status)


def _status_metrics(status: Status) -> Iterator[Metric]:
    yield InfoMetricFamily("streamdet_model", "The model in use", {"name": status.model})
    states = GaugeMetricFamily("streamdet_state", "1 for the present state", labels=["state"])
    for state in State:
        states.add_metric([state], state == status.state)
    yield states
    for key, name, meaning in _GAUGES:
        if (value := getattr(status, key)) is not None:
            yield GaugeMetricFamily(f"streamdet_{name}", meaning, value)
    for name, total in vars(status.counters).items():
        meaning = f"{name.replace('_', ' ').capitalize()} since the daemon started"
        yield CounterMetricFamily(f"streamdet_{name}", meaning, total)
