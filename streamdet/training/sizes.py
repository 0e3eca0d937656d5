"""How large the two papers' models are made: as shipped, as in the papers, or as a user says."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from streamdet.errors import StreamdetError

CASCADE_KINDS = ("random forest", "extra trees", "xgboost", "sgd", "logistic")
PAPER_PANES = (
    ("extra trees", 5),
    ("extra trees", 6),
    ("random forest", 4),
    ("random forest", 5),
    ("random forest", 6),
    ("logistic", 5),
)
FEWEST_TREES, FEWEST_ROWS, FEWEST_STEPS = 2, 2000, 10


@dataclass(frozen=True)
class Sizes:
    """How large a deep forest is, and when it stops growing. None is no limit."""

    trees: int = 50  # in each forest, and rounds of boosting
    leaves: int | None = 40  # at most, in a forest's tree
    leaf_rows: int = 5  # at least
    depth: int = 6
    scanning_depth: int = 4  # these forests run at every position of their pane
    boosted_depth: int = 4
    boosted_rate: float | None = None  # by default 8 / trees, up to 0.5
    rows_per_tree: int | None = 12_000
    panes: tuple[tuple[str, int], ...] = PAPER_PANES  # (kind, width); empty for no scanning
    pool: int = 2  # neighbouring pane positions averaged together
    members: tuple[str, ...] = CASCADE_KINDS
    penalty: Literal["l1", "l2"] = "l2"  # of the linear members
    sgd_loss: Literal["log_loss", "modified_huber"] = "log_loss"
    folds: int = 3
    min_layers: int = 2
    preset_layers: int = 6
    layer_step: int = 2
    max_layers: int = 14
    expected_far: float = 0.01
    far_tolerance: float = 0.001


@dataclass(frozen=True)
class Descent:
    """How a network is fitted. None is that network's own tuned value."""

    batch: int | None = None
    rate: float | None = None
    epochs: int | None = None  # of one batch each
    init: Literal["torch", "xavier"] = "torch"
    optimiser: Literal["tuned", "paper"] = "tuned"
    effort: float = 1.0  # scales a network's own epochs

    def steps(self, own: int) -> int:
        return self.epochs or max(round(own * self.effort), FEWEST_STEPS)


@dataclass(frozen=True)
class Sizing:
    forest: Sizes = field(default_factory=Sizes)
    rows: int | None = None  # that a forest is fitted to at most; by default, the command's own
    columns: int = 8  # of the Choi-Williams map, in a hop
    descent: Descent = field(default_factory=Descent)

    @classmethod
    def of(cls, effort: float = 1.0, paper: bool = False, **chosen: Any) -> Sizing:
        """`effort` scales the trees, the rows and the epochs, but none that is `chosen`.

        Those have the names of the command line's options.
        """
        sizing = _PAPER if paper else cls()
        forest, descent = sizing.forest, replace(sizing.descent, effort=effort)
        forest = replace(
            forest, trees=scaled_trees(forest.trees, effort if paper else min(effort, 1))
        )
        if paper:
            descent = replace(
                descent, epochs=max(round((descent.epochs or 0) * effort), FEWEST_STEPS)
            )
            sizing = replace(sizing, rows=max(round((sizing.rows or 0) * effort), FEWEST_ROWS))
        if depth := chosen.pop("depth", None):
            chosen |= {"depth": depth, "scanning_depth": depth, "leaves": chosen.get("leaves", 0)}
        if layers := chosen.pop("layers", None):
            chosen |= dict.fromkeys(("min_layers", "preset_layers", "max_layers"), layers)
        chosen |= {name: None for name in ("leaves", "rows_per_tree") if chosen.get(name) == 0}
        parts = {"forest": _with(forest, chosen), "descent": _with(descent, chosen)}
        return _with(sizing, chosen | parts)


def scaled_trees(trees: int, effort: float) -> int:
    return max(round(trees * effort), FEWEST_TREES)


def parse_panes(text: str) -> tuple[tuple[str, int], ...]:
    """From "extra:5,random:4,logistic:5", or "none"."""
    kinds = {kind.split()[0]: kind for kind in CASCADE_KINDS}
    pairs = [word.partition(":")[::2] for word in text.lower().replace(",", " ").split()]
    if pairs == [("none", "")]:
        return ()
    if not pairs or not all(kind in kinds and width in tuple("123456") for kind, width in pairs):
        raise StreamdetError(
            f"--panes must be none, or like extra:5,random:4: one of {', '.join(kinds)}, "
            f"and a width from 1 to 6; not {text!r}"
        )
    return tuple((kinds[kind], int(width)) for kind, width in pairs)


def _with(record: Any, chosen: dict[str, Any]) -> Any:
    return replace(record, **{name: chosen[name] for name in chosen.keys() & vars(record).keys()})


# The forests are the benchmark of the deep-forest paper's Table 10, and what it leaves unsaid is
# the libraries' default. It keeps every row, which no IPIX dwell has so many of.
_PAPER = Sizing(
    Sizes(500, None, 1, 100, 100, 6, 0.3, None, min_layers=6),
    rows=200_000,
    columns=64,
    descent=Descent(32, 0.01, 10_000, "xavier", "paper"),
)
