"""`--cluster`. Dask is imported only when the option is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from streamdet.training.work import Map

cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS|local",
    help="Spread the work over a Dask scheduler's workers, or over this machine's cores.",
)


@contextmanager
def mapper(cluster: str | None) -> Iterator[Map]:
    """The built-in `map`, or one that runs on the cluster."""
    if cluster is None:
        yield map
        return
    from streamdet.cluster.connection import cluster_map, connect

    with connect(cluster) as client:
        yield partial(cluster_map, client)
