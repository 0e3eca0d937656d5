"""The live page, /metrics and /healthz. Nothing here changes what the daemon detects."""

import time
from collections.abc import Mapping
from importlib.resources import files

import msgspec

from streamdet.alarms.keeper import Keeper
from streamdet.outputs import metrics
from streamdet.outputs.recent import Recent
from streamdet.states import State
from streamdet.transport.messages import Message, Status, TrackReport
from streamdet.web.alarms import AlarmRoutes
from streamdet.web.live import Asked, Live
from streamdet.web.server import Reply, Route, WebServer

STALLED_S = 5.0
_ASSET_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}


class Monitor:
    """Serves HOST:PORT from its own thread, at `url`. With a token, every answer needs it.

    The daemon's thread calls `start` and `message`, which never wait for a client.
    """

    def __init__(
        self, address: str, token: str | None = None, keeper: Keeper | None = None
    ) -> None:
        self._live, self._alarms = Live(), None if keeper is None else AlarmRoutes(keeper)
        self._metrics = metrics.Metrics()
        self._status: Status | None = None
        self._status_at = 0.0
        routes = {
            **_asset_routes(),
            "/live": Route(self._answer),
            **(self._alarms.routes if self._alarms else {}),
            "/metrics": Route(self._exposition),
            "/healthz": Route(self._healthz),
        }
        self._server = WebServer(address, token, routes)
        self.url = self._server.url

    def start(self, recent: Recent) -> None:
        """A new stream begins."""
        self._live.start(recent)

    def message(self, message: Message) -> None:
        """Take a published message. Detections are skipped: the recent decisions hold them."""
        if isinstance(message, TrackReport):
            self._live.add_track(message)
        elif isinstance(message, Status):
            self._metrics.count(message)
            self._status_at = time.monotonic()
            self._status = message

    def close(self) -> None:
        self._server.close()

    def _health(self) -> tuple[str, str, bool]:
        """The state, its sentence and the verdict. A main loop that hangs cannot say so itself."""
        if self._status is None:
            return State.STARTING, State.STARTING.sentence, False
        if (age_s := time.monotonic() - self._status_at) > STALLED_S:
            return "stalled", f"The daemon's main loop has not reported for {age_s:.0f} s.", False
        return self._status.state, self._status.detail, self._status.healthy

    def _healthz(self, _: Mapping[str, str]) -> Reply:
        state, detail, healthy = self._health()
        return Reply(f"{state}: {detail}\n", code=200 if healthy else 503)

    def _exposition(self, _: Mapping[str, str]) -> Reply:
        healthy = self._health()[2]
        text = self._metrics.text(self._status, self._live.tracks(), healthy)
        return Reply(text, metrics.CONTENT_TYPE)

    def _answer(self, query: Mapping[str, str]) -> Reply:
        asked, status = msgspec.convert(query, Asked, strict=False), self._status
        state, detail, healthy = self._health()
        answer = {
            "state": state,
            "detail": detail,
            "healthy": healthy,
            "status": status and {k: v for k, v in status.plain().items() if k != "hops"},
            "tracks": self._live.tracks(),
            "times": self._live.times(),
            "time": time.time(),
            "alarms": self._alarms and self._alarms.state(),
            **self._live.answer(asked, status.doppler_sign if status else 1),
        }
        return Reply(msgspec.json.encode(answer), "application/json")


def _asset_routes() -> dict[str, Route]:
    routes = {}
    for asset in (files("streamdet.web") / "page").iterdir():
        kind = asset.name.rpartition(".")[2]
        if kind in _ASSET_TYPES:
            path = "/" if kind == "html" else f"/{asset.name}"
            # Scripts and styles load without the token, and hold no data.
            routes[path] = _fixed(Reply(asset.read_bytes(), _ASSET_TYPES[kind]), path != "/")
    return routes


def _fixed(reply: Reply, public: bool) -> Route:
    return Route(lambda _: reply, public)
