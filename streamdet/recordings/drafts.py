"""Writing a file so that it is either whole or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamdet import leftovers


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path beside `path`, with the same suffix, that takes its place on success."""
    draft = leftovers.note(path.with_name(f".{os.getpid()}.{path.name}"))
    try:
        yield draft
        draft.replace(path)
    finally:
        leftovers.remove(draft)
