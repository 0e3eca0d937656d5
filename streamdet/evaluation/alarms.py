"""What an operator would get of a method's scores: how soon an alarm, and how many false ones."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.evaluation.dwells import Dwell
from streamdet.evaluation.trials import Scored
from streamdet.tracking.tracker import Tracker
from streamdet.training.scenes import CLUTTER, TARGET

MOST_RARITY = 6.0  # of a score that is higher than all the clutter which set its threshold


@dataclass(frozen=True)
class Alarms:
    """At the tracker's default setting, over the test's windows as one stare."""

    tested_s: float
    has_target: bool
    confirm_s: float | None  # None if it never was
    false_tracks: int


def track(
    scored: Scored, tested: np.ndarray, truth: np.ndarray, dwell: Dwell, observation_s: float
) -> Alarms:
    """`tested` and `truth` are [hop, cell]."""
    layout, rows = dwell.scene.layout, np.flatnonzero(tested.any(axis=1))
    live, (doppler_hz, strength_db) = tested[rows], np.moveaxis(scored.lines[rows], 2, 0)
    rarity = np.nan_to_num(scored.rarity[rows], posinf=MOST_RARITY)
    ends, bearings = (rows + 1) * layout.hop_pulses, np.full(len(rows), np.nan)
    decisions = Decisions(
        end_pulse=ends,
        azimuth_deg=bearings,
        score=rarity,
        threshold=rarity,
        detected=scored.detected[rows],
        rarity=rarity,
        doppler_hz=doppler_hz,
        strength_db=strength_db,
        live=live,
    )
    places = defaultdict(list)
    for report in Tracker(layout, observation_s).update(decisions):
        if report.was_confirmed:
            places[report.id].append((min(dwell.row(report.end_pulse), rows[-1]), report.cell - 1))
    found = [[row for row, cell in own if truth[row, cell] != CLUTTER] for own in places.values()]
    there = rows[((truth[rows] == TARGET) & live).any(axis=1)]
    first = min((own[0] for own in found if own), default=None)
    return Alarms(
        tested_s=round(len(rows) * dwell.hop_s, 3),
        has_target=bool(len(there)),
        confirm_s=None
        if first is None or not len(there)
        else round(max(first - there[0], 0) * dwell.hop_s, 3),
        false_tracks=sum(not own for own in found),
    )
