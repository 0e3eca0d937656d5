"""The daemon's PUB socket."""

import secrets

import zmq

from streamdet.transport import wire
from streamdet.transport.access import BoundSocket, KeyPath
from streamdet.transport.messages import Message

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

    def send(self, message: Message) -> None:
        """Numbers a message and publishes it, without waiting."""
        self._sent[message.topic] += 1
        message.version, message.run, message.seq = (
            wire.VERSION,
            self._run,
            self._sent[message.topic],
        )
        name, body = wire.encode_message(message)
        self._bound.socket.send(name, _MORE)  # send_multipart's checks cost more than the sending
        self._bound.socket.send(body)

    def close(self) -> None:
        self._bound.close(linger_s=0.3)
