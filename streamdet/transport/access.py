"""Who may connect: CURVE keys, the page's token, and the refusal to bind openly without them."""

import os
import re
from pathlib import Path
from typing import Any

import zmq

from streamdet.errors import StreamdetError
from streamdet.transport.endpoints import checked_endpoint, is_local
from streamdet.transport.wire import MAX_FRAME_BYTES

KeyPath = str | os.PathLike[str] | None
MIN_TOKEN_CHARACTERS = 16


def require_protection(address: str, protected: bool, allow_insecure: bool, cure: str) -> None:
    """Refuses an unprotected address that other machines can reach."""
    if not (protected or allow_insecure or is_local(address)):
        raise StreamdetError(
            f"{address} would be open to anyone on the network: set {cure}, or allow-insecure"
        )


class BoundSocket:
    """A listening socket. With `key` and `allowed_keys`, it admits only those CURVE clients."""

    def __init__(
        self,
        kind: int,
        address: str,
        queue_messages: int,
        key: KeyPath = None,
        allowed_keys: KeyPath = None,
        allow_insecure: bool = False,
    ) -> None:
        address = checked_endpoint(address)
        if (key is None) != (allowed_keys is None):
            raise StreamdetError("set both key and allowed-keys, or neither")
        require_protection(address, key is not None, allow_insecure, "key and allowed-keys")
        self._authenticator: Any = None
        self.socket = zmq.Context().socket(kind)  # an authenticator rules a whole context
        self.socket.sndhwm = queue_messages
        self.socket.maxmsgsize = 4096  # peers send only handshakes and subscriptions
        self.socket.ipv6 = "[" in address
        try:
            if key is not None and allowed_keys is not None:
                self._admit_only(Path(key), Path(allowed_keys))
            self.socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise StreamdetError(f"cannot bind {address}: {_cause(error)}") from None
        except BaseException:
            self.close()
            raise
        self.endpoint = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def _admit_only(self, key: Path, allowed_keys: Path) -> None:
        from zmq.auth.thread import ThreadAuthenticator

        self.socket.curve_publickey, self.socket.curve_secretkey = _key_pair(key)
        if not [_read_key(path) for path in allowed_keys.glob("*.key")]:
            raise StreamdetError(f"allowed-keys: {allowed_keys} is not a folder with *.key files")
        self.socket.curve_server = True
        self._authenticator = ThreadAuthenticator(self.socket.context)
        self._authenticator.start()
        self._authenticator.configure_curve(location=allowed_keys)

    def close(self, linger_s: float = 0.0) -> None:
        """Waits at most `linger_s` for peers to take what is queued."""
        self.socket.close(linger=round(1000 * linger_s))
        if self._authenticator is not None:
            self._authenticator.stop()
        self.socket.context.term()


def client_socket(kind: int, key: KeyPath, server_key: KeyPath) -> zmq.Socket:
    """A socket for `connect`, which speaks CURVE if the server's public key is given."""
    if (key is None) != (server_key is None):
        raise StreamdetError("CURVE needs both our own key and the other end's public key")
    curve = {}
    if key is not None and server_key is not None:
        curve[zmq.CURVE_PUBLICKEY], curve[zmq.CURVE_SECRETKEY] = _key_pair(Path(key))
        curve[zmq.CURVE_SERVERKEY] = _read_key(Path(server_key))[0]
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    for option, value in curve.items():
        socket.set(option, value)
    socket.linger = 0
    socket.maxmsgsize = MAX_FRAME_BYTES
    socket.handshake_ivl = 3000
    return socket


def connect(socket: zmq.Socket, address: str) -> None:
    """Connects, now or whenever the other end appears."""
    socket.ipv6 = "[" in address
    try:
        socket.connect(address)
    except zmq.ZMQError as error:
        raise StreamdetError(f"cannot connect to {address}: {_cause(error)}") from None


def generate_keys(name: Path) -> tuple[Path, Path]:
    """Writes NAME.key, to hand out, and NAME.key_secret, which only its owner can read."""
    from zmq.auth import create_certificates

    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in (public, secret):
        if path.exists():
            raise StreamdetError(f"{path} already exists: remove it or choose another name")
    name.parent.mkdir(parents=True, exist_ok=True)
    secret.touch(0o600, exist_ok=False)
    create_certificates(name.parent, name.name)
    return public, secret


def read_token(path: Path) -> str:
    """The page's token: the file's one word."""
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(rf"[\w.~-]{{{MIN_TOKEN_CHARACTERS},}}", token, re.ASCII):
        raise StreamdetError(
            f"{path} must hold one token of {MIN_TOKEN_CHARACTERS} or more letters and digits"
        )
    return token


def _cause(error: zmq.ZMQError) -> str:
    return zmq.strerror(error.errno or 0)  # the error's own text repeats the address


def _read_key(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate

    if not path.is_file():
        raise StreamdetError(f"there is no key file {path}")
    try:
        public, secret = load_certificate(path)
    except ValueError:
        public, secret = b"", None
    if len(public) != 40 or (secret is not None and len(secret) != 40):
        raise StreamdetError(f"{path} is not a key from `streamdet keygen`")
    return public, secret


def _key_pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _read_key(path)
    if secret is None:
        raise StreamdetError(f"{path} is a public key: key takes the .key_secret file")
    return public, secret
