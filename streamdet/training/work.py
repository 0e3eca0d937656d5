"""How training and evaluation hand out their work, and show its progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import structlog
from rich.console import Console
from rich.progress import track

# Like the built-in `map`, results in order. It may copy functions and items, as Dask does.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


log = structlog.get_logger()


def run_all[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], title: str, map: Map = map
) -> list[Result]:
    """Every item's result, with a progress bar on a terminal and a log line anywhere else."""
    if not items:
        return []
    console = Console(stderr=True)
    if not console.is_terminal:
        log.info(title[:1].lower() + title[1:], items=len(items))
    results = map(function, items)
    quiet = not console.is_terminal
    return list(track(results, title, len(items), console=console, transient=True, disable=quiet))
