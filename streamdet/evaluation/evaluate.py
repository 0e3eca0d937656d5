"""From labelled files to results: survey, features once, then every fold of every protocol."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import psutil

from streamdet.errors import StreamdetError
from streamdet.evaluation import alarms, metrics
from streamdet.evaluation.cache import Cache, Wanted, compute
from streamdet.evaluation.classifiers import OWN_FEATURES
from streamdet.evaluation.dwells import Dwell, survey_all
from streamdet.evaluation.protocols import Fold, find, folds
from streamdet.evaluation.results import Case, Picture, Results, Row
from streamdet.evaluation.study import ALL_POLS, ON_MAPS, Study
from streamdet.evaluation.trials import Playback, Scored, Trial, play, run_trial
from streamdet.pulses import POLARIZATIONS, UNKNOWN_POLARIZATION
from streamdet.scorers.bundle import Bundle, load_bundle
from streamdet.training.labelling import Labelled
from streamdet.training.scenes import CLUTTER, NEITHER, TARGET, same_dwell
from streamdet.training.work import Map, run_all

_SCORED_BYTES = 17  # for each window


def evaluate(files: Sequence[Labelled], study: Study, map: Map = map) -> Results:
    """Every heavy step is a list of items handed to `map`, so it can run in other processes."""
    names = {name for protocol in study.protocols for name in study.as_they_are(protocol)}
    bundles = {name: load_bundle(name) for name in sorted(names)}
    dwells = _in_use(survey_all(files, map), study)
    results = Results(study, dwells)
    rounds = [_Round(label, pols, results, bundles) for label, pols in _pol_sets(dwells, study)]
    if not any(each.folds for each in rounds):
        raise StreamdetError(f"nothing to evaluate: {results.notes[0]}")
    on_features = any(method not in ON_MAPS for method in study.trained)
    wanted = Wanted(
        study.observations_s * on_features,
        bool(set(study.trained) & set(ON_MAPS)),
        study.working_sizing.columns,
        any("H" in OWN_FEATURES.get(method, ()) for method in study.trained),
    )
    _check_memory(dwells, wanted, len(bundles) + len(study.trained), study)
    cached = dwells if study.trained else []
    computed = run_all(partial(compute, wanted), cached, "Computing features", map)
    caches = {dwell.name: cache for dwell, cache in zip(cached, computed, strict=True)}
    for each in rounds:
        each.run(caches, map)
    if not results.rows:
        raise StreamdetError(f"nothing to evaluate: {results.notes[-1]}")
    return results


class _Round:
    """All the work on one choice of polarizations. Its scores are dropped once measured."""

    def __init__(
        self, label: str, pols: tuple[str, ...], results: Results, bundles: dict[str, Bundle]
    ) -> None:
        self._label, self._pols, self._results, self._bundles = label, pols, results, bundles
        self._study = study = results.study
        has = any if label == "all" else all
        dwells = [d for d in results.dwells if has(pol in d.scr_db for pol in pols)]
        self._dwells = {dwell.name: dwell for dwell in dwells}
        self.folds = [fold for name in study.protocols for fold in folds(name, dwells, study)]
        for protocol in study.protocols:
            tested = {name for f in self.folds if f.protocol == protocol for name in f.test}
            missed = [name for name in self._dwells if name not in tested]
            if missed and (protocol != "named" or not tested):
                self._note(f"{protocol} has no target to train on for {', '.join(missed)}")
        if not dwells:
            self._note("no dwell has this polarization live")

    def run(self, caches: dict[str, Cache], map: Map) -> None:
        played = self._play(map)
        trials = [
            self._trial(method, fold, caches)
            for fold in self.folds
            for method in (self._study.trained if fold.train else ())
        ]
        trained = iter(run_all(run_trial, trials, f"Training folds ({self._label})", map))
        for fold in self.folds:
            fresh = {name: next(trained) for name in (self._study.trained if fold.train else ())}
            kept = {name: played[name] for name in self._study.as_they_are(fold.protocol)}
            # What the user asked for comes before its rivals.
            order = [*self._study.models, *fresh, *kept]
            methods = {name: (fresh | kept)[name] for name in order}
            for name in fold.test:
                for observation_s in self._study.observations_s:
                    scored = {method: all[name, observation_s] for method, all in methods.items()}
                    self._compare(fold, self._dwells[name], observation_s, scored, set(fresh))

    def _play(self, map: Map) -> dict[str, dict[tuple[str, float], Scored]]:
        """Each bundle on each dwell that any fold tests it on, once."""
        keys = list(
            dict.fromkeys(
                (model, name, observation_s)
                for fold in self.folds
                for model in self._study.as_they_are(fold.protocol)
                for name in fold.test
                for observation_s in self._study.observations_s
            )
        )
        items = [
            Playback(self._bundles[model], self._dwells[name], self._pols, seconds, self._study.pfa)
            for model, name, seconds in keys
        ]
        played: dict[str, dict[tuple[str, float], Scored]] = {}
        scores = run_all(play, items, f"Scoring dwells ({self._label})", map)
        for (model, name, observation_s), scored in zip(keys, scores, strict=True):
            played.setdefault(model, {})[name, observation_s] = scored
        return played

    def _trial(self, method: str, fold: Fold, caches: dict[str, Cache]) -> Trial:
        dwells = {name: self._dwells[name] for name in (*fold.train, *fold.test)}
        return Trial(method, fold, self._pols, self._study, dwells, {n: caches[n] for n in dwells})

    def _compare(
        self,
        fold: Fold,
        dwell: Dwell,
        observation_s: float,
        methods: dict[str, Scored],
        retrained: set[str],
    ) -> None:
        """Measure every method on the test windows that all of them decided."""
        shared, truth = fold.test[dwell.name].copy(), dwell.labels(observation_s)
        for scored in methods.values():
            shared &= np.isfinite(scored.score)
        labels = np.where(shared, truth, NEITHER)
        if not np.isin(labels, (TARGET, CLUTTER)).any():
            self._note(f"{dwell.name} has no window to test at {observation_s} s")
            return
        for place, (method, scored) in enumerate(methods.items()):
            fresh = method in retrained
            case = Case(fold.protocol, fold.split, self._label, observation_s, method, fresh)
            row = self._row(case, dwell, scored, labels)
            if fold.protocol != "random":  # whose windows are no stretch of time
                row = replace(row, alarms=alarms.track(scored, shared, truth, dwell, observation_s))
            self._results.rows.append(row)
            shown = self._results.pictures.get(dwell.name)
            if not place and (not shown or _worth_showing(case) > _worth_showing(shown.case)):
                score = np.where(shared, scored.score, np.nan)
                picture = Picture(case, dwell.hop_s, score, scored.detected & shared, truth)
                self._results.pictures[dwell.name] = picture

    def _row(self, case: Case, dwell: Dwell, scored: Scored, labels: np.ndarray) -> Row:
        figures = metrics.measure(
            scored.score,
            scored.rarity,
            scored.detected,
            labels,
            pfa=self._study.pfa,
            hop_s=dwell.hop_s,
            observation_s=case.observation_s,
            seed=self._study.seed,
        )
        if case.retrained:
            return Row(
                case,
                dwell.name,
                False,
                figures,
                metrics.paper_figures(scored.score, labels),
                scored.fit,
            )
        seen = self._bundles[case.method].manifest["training"].get("dwells", ())
        marked = any(same_dwell(dwell.scene.group, str(other)) for other in seen)
        return Row(case, dwell.name, marked, figures, None)

    def _note(self, text: str) -> None:
        self._results.notes.append(f"{self._label}: {text}")


def _worth_showing(case: Case) -> tuple[bool, bool]:
    """A dwell gets one picture, and a random split's is full of holes."""
    return case.protocol != "random", case.pol == "all"


