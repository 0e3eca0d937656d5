"""How training and evaluation hand out their work, and show its progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import structlog
from rich.console import Console
from rich.progress import track

# Like the built-in `map`, results in order. Functions and items can all be pickled.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

Item = TypeVar("Item")
Result = TypeVar("Result")

log = structlog.get_logger()
_default_map: ContextVar[Map] = ContextVar("map", default=map)


@contextmanager
def mapping_with(map: Map) -> Iterator[None]:
    """Sends every `run_all` inside through `map`, so that no recipe has to pass it along."""
    token = _default_map.set(map)
    try:
        yield
    finally:
        _default_map.reset(token)


def run_all(
    function: Callable[[Item], Result], items: Sequence[Item], title: str, map: Map | None = None
) -> list[Result]:
    """Every item's result, with a progress bar on a terminal and a log line anywhere else."""
    if not items:
        return []
    console = Console(stderr=True)
    if not console.is_terminal:
        log.info(title[0].lower() + title[1:], items=len(items))
    results = (map or _default_map.get())(function, items)
    quiet = not console.is_terminal
    return list(track(results, title, len(items), console=console, transient=True, disable=quiet))
