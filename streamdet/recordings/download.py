"""Downloads McMaster's target dwells."""

import logging
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import pooch

from streamdet.errors import StreamdetError
from streamdet.recordings.dwells import Dwell

MCMASTER_URL = "https://soma.ece.mcmaster.ca/ipix/dartmouth/data"
CREDIT = (
    "IPIX data were recorded by Simon Haykin's group at McMaster University "
    "(soma.ece.mcmaster.ca/ipix), who offer them for research. Credit them in what you publish."
)
MAX_BYTES = 20_000_000  # a dwell has 15.7 MB
_TIMEOUT_S = 30


def cache_folder() -> Path:
    return platformdirs.user_cache_path("streamdet") / "ipix"


def fetch_dwell(
    dwell: Dwell, folder: Path, mirror: str, advance: Callable[[int], None] = lambda _: None
) -> Path:
    """The dwell's file in `folder`, downloaded unless it is there with the right hash.

    `advance` is told of each lot of bytes. The file gets its name only once its hash is right.
    """
    if urlsplit(mirror).scheme not in ("http", "https"):
        raise StreamdetError(f"the mirror must be an http:// or https:// address, not {mirror!r}")
    name = f"{dwell.name}.cdf"
    host = urlsplit(mirror).netloc.rpartition("@")[2]
    download = pooch.HTTPDownloader(_Meter(advance), chunk_size=1 << 16, timeout=_TIMEOUT_S)
    pooch.get_logger().setLevel(logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(f"{mirror.rstrip('/')}/{name}", dwell.sha256, name, folder, None, download)
    except (OSError, ValueError) as error:
        raise StreamdetError(f"dwell #{dwell.number} from {host}: {_cause(error)}") from None
    return folder / name


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if "SHA256" in str(error):
        return "what arrived has the wrong SHA-256 hash, and was discarded"
    while reason := error.__cause__ or error.__context__:
        error = reason  # type: ignore[assignment]
    return getattr(error, "strerror", None) or str(error)


class _Meter:
    """What Pooch expects of a progress bar. It also stops a download that does not end."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance, self._bytes, self._done = advance, 0, False
        self.total = 0

    def update(self, count: int) -> None:
        if not self._done:
            self._bytes += count
            if self._bytes > MAX_BYTES:
                raise StreamdetError("the server sent more than a dwell holds")
            self._advance(count)

    def reset(self) -> None:
        self._done = True  # Pooch now counts the whole file once more

    def close(self) -> None:
        pass
