"""What the sections share: unseen seas, a run of the detector, and Pd at a realised rate."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamdet import Decisions, Detector, Layout
from streamdet.pulses import POLARIZATIONS
from streamdet.recordings import open_recording
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.recordings.truth import CLUTTER, TARGET, Truth

HH = Layout(1000.0, 14, ("HH",), spacing_m=15.0, carrier_hz=9.39e9)
QUAD = replace(HH, pols=POLARIZATIONS)
SEED = 900  # training draws its seas from seeds 0 and 1


@dataclass(frozen=True)
class Study:
    model: str
    composites: Path
    pool: Executor

    def each(self, function, *arguments):
        """function(*row) for each row of arguments, on all the processes."""
        return list(self.pool.map(function, *zip(*arguments, strict=True)))


@dataclass(frozen=True)
class Run:
    score: np.ndarray  # [n, cell]
    rarity: np.ndarray  # a detection at pfa is a rarity over -log10(pfa)
    label: np.ndarray
    end_s: np.ndarray  # [n]

    def rate(self, pfa=1e-2, rows=slice(None), cells=slice(None)):
        """The realised false-alarm rate over the set one, with the detector's own threshold."""
        clutter = self.rarity[rows, cells][self.label[rows, cells] == CLUTTER]
        return float(np.mean(clutter > -np.log10(pfa)) / pfa)

    def own_pd(self, pfa=1e-2, rows=slice(None)):
        return float(np.mean(self.rarity[rows][self.label[rows] == TARGET] > -np.log10(pfa)))

    def pd(self, threshold=None):
        """Pd at the threshold that gives exactly 1e-2 on this run's clutter, or at a given one."""
        threshold = self.threshold() if threshold is None else threshold
        return float(np.mean(self.score[self.label == TARGET] > threshold))

    def threshold(self, pfa=1e-2):
        return np.quantile(self.score[self.label == CLUTTER], 1 - pfa)

    @classmethod
    def join(cls, runs):
        return cls(
            *(
                np.concatenate(parts)
                for parts in zip(*(vars(run).values() for run in runs), strict=True)
            )
        )


def decide(model, layout, blocks, **options):
    detector = Detector(layout, model, tracking=False, **options)
    return Decisions.join([detector.push(block) for block in blocks])


def confirmed(reports):
    """The confirmed reports of each track."""
    tracks = {}
    for report in reports:
        if report.state == "confirmed":
            tracks.setdefault(report.id, []).append(report)
    return list(tracks.values())


def run(model, layout, blocks, truth, observation=0.512, pol=None):
    """The detector's output on arrays of samples."""
    decided = decide(model, layout, blocks, observation=observation, pol=pol)
    label = truth.labels(decided.end_pulse, layout.pulses(observation), layout.cells)
    return Run(decided.score, decided.rarity, label, decided.end_pulse / layout.prf_hz)


def run_recording(model, recording, truth=None, **options):
    blocks = (block.samples for block in recording.blocks())
    return run(model, recording.layout, blocks, truth or recording.truth, **options)


def sphere_composite(path):
    """A composite dwell with the measured sphere in its cell 7."""
    return replace(open_recording(path), truth=Truth.stationary(7))


def unseen_sea(index):
    return Sea.random(np.random.default_rng([SEED, index]))


def unseen_target(index, scr_db, layout=HH, seconds=30.0):
    """Two in three float, and the third moves slowly enough to stay in the swath."""
    rng = np.random.default_rng([SEED, index, 1])
    target = Target.random(rng, layout, scr_db, kind="floating")
    speed_mps = rng.uniform(-80, 80) / seconds if index % 3 == 2 else 0.0
    middle_m = rng.uniform(45, 150)
    return replace(target, speed_mps=speed_mps, offset_m=middle_m + speed_mps * seconds / 2)


def run_sea(model, index, targets, seconds, layout=HH, pol=None):
    recording = simulate(unseen_sea(index), targets, layout, seconds, SEED + index)
    return run_recording(model, recording, pol=pol)
