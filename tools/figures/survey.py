"""One long pass over many empty seas, from which both false alarms and false tracks are read."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from streamdet.recordings.simulator import simulate
from streamdet.tracking.tracker import Tracker
from tools.figures.study import HH, SEED, confirmed, decide, unseen_sea

SEAS, CELLS, SECONDS = 100, 112, 325
RATES = (1e-2, 1e-3, 1e-4)
SPANS_S = ((0, 12.3), (0, 180), (180, np.inf), (0, np.inf))
FALSE_TRACKS = (0.1, 12.0, 60.0)


@dataclass(frozen=True)
class Summary:
    cells: int
    hours: float
    rates: np.ndarray  # [span, rate]: the realised rate over the set one
    false_s: dict  # when false tracks were confirmed, at each setting


def summarise(layout, decisions, settings=FALSE_TRACKS):
    end_s = decisions.end_pulse / layout.prf_hz
    rates = np.full((len(SPANS_S), len(RATES)), np.nan)
    for (row, (start_s, stop_s)), (column, pfa) in product(enumerate(SPANS_S), enumerate(RATES)):
        if (rows := (start_s < end_s) & (end_s <= stop_s)).any():
            rates[row, column] = np.mean(decisions.rarity[rows] > -np.log10(pfa)) / pfa
    false_s = {}
    for setting in settings:
        tracks = confirmed(Tracker(layout, 0.512, (), setting).update(decisions))
        false_s[setting] = [track[0].end_pulse / layout.prf_hz for track in tracks]
    return Summary(layout.cells, len(end_s) * 0.064 / 3600, rates, false_s)


def empty_sea(model, index, layout, seconds, settings):
    blocks = simulate(unseen_sea(index), [], layout, seconds, SEED + index).blocks()
    return summarise(layout, decide(model, layout, blocks), settings)


@cache
def survey(study, cells=CELLS, seas=SEAS, seconds=SECONDS):
    """Two seas in three are at 500 Hz, which costs half as much."""
    layouts = [replace(HH, cells=cells, prf_hz=500.0 if n % 3 else 1000.0) for n in range(seas)]
    cases = ((study.model, n, layout, seconds, FALSE_TRACKS) for n, layout in enumerate(layouts))
    return study.each(empty_sea, *cases)
