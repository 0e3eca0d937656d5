"""Where word of alarms goes: a webhook, or an MQTT broker. An address may hold a secret."""

import hashlib
import http.client
import threading
from base64 import b64encode
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import SplitResult, quote, unquote, urlsplit

from streamdet.alarms.records import Letter

TIMEOUT_S, KEEPALIVE_S, LONGEST_RECONNECT_S = 10.0, 10, 5


class Undelivered(Exception):
    """Its text holds nothing of the address."""


class Destination(Protocol):
    name: str  # fit for a log
    key: str  # which of the store's letters are its own

    def deliver(self, letter: Letter) -> None:
        """Returns once it has been taken, or raises Undelivered."""

    def close(self) -> None: ...


def checked_webhook(address: str) -> str:
    _split(address, ("http", "https"), "https://HOST/PATH")
    return address


def checked_mqtt(address: str) -> str:
    address = address if "://" in address else f"mqtt://{address}"
    url = _split(address, ("mqtt", "mqtts"), "mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC]")
    if url.query or url.fragment or set("+#") & set(unquote(url.path)):
        raise ValueError("its topic cannot hold +, # or ?; in a password, write # as %23")
    return address


def _split(address: str, schemes: tuple[str, ...], form: str) -> SplitResult:
    try:
        url = urlsplit(address)
        if url.scheme in schemes and url.hostname and url.hostname.encode("idna") and url.port != 0:
            return url
    except ValueError:
        pass  # its text may quote a password
    raise ValueError(f"must be like {form}; in a password, write / as %2F and # as %23")


def _key(url: SplitResult) -> str:
    """The same after a change of password."""
    place = f"{url.scheme}|{url.hostname}|{url.port}|{url.path}"
    return hashlib.sha256(place.encode()).hexdigest()[:16]


class Webhook:
    """One POST of JSON for each letter. Only a 2xx counts: a redirect is not followed."""

    def __init__(self, address: str) -> None:
        self._url = url = urlsplit(address)
        self.name, self.key = f"the webhook at {url.hostname}", _key(url)
        self._target = quote(
            f"{url.path or '/'}{'?' * bool(url.query)}{url.query}", "%/?&=:@+,;!$*'()"
        )
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamdet"}
        if url.username is not None:
            pair = unquote(f"{url.username}:{url.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {b64encode(pair).decode()}"

    def deliver(self, letter: Letter) -> None:
        url = self._url
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(str(url.hostname), url.port, timeout=TIMEOUT_S)) as connection:
                connection.request("POST", self._target, letter.body.encode(), self._headers)
                status = connection.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            raise Undelivered(getattr(error, "strerror", None) or type(error).__name__) from None
        if not 200 <= status < 300:
            raise Undelivered(f"it answered {status}")

    def close(self) -> None:
        """It keeps no connection."""


class Mqtt:
    """QoS 1. The library sends again what was in flight, so a letter is handed to it only once."""

    def __init__(self, address: str) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        url = urlsplit(address)
        self.name, self.key = f"the MQTT broker at {url.hostname}", _key(url)
        self._topic = unquote(url.path).strip("/") or "streamdet"
        self._acknowledged: set[int] = set()
        self._changed = threading.Condition()
        self._handed: tuple[str, int] | None = None  # a letter's id, and the library's for it
        self._trouble = "it cannot be reached"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_publish = self._connected, self._published
        if url.username is not None:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if secure := url.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._topic}/availability", "offline", 1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RECONNECT_S)
        client.connect_async(str(url.hostname), url.port or (8883 if secure else 1883), KEEPALIVE_S)
        client.loop_start()

    def deliver(self, letter: Letter) -> None:
        if self._handed is None or self._handed[0] != letter.id:
            self._acknowledged.clear()
            self._handed = letter.id, self._publish(letter.topic, letter.body)
        number = self._handed[1]
        with self._changed:
            if not self._changed.wait_for(lambda: number in self._acknowledged, TIMEOUT_S / 2):
                raise Undelivered(self._trouble)

    def close(self) -> None:
        self._publish("availability", "offline")
        self._client.disconnect()
        # The library's own wait has no limit, and a connection attempt can take seconds.
        stopping = threading.Thread(target=self._client.loop_stop, daemon=True)
        stopping.start()
        stopping.join(0.1)

    def _publish(self, topic: str, body: str) -> int:
        return self._client.publish(f"{self._topic}/{topic}", body, 1, topic != "alarm").mid

    def _connected(self, _: Any, __: Any, ___: Any, reason: Any, *____: Any) -> None:
        self._trouble = f"it answered: {reason}" if reason.is_failure else "it cannot be reached"
        if not reason.is_failure:
            self._publish("availability", "online")

    def _published(self, _: Any, __: Any, number: int, *___: Any) -> None:
        with self._changed:
            self._acknowledged.add(number)
            self._changed.notify_all()
