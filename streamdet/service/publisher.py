"""The daemon's PUB socket."""

import secrets
from typing import Any

import zmq

from streamdet.service import wire
from streamdet.service.access import BoundSocket, KeyPath

_MORE = int(zmq.SNDMORE)
_QUEUE_MESSAGES = 5000  # for each subscriber; beyond it, that subscriber alone loses messages


class Publisher:
    """Numbers each topic's messages, so that a subscriber to any one can see its own losses."""

    def __init__(
        self,
        endpoint: str,
        key: KeyPath = None,
        allowed_keys: KeyPath = None,
        allow_insecure: bool = False,
    ) -> None:
        self._bound = BoundSocket(
            zmq.PUB, endpoint, _QUEUE_MESSAGES, key, allowed_keys, allow_insecure
        )
        self.endpoint = self._bound.endpoint
        self._run = secrets.token_hex(4)
        self._sent = dict.fromkeys(wire.TOPICS, 0)

    def send(self, message: dict[str, Any]) -> dict[str, Any]:
        """Publishes a map under its `type`, without waiting. Returns it as published."""
        topic = message["type"]
        self._sent[topic] += 1
        message = {**message, "version": wire.VERSION, "run": self._run, "seq": self._sent[topic]}
        name, body = wire.encode_message(topic, message)
        self._bound.socket.send(name, _MORE)  # send_multipart's checks cost more than the sending
        self._bound.socket.send(body)
        return message

    def close(self) -> None:
        self._bound.close(linger_s=0.3)
