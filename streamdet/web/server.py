"""HTTP on a thread of its own: routes, behind a token and the same-origin rules."""

import asyncio
import hmac
import ipaddress
import logging
import socket
import threading
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.iostream import IOStream
from tornado.netutil import bind_sockets
from tornado.web import Application, RequestHandler

from streamdet.errors import StreamdetError
from streamdet.transport.address import split_address

MAX_CONNECTIONS = 64
IDLE_S = 20.0

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Server": "streamdet",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reply:
    body: bytes | str
    content_type: str = "text/plain; charset=utf-8"
    code: int = 200
    save_as: str | None = None


@dataclass(frozen=True)
class Route:
    """`answer` takes the query's arguments, and raises ValueError if they are wrong.

    A public route holds no data, and needs no token. One that writes takes JSON, as `body`.
    """

    answer: Callable[[Mapping[str, str]], Reply]
    public: bool = False
    writes: bool = False


class WebServer:
    """Serves the routes until it is closed. Port 0 takes a free one: see `url`."""

    def __init__(self, address: str, token: str | None, routes: Mapping[str, Route]) -> None:
        host, port = split_address(address)
        try:
            sockets = bind_sockets(port, None if host == "*" else host)
        except (OSError, UnicodeError) as error:
            raise StreamdetError(f"cannot serve the page on {address}: {error}") from None
        shown = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{sockets[0].getsockname()[1]}/"
        # A client's malformed request is no news for the operator, and could flood the log.
        logging.getLogger("tornado.general").setLevel(logging.ERROR)
        site = {"gate": _Gate(host, token), "routes": routes}
        application = Application([(r".*", _Handler, site)], log_function=lambda _: None)
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete,
            args=(self._serve(application, sockets),),
            name="page",
            daemon=True,
        )
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()
            self._loop.close()

    async def _serve(self, application: Application, sockets: list[socket.socket]) -> None:
        server = _BoundedServer(
            application,
            max_header_size=16_384,
            max_body_size=1024,
            max_buffer_size=65_536,
            idle_connection_timeout=IDLE_S,
            body_timeout=IDLE_S,
        )
        server.add_sockets(sockets)
        await self._stop.wait()
        server.stop()
        await server.close_all_connections()


class _BoundedServer(HTTPServer):
    """Hangs up on the oldest client when too many are open, so they cannot use up our files."""

    def initialize(self, *args: Any, **options: Any) -> None:
        super().initialize(*args, **options)
        self._streams: list[IOStream] = []

    def handle_stream(self, stream: IOStream, address: tuple) -> None:
        self._streams = [*(old for old in self._streams if not old.closed()), stream]
        if len(self._streams) > MAX_CONNECTIONS:
            self._streams[0].close()
        super().handle_stream(stream, address)


class _Gate:
    """Decides who may read and write."""

    def __init__(self, host: str, token: str | None) -> None:
        self._token = token
        self._names = {"localhost", host.lower(), socket.gethostname().lower()}

    def refusal(self, request: HTTPServerRequest, public: bool) -> Reply | None:
        if _from_another_site(request):
            return Reply("Other sites may not read this page.\n", code=403)
        if not self._token:
            if self._is_our_name(request.host_name):
                return None
            return Reply("Unknown host name: use the address, or set a token.\n", code=403)
        token = self._token.encode()
        if public or any(hmac.compare_digest(token, offer) for offer in _offered_tokens(request)):
            return None
        return Reply("This page needs its token, as the password or as ?token=...\n", code=401)

    def write_refusal(self, request: HTTPServerRequest) -> Reply | None:
        """For one who may read. No form can send JSON, and no other site's script without leave."""
        is_json = request.headers.get("Content-Type", "").startswith("application/json")
        if not is_json or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            return Reply("Only this page may write, and only JSON.\n", code=403)
        if not (self._token or ipaddress.ip_address(request.remote_ip or "").is_loopback):
            return Reply("Without a token, only this machine may write.\n", code=403)
        return None

    def _is_our_name(self, name: str) -> bool:
        """Any site can point a name of its own at us (DNS rebinding), but not a bare address."""
        try:
            ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return name in self._names
        return True


def _from_another_site(request: HTTPServerRequest) -> bool:
    headers = request.headers
    if "Sec-Fetch-Site" in headers:
        follows_a_link = headers.get("Sec-Fetch-Dest") == "document"
        return headers["Sec-Fetch-Site"] not in ("same-origin", "none") and not follows_a_link
    try:
        return "Origin" in headers and urlsplit(headers["Origin"]).netloc != request.host
    except ValueError:
        return True


def _offered_tokens(request: HTTPServerRequest) -> list[bytes]:
    offers = list(request.query_arguments.get("token", ()))[:1]
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        offers.append(value.strip().encode("latin-1"))
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            offers.append(b64decode(value).partition(b":")[2])
    return offers


class _Handler(RequestHandler):
    SUPPORTED_METHODS = ("GET", "HEAD", "POST")  # type: ignore[assignment]

    def initialize(self, gate: _Gate, routes: Mapping[str, Route]) -> None:
        self._gate, self._routes = gate, routes

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def compute_etag(self) -> None:
        """Nothing is cached, so hashing each answer would be wasted."""

    def get(self) -> None:
        reply = self._reply()
        self.set_status(reply.code)
        self.set_header("Content-Type", reply.content_type)
        if reply.save_as is not None:
            self.set_header("Content-Disposition", f'attachment; filename="{reply.save_as}"')
        if reply.code == 401:
            self.set_header("WWW-Authenticate", 'Basic realm="streamdet", charset="UTF-8"')
        self.finish(reply.body)

    head = post = get

    def _reply(self) -> Reply:
        route = self._routes.get(self.request.path)
        if refusal := self._gate.refusal(self.request, route is not None and route.public):
            return refusal
        if route is None:
            return Reply("Not found.\n", code=404)
        if route.writes != (self.request.method == "POST"):
            return Reply("Not with this method.\n", code=405)
        if route.writes and (refusal := self._gate.write_refusal(self.request)):
            return refusal
        query = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        try:
            return route.answer(query | {"body": self.request.body.decode()})
        except ValueError as error:
            return Reply(f"{error}\n", code=400)
