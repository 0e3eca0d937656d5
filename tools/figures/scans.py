"""What a scan costs: the wait for a track, and the false alarms on each bearing."""

from dataclasses import replace
from itertools import product

import numpy as np

from streamdet import Decisions, Detector
from streamdet.recordings.simulator import Scan, simulate
from streamdet.recordings.simulator.scan import beam_gain
from tools.figures.study import HH, SEED, confirmed, unseen_sea
from tools.figures.tracks import unit_power

LAYOUT = replace(HH, cells=60, first_range_m=1000.0, beamwidth_deg=3.0)
SCANS = (("steps", 0.256), ("steps", 0.512), ("steps", 1.024), ("round", 0.512))
BEAMS, LEVELS_DB = (1, 5, 10, 20), (10, 0)
APPEARS_S, WAITED_VISITS, LEAST_WAIT_S = 30, 20, 40
INDICES = range(5, 60, 10)


def _waits(model, composites, index, scan, level_db):
    """The measured sphere appears in six cells of a simulated sea, each at a bearing of its own."""
    rng, visit_s = np.random.default_rng([SEED, index, 3]), scan.beams * scan.dwell_s
    seconds = APPEARS_S + max(WAITED_VISITS * visit_s, LEAST_WAIT_S)
    sphere = unit_power(composites / "target40.cdf")[:, 0, 6]
    starts = rng.integers(len(sphere), size=len(INDICES))
    beams = rng.integers(scan.beams, size=len(INDICES))
    detector, level = Detector(LAYOUT, model), None
    for block in simulate(
        unseen_sea(index).unclipped(), [], LAYOUT, seconds, SEED + index, scan=scan
    ).blocks(8192):
        level = level or 10 ** (level_db / 20) * float(block.samples.std(axis=0).mean())
        pulse = np.arange(block.first_pulse, block.end_pulse)[:, None]
        gain = beam_gain(block.azimuth_deg[:, None] - beams * LAYOUT.beamwidth_deg, LAYOUT)
        echo = level * gain * (pulse >= 1000 * APPEARS_S) * sphere[(pulse + starts) % len(sphere)]
        block.samples[:, 0, INDICES] += echo
        detector.push(block)
    firsts = [track[0] for track in confirmed(detector.take_tracks())]
    waits = (
        [t.end_pulse / 1000 - APPEARS_S for t in firsts if abs(t.index - at) < 2] for at in INDICES
    )
    return [min((wait for wait in each if wait > 0), default=np.inf) for each in waits]


def time_to_confirm(study, seas=3):
    yield ["Scan", "Dwell, s", "Sphere", *(f"{n} beam{'s' * (n > 1)}" for n in BEAMS)]
    for (pattern, dwell_s), level_db in product(SCANS, LEVELS_DB):
        scans = [Scan(pattern, 0.0, beams, dwell_s, upwind_db=0) for beams in BEAMS]
        cases = product([study.model], [study.composites], range(seas), scans, [level_db])
        waits = np.reshape(study.each(_waits, *cases), (seas, len(BEAMS), -1))
        medians = np.median(waits, axis=(0, 2))
        yield [
            pattern,
            dwell_s,
            f"{level_db} dB",
            *(f"{s:.0f}" if s < np.inf else "-" for s in medians),
        ]


def _empty(model, index, pattern, dwell_s):
    layout = replace(LAYOUT, cells=100, prf_hz=500.0, beamwidth_deg=20.0)
    scene = simulate(
        unseen_sea(index), [], layout, 240, SEED + index, scan=Scan(pattern, 0.0, 10, dwell_s)
    )
    detector = Detector(layout, model)
    decisions = Decisions.join([detector.push(block) for block in scene.blocks()])
    beam = np.rint(decisions.azimuth_deg / 20) % 18
    rates = [np.mean(decisions.rarity[beam == n] > 2) / 1e-2 for n in range(10)]
    return [*rates, np.mean(decisions.rarity > 3) / 1e-3, len(confirmed(detector.take_tracks()))]


def false_alarms(study, seas=16):
    """Ten beams, from upwind round to downwind."""
    yield [
        "Scan",
        "Dwell, s",
        "Upwind, 1e-2",
        "Downwind",
        "Least bearing",
        "Most",
        "All, 1e-3",
        "False tracks",
    ]
    for pattern, dwell_s in SCANS:
        found = np.array(
            study.each(_empty, *product([study.model], range(seas), [pattern], [dwell_s]))
        )
        *rates, rare, _ = found.mean(axis=0)
        figures = (rates[0], rates[-1], min(rates), max(rates), rare)
        yield [pattern, dwell_s, *(f"{x:.2f}" for x in figures), int(found[:, -1].sum())]