def _in_use(dwells: list[Dwell], study: Study) -> list[Dwell]:
    named = [*(name for names in study.train for name in names), *study.test]
    for name in named:
        if not find([name], dwells):
            known = ", ".join(dwell.name for dwell in dwells)
            raise StreamdetError(f"no dwell {name!r} among those given: {known}")
    if (
        study.train
        and not study.test
        and any(len(find(n, dwells)) == len(dwells) for n in study.train)
    ):
        raise StreamdetError("--train leaves no other dwell to test on: name some with --test")
    return find(named, dwells) if study.protocols == ("named",) and study.test else dwells


def _pol_sets(dwells: list[Dwell], study: Study) -> list[tuple[str, tuple[str, ...]]]:
    """Each choice of polarizations, with its label in the tables."""
    known = (*POLARIZATIONS, UNKNOWN_POLARIZATION)
    live = tuple(pol for pol in known if any(pol in dwell.scr_db for dwell in dwells))
    chosen = study.pols or (*((pol,) for pol in live), *[ALL_POLS] * (len(live) > 1))
    return [("all", live) if pols == ALL_POLS else ("+".join(pols), pols) for pols in chosen]


def _check_memory(dwells: list[Dwell], wanted: Wanted, methods: int, study: Study) -> None:
    repeats = len(study.protocols) + len(study.train)
    scores = _SCORED_BYTES * methods * len(study.observations_s) * repeats
    needed = sum(wanted.bytes_for(d) + scores * d.shape[0] * d.shape[1] for d in dwells)
    free = psutil.virtual_memory().available
    if needed > free / 2:
        raise StreamdetError(
            f"the features and scores would take {needed / 1e9:.1f} GB, over half of the "
            f"{free / 1e9:.1f} GB free: give fewer dwells, observations or methods"
        )
