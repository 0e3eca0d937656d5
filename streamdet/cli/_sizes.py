"""The options that size the two papers' models, for `train` and `evaluate`."""

from functools import wraps
from typing import Any

import click

from streamdet.cli._options import given
from streamdet.training.sizes import parse_panes

_WHOLE = click.IntRange(1, 10**7)
_OR_NONE = click.IntRange(0, 10**7)
OPTIONS: dict[str, dict[str, tuple[Any, str]]] = {
    "cascade": {
        "trees": (click.IntRange(1, 5000), "In each forest."),
        "depth": (click.IntRange(1, 1000), "Of a forest's trees. It lifts the limit on leaves."),
        "leaves": (_OR_NONE, "At most, in a tree; 0 for no limit."),
        "rows": (click.IntRange(200, 10**8), "At most, for a fit."),
        "rows_per_tree": (_OR_NONE, "At most; 0 for no limit."),
        "layers": (click.IntRange(1, 30), "Of the cascade, in place of its rule for growth."),
        "panes": (str, "Scanners and widths, as in extra:5,random:4,logistic:5; or none."),
        "pool": (click.IntRange(1, 6), "Pane positions that are averaged."),
        "columns": (click.Choice([8, 16, 32, 64]), "Of the time-frequency map, in a hop."),
    },
    "graph": {
        "batch": (click.IntRange(2, 65_536), "Windows in a batch."),
        "rate": (click.FloatRange(0, 10, min_open=True), "The learning rate."),
        "epochs": (_WHOLE, "Of one batch each."),
        "init": (click.Choice(["torch", "xavier"]), "Xavier's also zeroes the biases."),
        "optimiser": (click.Choice(["tuned", "paper"]), "paper: plain descent and plain Adam."),
    },
}


def size_options(command: Any) -> Any:
    """The command gets those that were given as one dict, `sizes`."""

    @wraps(command)
    def gathered(*args: Any, **options: Any) -> None:
        sizes = given(**{name: options.pop(name) for own in OPTIONS.values() for name in own})
        if "panes" in sizes:
            sizes["panes"] = parse_panes(sizes["panes"])
        if sizes.get("leaves") == 1:
            raise click.BadParameter("a tree needs two", param_hint="--leaves")
        command(*args, sizes=sizes, **options)

    for model, own in reversed(OPTIONS.items()):
        for name, (kind, text) in reversed(own.items()):
            click.option(f"--{name.replace('_', '-')}", type=kind, help=f"{model}: {text}")(
                gathered
            )
    return gathered
