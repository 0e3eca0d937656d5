"""A daemon's messages, as Python maps."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, Self

import structlog
import zmq

from streamdet.errors import StreamdetError
from streamdet.transport import wire
from streamdet.transport.access import KeyPath, client_socket, connect
from streamdet.transport.endpoints import DEFAULT_PUBLISH, checked_endpoint

log = structlog.get_logger()

_SILENCE_S = 5.0  # status comes every second, so after this the connection is dead


class Subscriber:
    """Iterate over it for each message, with its topic under `type`. It outlives the daemon.

    `lost` counts messages on the chosen topics that were published but never came here.
    """

    def __init__(
        self,
        endpoint: str = DEFAULT_PUBLISH,
        topics: Iterable[str] = wire.TOPICS,
        *,
        key: KeyPath = None,
        publish_key: KeyPath = None,
    ) -> None:
        self.lost = 0
        self._topics = {topics} if isinstance(topics, str) else set(topics)
        if unknown := self._topics - set(wire.TOPICS):
            raise StreamdetError(
                f"there is no topic {unknown.pop()!r}: choose from {', '.join(wire.TOPICS)}"
            )
        self._endpoint = checked_endpoint(endpoint)
        self._keys = key, publish_key
        self._latest: dict[str, tuple[Any, int]] = {}  # topic -> run, seq
        self._warned = False
        self._open()

    def _open(self) -> None:
        self._socket = client_socket(zmq.SUB, *self._keys)
        for topic in self._topics | {"status"}:
            self._socket.subscribe(topic)
        connect(self._socket, self._endpoint)
        self._heard_s = time.monotonic()

    def receive(self, timeout_s: float | None = None) -> dict[str, Any] | None:
        """The next message, or None if there is none in time."""
        deadline_s = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
        while True:
            wait_s = min(max(deadline_s - time.monotonic(), 0), 1)
            if self._socket.poll(round(1000 * wait_s)):
                message = wire.decode_message(self._socket.recv_multipart())
                self._heard_s, self._warned = time.monotonic(), False
                if message["type"] in self._topics:
                    self._count_losses(message)
                    return message
            elif time.monotonic() - self._heard_s > _SILENCE_S:
                self._reconnect()
            if time.monotonic() >= deadline_s:
                return None

    def _count_losses(self, message: dict[str, Any]) -> None:
        topic, run, seq = message["type"], message.get("run"), message["seq"]
        last_run, last_seq = self._latest.get(topic, (run, seq - 1))
        self._latest[topic] = run, seq
        lost = seq - 1 - (last_seq if run == last_run else 0)
        if lost > 0:
            self.lost += lost
            log.warning("this subscriber lost messages", topic=topic, messages=lost)

    def _reconnect(self) -> None:
        if not self._warned:
            log.warning("nothing from the daemon: check its address and keys", at=self._endpoint)
        self._warned = True
        self._socket.close()
        self._open()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while (message := self.receive()) is not None:
            yield message

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
