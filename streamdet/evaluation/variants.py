"""The deep-forest paper's studies of its own parameters, as methods that vary the cascade."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from streamdet.training.sizes import PAPER_PANES

_FORESTS = ((100, 20), (250, 50), (500, 100), (600, 120), (750, 150))  # Table 10: trees, depth


@dataclass(frozen=True)
class Variant:
    changes: dict[str, Any] = field(default_factory=dict)  # of the `Sizes`; trees before effort
    scanner: tuple[str, int] | None = None  # this one alone, with no cascade behind it
    layers: int | None = None  # the first so many of the deepest cascade


def _members() -> dict[str, Variant]:
    found = {}
    for kind in ("random forest", "extra trees", "xgboost", "all members"):
        alone = {} if kind == "all members" else {"members": (kind,)}
        for trees, depth in _FORESTS:
            deep = {} if kind == "xgboost" else {"depth": depth, "leaves": None}
            name = f"{kind}: {trees} trees" + f", depth {depth}" * bool(deep)
            found[name] = Variant({"trees": trees, **deep, **alone})
    for penalty in ("l1", "l2"):
        found[f"logistic: {penalty}"] = Variant({"members": ("logistic",), "penalty": penalty})
    for penalty, loss in product(("l1", "l2"), ("log_loss", "modified_huber")):
        changes = {"members": ("sgd",), "penalty": penalty, "sgd_loss": loss}
        found[f"sgd: {loss}, {penalty}"] = Variant(changes)
    return found


_SCANNERS = ("random forest", "extra trees", "logistic")
VARIANTS: dict[str, dict[str, Variant]] = {
    "panes": {
        f"{kind}: pane {width}": Variant(scanner=(kind, width))
        for kind, width in product(_SCANNERS, range(1, 7))
    },
    "scanners": {
        f"scanning: {' + '.join(_SCANNERS[:count])}": Variant(
            {"panes": tuple(pane for pane in PAPER_PANES if pane[0] in _SCANNERS[:count])}
        )
        for count in (1, 2, 3)
    },
    "depth": {f"layers: {layers}": Variant(layers=layers) for layers in range(1, 15)},
    "members": _members(),
}
VARIANT_OF = {name: variant for group in VARIANTS.values() for name, variant in group.items()}
