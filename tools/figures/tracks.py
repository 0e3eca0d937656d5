"""How soon a target is confirmed, and how often the sea is."""

from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet import Decisions
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, Vessel, simulate
from streamdet.tracking.confirmation import OPENING_CELL_HOURS
from streamdet.tracking.tracker import Tracker
from tools.figures.study import HH, SEED, confirmed, decide, unseen_sea
from tools.figures.survey import FALSE_TRACKS, survey

OTHER_RADARS = ((14, 100, 325), (1000, 16, 100))  # cells, seas and seconds
FIRST_DECISION_S = 2.3
LEVELS_DB = (24, 12, 6, 0, -6, -12, -15, -18)
STARTS_S = (0, 22, 44, 66, 88, 110)  # into the sphere's record
APPEARS_S, WAITED_S, SETTLING_S = 20, 30, 1200
CFAR_FALSE_TRACKS = 0.2  # in an hour of one cell: a third of the tracker's in a stare's opening


def false_tracks(study):
    """The survey at each setting, and the default one on a narrow radar and a wide one."""
    yield ["Cells", "Seas", "Cell-hours", "Setting, an hour", "Due", "Confirmed", "In the openings"]
    for setting in FALSE_TRACKS:
        yield _false_row(survey(study), setting)
    for shape in OTHER_RADARS:
        yield _false_row(survey(study, *shape), FALSE_TRACKS[0])


def _false_row(seas, setting):
    """Tracks in the openings are counted apart, for as long as 95 % of their allowance lasts."""
    cells, times_s = seas[0].cells, np.concatenate([sea.false_s[setting] for sea in seas])
    hours, opening_s = sum(sea.hours for sea in seas), 1.6 * 3600 * OPENING_CELL_HOURS / cells
    later = int(np.sum(times_s > FIRST_DECISION_S + opening_s))
    due = setting * (hours - len(seas) * opening_s / 3600)
    return [
        cells,
        len(seas),
        round(hours * cells),
        f"{setting:g}",
        f"{due:.3g}",
        later,
        len(times_s) - later,
    ]


@cache
def unit_power(path):
    samples = open_recording(path).read()[:, :1]
    return (samples - samples.mean(axis=0)) / samples.std(axis=0)


def sphere_scene(composites, clutter, level_db, start_s):
    """The measured sphere appears in cell 7 of a clutter composite."""
    pulses, first = 1000 * (APPEARS_S + WAITED_S), 1000 * APPEARS_S
    scene = unit_power(composites / f"{clutter}.cdf")[:pulses].copy()
    sphere = np.roll(unit_power(composites / "target40.cdf")[:, 0, 6], -1000 * start_s)
    scene[first:, 0, 6] += 10 ** (level_db / 20) * sphere[first:pulses]
    return scene


def wait_s(tracks, offset_pulses=0):
    waits = [
        (t[0].end_pulse - offset_pulses) / 1000 - APPEARS_S
        for t in tracks
        if abs(t[0].index - 6) < 1.5
    ]
    return min((wait for wait in waits if wait >= 0), default=np.inf)


@cache
def _settled_tracker(model, path):
    """A tracker that has watched that sea for SETTLING_S, and the pulse that it has reached."""
    empty = decide(model, HH, [unit_power(path)])
    tracker, offset = Tracker(HH, 0.512), 0
    while offset < 1000 * SETTLING_S:
        tracker.update(replace(empty, end_pulse=empty.end_pulse + offset))
        offset += int(empty.end_pulse[-1])
    return tracker, offset


def _settled_wait_s(decisions, tracker, offset):
    later = replace(decisions, end_pulse=decisions.end_pulse + offset)
    return wait_s(confirmed(deepcopy(tracker).update(later)), offset)


def _three_of_five(decisions: Decisions):
    """[look, cell]: the rarity that three of the last five separate windows reached."""
    windows = sliding_window_view(decisions.rarity[::8], 5, axis=0)
    return decisions.end_pulse[::8][4:], np.median(windows, axis=2)


def _cfar_peaks(index):
    """The most in each 20 s and 7 cells of an empty sea, and its cell-hours."""
    blocks = simulate(unseen_sea(index), [], HH, 203, SEED + index).blocks()
    rarity = _three_of_five(decide("cfar", HH, blocks))[1][:380]
    return rarity.reshape(10, 38, 2, 7).max(axis=(1, 3)).ravel(), rarity.size * 0.512 / 3600


def _waits(model, composites, clutter, level_db, start_s):
    decisions = decide(model, HH, [sphere_scene(composites, clutter, level_db, start_s)])
    return (
        wait_s(confirmed(Tracker(HH, 0.512).update(decisions))),
        _settled_wait_s(decisions, *_settled_tracker(model, composites / f"{clutter}.cdf")),
    )


def _cfar_waits(rarities, *scene):
    end_pulse, rarity = _three_of_five(decide("cfar", HH, [sphere_scene(*scene)]))
    wait_s = end_pulse / 1000 - APPEARS_S
    return [min(wait_s[(rarity[:, 6] > r) & (wait_s > 0)], default=np.inf) for r in rarities]


def _rows(study, function, first, clutter, names):
    cases = product([first], [study.composites], [clutter], LEVELS_DB, STARTS_S)
    waits = np.reshape(study.each(function, *cases), (len(LEVELS_DB), len(STARTS_S), -1))
    for name, medians in zip(names, np.median(waits, axis=1).T, strict=True):
        yield [f"`{clutter}`", name, *(f"{s:.1f}" if s < np.inf else "-" for s in medians)]


def time_to_confirm(study):
    peaks, hours = zip(*study.each(_cfar_peaks, *product(range(24))), strict=True)
    same_rate = np.sort(np.concatenate(peaks))[-round(CFAR_FALSE_TRACKS * sum(hours))]
    yield ["Clutter", "Median wait, s", *(f"{level} dB" for level in LEVELS_DB)]
    for clutter in ("clutter17", "clutter40"):
        names = "20 s into a stare", "20 minutes into it"
        yield from _rows(study, _waits, study.model, clutter, names)
        empty = decide("cfar", HH, [unit_power(study.composites / f"{clutter}.cdf")])
        rarities = same_rate, _three_of_five(empty)[1].max()
        names = "`cfar`, same rate", "`cfar`, hindsight"
        yield from _rows(study, _cfar_waits, rarities, clutter, names)


def _kayak_found(model, sidelobes, gap_m, seed):
    layout = replace(HH, cells=44)
    kayak = Target(offset_m=330 - gap_m, scr_db=0, spill_m=15)
    echoes = [kayak, Vessel(330, 200, 40, sidelobes=sidelobes)]
    blocks = simulate(Sea().unclipped(), echoes, layout, 22, SEED + seed).blocks()
    tracks = confirmed(Tracker(layout, 0.512).update(decide(model, layout, blocks)))
    return any(abs(15 * track[0].index - kayak.offset_m) < 12 for track in tracks)


def beside_a_ship(study, gaps_m=(15, 30, 45, 75, 150), seeds=20):
    """A 0 dB kayak off the bow of an anchored ship of 200 m and 40 dB."""
    yield [f"Confirmed within 20 s, of {seeds}", *(f"{gap_m} m" for gap_m in gaps_m)]
    for sidelobes, name in (("hamming", "Hamming window"), ("none", "No window")):
        found = study.each(_kayak_found, *product([study.model], [sidelobes], gaps_m, range(seeds)))
        yield [name, *np.reshape(found, (-1, seeds)).sum(axis=1).tolist()]
