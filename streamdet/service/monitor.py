"""The live page, /metrics and /healthz. Nothing here changes what the daemon does."""

import json
import time
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING

from streamdet.detection.decisions import Decisions
from streamdet.detection.messages import Message
from streamdet.service import metrics
from streamdet.service.history import History
from streamdet.service.status import FED_STATES, STATES
from streamdet.service.web import Reply, Route, WebServer

if TYPE_CHECKING:
    from streamdet.service.engine import Spectra

STALLED_S = 5.0
_HEALTHY_STATES = FED_STATES - {"no live channel", "blind ranges"}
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
        self._status: Message | None = None
        self._status_at = 0.0
        routes = {
            **_asset_routes(),
            "/live": Route(self._live),
            "/metrics": Route(self._exposition),
            "/healthz": Route(self._healthz),
        }
        self._server = WebServer(address, token, routes)
        self.url = self._server.url

    def observe(self, decisions: Decisions, detector: "Spectra") -> None:
        """Take what `detector.push` has just returned."""
        self._history.add_decisions(decisions, detector)

    def message(self, topic: str, message: Message) -> None:
        """Take a published message. Detections are skipped: `observe` has seen them."""
        if topic == "track":
            self._history.add_track(message)
        elif topic == "status":
            self._metrics.count(message)
            self._status_at = time.monotonic()
            self._status = message

    def close(self) -> None:
        self._server.close()

    def _health(self) -> tuple[str, str]:
        """The state and its sentence. A main loop that hangs cannot say so itself."""
        if self._status is None:
            return "starting", STATES["starting"]
        if (age_s := time.monotonic() - self._status_at) > STALLED_S:
            return "stalled", f"The daemon's main loop has not reported for {age_s:.0f} s."
        return self._status["state"], self._status["detail"]

    def _healthz(self, _: Mapping[str, str]) -> Reply:
        state, detail = self._health()
        return Reply(f"{state}: {detail}\n", code=200 if state in _HEALTHY_STATES else 503)

    def _exposition(self, _: Mapping[str, str]) -> Reply:
        healthy = self._health()[0] in _HEALTHY_STATES
        text = self._metrics.text(self._status, self._history.tracks(), healthy)
        return Reply(text, metrics.CONTENT_TYPE)

    def _live(self, query: Mapping[str, str]) -> Reply:
        try:
            after, cell = int(query.get("after", 0)), int(query.get("cell", 0))
        except ValueError:
            return Reply("after and cell must be whole numbers.\n", code=400)
        state, detail = self._health()
        answer = {
            "state": state,
            "detail": detail,
            "healthy": state in _HEALTHY_STATES,
            "status": self._status and {k: v for k, v in self._status.items() if k != "hops"},
            "tracks": self._history.tracks(),
            **self._history.since(after, cell),
        }
        return Reply(json.dumps(answer), "application/json")


def _asset_routes() -> dict[str, Route]:
    routes = {}
    for asset in (files("streamdet.service") / "page").iterdir():
        kind = asset.name.rpartition(".")[2]
        if kind in _ASSET_TYPES:
            path = "/" if kind == "html" else f"/{asset.name}"
            # Scripts and styles load without the token, and hold no data.
            routes[path] = _fixed(Reply(asset.read_bytes(), _ASSET_TYPES[kind]), path != "/")
    return routes


def _fixed(reply: Reply, public: bool) -> Route:
    return Route(lambda _: reply, public)
