"""ZeroMQ endpoints as users write them, and whether an address reaches beyond this machine."""

import ipaddress

from streamdet.errors import StreamdetError
from streamdet.transport.address import split_address

DEFAULT_FEED = "tcp://127.0.0.1:5555"
DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"
ANY_PORT = "127.0.0.1:0"


def checked_endpoint(text: str) -> str:
    """A bare HOST:PORT means TCP, and port 0 binds any free one."""
    if text.startswith("ipc://"):
        return text
    address = text.removeprefix("tcp://")
    try:
        host, port = split_address(address)
    except StreamdetError:
        raise StreamdetError(
            f"{text!r:.80} is not an endpoint, such as {DEFAULT_FEED} or ipc:///run/radar"
        ) from None
    # ZeroMQ binds no host names.
    return f"tcp://127.0.0.1:{port}" if host == "localhost" else f"tcp://{address}"


def is_local(address: str) -> bool:
    """Whether only this machine can reach an endpoint or a HOST:PORT."""
    if address.startswith("ipc://"):
        return True
    host, _ = split_address(address.removeprefix("tcp://"))
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
