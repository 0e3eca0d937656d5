"""The Dask task that serves the daemon: pulses in by ZeroMQ, one shard's decisions out."""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from distributed import get_worker
from distributed.comm import get_address_host

from streamdet.cluster.link import Link, LinkLost, Reply, Request
from streamdet.cluster.shards import ShardDetector
from streamdet.scorers.bundle import Bundle
from streamdet.service.local import rehearse
from streamdet.service.settings import Settings

GREETING_S = 10.0  # a task that no daemon calls gives its worker back


def serve(topic: str, bundle: Bundle, settings: Settings) -> None:
    """Compile, say on `topic` where to connect, and answer requests until the daemon has gone."""
    rehearse(bundle, settings)  # first, as the daemon waits for every answer
    worker = get_worker()
    with closing(Link()) as link, suppress(LinkLost):
        endpoint = link.listen(get_address_host(worker.address))
        worker.log_event(topic, {"endpoint": endpoint, "key": link.key, "worker": worker.address})
        link.receive(time.monotonic() + GREETING_S)
        _answer(link, settings.detector_options() | {"model": bundle})


def _answer(link: Link, options: Mapping[str, Any]) -> None:
    stream = None
    while True:
        request = Request.of(link.receive())
        shard = request.order.shard
        if request.stream != stream:
            stream, running = request.stream, ShardDetector(shard, request.block.layout, options)
        detector = running.detector
        detector.pfa = request.order.pfa
        report = running.push(request.block)
        facts = detector.stage_s, detector.realised_pfa, detector.live_pols, detector.hop_pulse
        link.send(Reply(report, *facts).frames())
