"""Which windows train a method, which set its threshold, and which test it."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.evaluation.dwells import Dwell
from streamdet.evaluation.study import Study
from streamdet.training.train import HELD_OUT_SHARE

TEST_SHARE = 1 / 3  # the deep-forest paper's
MAX_CALIBRATION_WINDOWS = 40_000

Windows = dict[str, np.ndarray]  # bool [hop, cell], by dwell name


@dataclass(frozen=True)
class Fold:
    protocol: str
    split: str  # as tables show it
    train: Windows
    calibration: Windows
    test: Windows


def folds(protocol: str, dwells: Sequence[Dwell], study: Study) -> Iterator[Fold]:
    """A protocol's folds. It has none for a dwell that leaves it no target to train on."""
    if not dwells:
        return
    if protocol == "bundle":
        yield Fold(protocol, protocol, {}, {}, {d.name: _hops(d, 0, d.hops) for d in dwells})
    elif protocol == "random":
        yield from (_at_random(dwell, study.seed) for dwell in dwells if dwell.has_target)
    else:
        for split, trained, tested in _pairings(protocol, dwells, study):
            if tested and any(dwell.has_target for dwell in trained):
                yield _in_time(protocol, split, trained, tested, study)


def find(names: Sequence[str], dwells: Sequence[Dwell]) -> list[Dwell]:
    return [dwell for dwell in dwells if any(dwell.answers_to(name) for name in names)]


def _pairings(
    protocol: str, dwells: Sequence[Dwell], study: Study
) -> Iterator[tuple[str, list[Dwell], list[Dwell]]]:
    """The split's name, the dwells to train on and the dwells to test, fold by fold."""
    if protocol == "named":
        for names in study.train:
            trained = find(names, dwells)
            others = [dwell for dwell in dwells if not find(names, [dwell])]
            split = "trained on " + "+".join(dwell.name for dwell in trained)
            yield split, trained, find(study.test, dwells) if study.test else others
        return
    for dwell in dwells:
        others = [other for other in dwells if other is not dwell]
        yield protocol, [dwell] if protocol == "chronological" else others, [dwell]


def _in_time(
    protocol: str, split: str, trained: list[Dwell], tested: list[Dwell], study: Study
) -> Fold:
    """A dwell on both sides runs: training, calibration, a gap, and its last third for the test."""
    fold = Fold(protocol, split, {}, {}, {d.name: _hops(d, 0, d.hops) for d in tested})
    for dwell in trained:
        stop = dwell.hops
        if dwell.name in fold.test:
            start = round(dwell.hops * (1 - TEST_SHARE))
            fold.test[dwell.name] = _hops(dwell, start, dwell.hops)
            stop = start - math.ceil(study.working_gap_s / dwell.hop_s)
        most = MAX_CALIBRATION_WINDOWS / len(trained) / dwell.shape[1]
        start = stop - math.ceil(min(HELD_OUT_SHARE * stop, most))
        last = start - math.ceil(study.span_s / dwell.hop_s)
        if last * dwell.hop_s < study.span_s + 3:
            raise StreamdetError(
                f"{dwell.name} lasts {dwell.scene.seconds:.0f} s, too short to train on under the "
                f"{protocol} protocol: use a longer dwell, a shorter observation or a smaller gap"
            )
        fold.train[dwell.name] = _hops(dwell, 0, last)
        fold.calibration[dwell.name] = _hops(dwell, start, stop)
    return fold


def _at_random(dwell: Dwell, seed: int) -> Fold:
    draw = np.random.default_rng((seed, zlib.crc32(dwell.name.encode()))).random(dwell.shape)
    test = draw < TEST_SHARE
    calibration = draw > 1 - HELD_OUT_SHARE * (1 - TEST_SHARE)
    parts = ~test & ~calibration, calibration, test
    return Fold("random", "random (leaks)", *({dwell.name: part} for part in parts))


def _hops(dwell: Dwell, start: int, stop: int) -> np.ndarray:
    mask = np.zeros(dwell.shape, bool)
    mask[start:stop] = True
    return mask
