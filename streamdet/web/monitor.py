"""The live page, /metrics and /healthz. Nothing here changes what the daemon does."""

import time
from collections.abc import Mapping
from importlib.resources import files

import msgspec

from streamdet.detection.decisions import Decisions
from streamdet.outputs import metrics
from streamdet.states import State
from streamdet.transport.messages import Message, Status, TrackReport
from streamdet.web.history import History, Spectra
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

    The daemon's thread calls `observe` and `message`, which never wait for a client.
    """

    def __init__(self, address: str, token: str | None = None) -> None:
        self._history = History()
        self._metrics = metrics.Metrics()
        self._status: Status | None = None
        self._status_at = 0.0
        routes = {
            **_asset_routes(),
            "/live": Route(self._live),
            "/metrics": Route(self._exposition),
            "/healthz": Route(self._healthz),
        }
        self._server = WebServer(address, token, routes)
        self.url = self._server.url

    def observe(self, decisions: Decisions, detector: Spectra) -> None:
        """Take what `detector.push` has just returned."""
        self._history.add_decisions(decisions, detector)

    def message(self, message: Message) -> None:
        """Take a published message. Detections are skipped: `observe` has seen them."""
        if isinstance(message, TrackReport):
            self._history.add_track(message)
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
        text = self._metrics.text(self._status, self._history.tracks(), healthy)
        return Reply(text, metrics.CONTENT_TYPE)

    def _live(self, query: Mapping[str, str]) -> Reply:
        try:
            after, cell = int(query.get("after", 0)), int(query.get("cell", 0))
        except ValueError:
            return Reply("after and cell must be whole numbers.\n", code=400)
        state, detail, healthy = self._health()
        answer = {
            "state": state,
            "detail": detail,
            "healthy": healthy,
            "status": self._status
            and {k: v for k, v in self._status.plain().items() if k != "hops"},
            "tracks": self._history.tracks(),
            **self._history.since(after, cell),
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
