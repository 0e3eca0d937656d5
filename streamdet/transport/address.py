"""HOST:PORT, as the page and the plotters take it."""

from streamdet.errors import StreamdetError


def split_address(address: str) -> tuple[str, int]:
    """The host and the port. An IPv6 host goes in brackets, as in [::1]:8080."""
    host, _, port = address.rpartition(":")
    host = host.removeprefix("[").removesuffix("]")
    if not (host and "/" not in host and port.isdecimal() and int(port[:9]) <= 65535):
        raise StreamdetError(f"an address must be HOST:PORT, not {address!r:.80}")
    return host, int(port)
