"""What to evaluate: the methods, protocols and conditions, and the two papers' own."""

from dataclasses import dataclass
from typing import Any

from streamdet.detection.choices import check_observation, check_pfa
from streamdet.errors import StreamdetError
from streamdet.evaluation.variants import VARIANTS
from streamdet.pulses import POLARIZATIONS, UNKNOWN_POLARIZATION
from streamdet.scorers.cascade.features import NAMES, Settings
from streamdet.scorers.graph.map_shape import WINDOW_S
from streamdet.training.sizes import Sizing

PROTOCOLS = {
    "bundle": "Each model as it is, on the whole dwell, with its running threshold.",
    "chronological": "Trained on the start of a dwell and tested on its last third, after a gap.",
    "leave-one-out": "Trained on all the other dwells and tested on the whole of this one.",
    "named": "Trained on the named dwells. One that is also tested is split chronologically.",
    "random": (
        "The deep-forest paper's: a dwell's windows are split 2:1 at random. THIS LEAKS: windows "
        "overlap, so nearly every test window has a near copy in training."
    ),
}
_ON_FEATURES = (
    *("fractal", "tri-hull", "tf-hull", "compression", "tree", "knn"),
    *("svm", "mlp", "logistic", "bayes", "xgboost"),
)
RIVALS = ("cfar", *_ON_FEATURES, "lenet", "dccnn")
ON_MAPS = ("graph", "lenet", "dccnn")
RETRAINED = ("cascade", "graph")
WITHOUT = "cascade without "
ALL_POLS = ("ALL",)
REFERENCE_MEMORY_S = 5.0

_SEAS = ("26", "280", "17")  # the graph paper's IPIX01 to IPIX03
PAPERS: dict[str, dict[str, Any]] = {
    "deep-forest": {
        "models": ("cascade",),
        "protocols": ("random", "chronological"),
        "rivals": ("cfar", *_ON_FEATURES),
        "pols": tuple((pol,) for pol in POLARIZATIONS),
        "observations_s": (0.512, 1.024, 2.048, 4.096),
    },
    "graph": {
        "models": ("graph",),
        "rivals": ("cfar", "dccnn"),
        "pols": (ALL_POLS,),
        "pfa": 1e-3,
        "train": (*((sea,) for sea in _SEAS), _SEAS, _SEAS[:2], _SEAS[::2], _SEAS[1:]),
        "test": _SEAS,
    },
}
_ONE_CONDITION = {"protocols": ("random",), "pols": (("HV",),), "observations_s": (4.096,)}
_EACH_POL = tuple((pol,) for pol in POLARIZATIONS)
# The papers' smaller experiments, each under the conditions that its paper gives.
STUDIES: dict[str, dict[str, Any]] = {
    **{name: _ONE_CONDITION | {"rivals": (), "varied": name} for name in VARIANTS},
    "dwells": _ONE_CONDITION | {"rivals": ("svm", "tree"), "pols": _EACH_POL},
    "polarizations": {
        "models": ("cfar",),
        "protocols": ("random",),
        "rivals": ("lenet",),
        "pols": _EACH_POL,
    },
}


@dataclass(frozen=True)
class Study:
    models: tuple[str, ...] = ()  # names or folders; by default `default`, or a retrained cascade
    protocols: tuple[str, ...] = ()  # by default `bundle`, or `named` where `train` is given
    rivals: tuple[str, ...] = ("cfar",)
    ablation: bool = False
    pols: tuple[tuple[str, ...], ...] = ()  # by default each live one, and all of them together
    observations_s: tuple[float, ...] = (0.512,)
    pfa: float = 1e-2
    train: tuple[tuple[str, ...], ...] = ()  # one set of dwells for each fold
    test: tuple[str, ...] = ()
    gap_s: float | None = None
    seed: int = 0
    effort: float = 1.0
    varied: str | None = None  # a group of VARIANTS
    sizing: Sizing | None = None  # by default as shipped, scaled by the effort

    def __post_init__(self) -> None:
        check_pfa(self.pfa)
        times = (check_observation(one) for one in self.observations_s)
        protocols = (*self.protocols, *(("named",) if self.train else ())) or ("bundle",)
        for name, values in (
            ("observations_s", times),
            ("protocols", protocols),
            ("models", self.models or ("default" if "bundle" in protocols else "cascade",)),
            ("pols", self.pols),
            ("train", self.train),
        ):
            object.__setattr__(self, name, tuple(dict.fromkeys(values)))
        check_among("protocol", self.protocols, tuple(PROTOCOLS))
        check_among("rival", self.rivals, RIVALS)
        for pols in set(self.pols) - {ALL_POLS, (UNKNOWN_POLARIZATION,)}:
            check_among("polarization", pols or ("",), POLARIZATIONS)
        self._check_fit()

    def _check_fit(self) -> None:
        if ("named" in self.protocols or self.test) and not self.train:
            raise StreamdetError("name the dwells to train on with --train, such as --train 26,280")
        needy = [rival for rival in self.rivals if rival != "cfar"] + ["--ablation"] * self.ablation
        needy += ["--study"] * bool(self.varied)
        if needy and self.protocols == ("bundle",):
            raise StreamdetError(
                f"{needy[0]} needs training: add a protocol such as --protocol chronological"
            )
        if set(self.trained) & set(ON_MAPS) and min(self.observations_s) < WINDOW_S:
            raise StreamdetError(
                f"graph, lenet and dccnn need an observation of {WINDOW_S} s or more"
            )
        if not self.span_s <= self.working_gap_s < 1e6:
            raise StreamdetError(f"the gap must be at least a window's span, {self.span_s:.2f} s")

    @property
    def working_sizing(self) -> Sizing:
        return self.sizing or Sizing.of(self.effort)

    @property
    def span_s(self) -> float:
        """How far back the longest window reads, its time-frequency smoothing included."""
        return max(self.observations_s) + Settings.time_window_s + Settings.lag_window_s

    @property
    def working_gap_s(self) -> float:
        return round(self.span_s + REFERENCE_MEMORY_S, 3) if self.gap_s is None else self.gap_s

    @property
    def trained(self) -> list[str]:
        """The methods that every fold with training windows fits afresh."""
        if self.protocols == ("bundle",):
            return []
        names = [model for model in self.models if model in RETRAINED]
        names += ["cascade", *(WITHOUT + feature for feature in NAMES)] * self.ablation
        names += VARIANTS.get(self.varied or "", ())
        return list(dict.fromkeys(names + [rival for rival in self.rivals if rival != "cfar"]))

    def as_they_are(self, protocol: str) -> list[str]:
        """The bundles that a protocol scores without training them."""
        names = [m for m in self.models if protocol == "bundle" or m not in RETRAINED]
        return list(dict.fromkeys(names + ["cfar"] * ("cfar" in self.rivals)))


def check_among(what: str, given: tuple[str, ...], known: tuple[str, ...]) -> None:
    for name in given:
        if name not in known:
            raise StreamdetError(f"a {what} must be one of {', '.join(known)}, not {name!r}")
