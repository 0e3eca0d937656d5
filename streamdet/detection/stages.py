"""The stages from pulses to decisions, and what they keep for each bearing."""

import sys
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from streamdet.compass import MOST_BEARINGS, Compass
from streamdet.detection.antenna import Antenna
from streamdet.detection.decisions import Decisions
from streamdet.detection.threshold import Threshold, realised_pfa
from streamdet.frontend.channels import any_pol
from streamdet.frontend.front import FrontEnd, FrontMemory
from streamdet.frontend.hops import Hop
from streamdet.pulses import HOP_S, Layout, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import calibrated_scores, rescaled
from streamdet.scorers.protocol import make_scorer

WARM_UP_HOPS = 28  # after the first observation, for the references to settle
ECHO_DB = 25.0  # a calm sea's line can pass for an echo, but never stands so high
LENDERS = 16
MEMORY_BYTES, CELL_BYTES = 2 << 30, 1200  # for all the bearings; and a cell's, beside its spectra


@dataclass
class Bearing:
    threshold: Threshold
    front: FrontMemory | None = None
    scorer: dict[str, Any] = field(default_factory=dict)


class Stages:
    """The receiver's state and the ring are shared. The sea's is swapped as the antenna turns."""

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float, threads: int) -> None:
        self._calibration = cache(partial(calibrated_scores, bundle.manifest["calibration"]))
        self._scores = scores = self._calibration(observation_s)
        self.scorer = scorer = make_scorer(bundle, layout, observation_s)
        self.front = front = FrontEnd(layout, scorer.history_pulses, threads)
        hops = whole_hops(observation_s)
        self._bearings = Compass(
            layout.working_beamwidth_deg,
            lambda: Bearing(Threshold(scores, front.references, hops, scorer.habits)),
            min(
                MEMORY_BYTES // (front.spectrum.reference.nbytes + CELL_BYTES * layout.cells) + 1,
                MOST_BEARINGS,
            ),
        )
        scorer.recall(self._bearings.current.kept.scorer)
        self.scanning = False  # from the antenna's first turn on
        self._settled_hops = hops + WARM_UP_HOPS
        self._silent_score = np.float32(2 * scores[0] - scores[-1])  # far under any threshold

    @property
    def threshold(self) -> Threshold:
        return self._bearings.current.kept.threshold

    def realised_pfa(self, pfa: float) -> float | None:
        return realised_pfa([slot.kept.threshold for slot in self._bearings.slots], pfa)

    def advance(self, hop: Hop, antenna: Antenna) -> None:
        """Turn to the hop's bearing, and take it into the front end."""
        front, bearings, left = self.front, self._bearings, self._bearings.current
        now_s = hop.end_pulse / front.layout.prf_hz
        if bearings.point(antenna.azimuth_deg, now_s):
            left.kept.front, here, self.scanning = front.remember(), bearings.current, True
            front.recall(here.kept.front, now_s - here.seen_s)
            self.scorer.recall(here.kept.scorer)
            left.kept.threshold.rest()
            lenders = bearings.nearest(LENDERS)
            here.kept.threshold.borrow([(s.kept.threshold, bearings.apart_deg(s)) for s in lenders])
        bearings.current.seen_s = now_s
        front.advance(hop)
        moved = self.scanning or antenna.held_hops < self.scorer.span_hops
        front.dwell_hops = min(antenna.held_hops, front.unbroken_hops) if moved else sys.maxsize

    @property
    def settled(self) -> bool:
        return self.front.hops >= self._settled_hops

    @property
    def span_hops(self) -> int:
        """Of the latest score."""
        return min(self.scorer.span_hops, self.front.dwell_hops)

    @property
    def warm(self) -> bool:
        """Whether the receiver has settled, and a window with no gap or turn in it is full."""
        return self.settled and self.front.unbroken_hops >= self.span_hops >= self.scorer.least_hops

    def usable(self) -> np.ndarray:
        """bool [cell, pol]: the channels that can be scored."""
        return self.front.usable(self.span_hops)

    def decide(
        self, score: np.ndarray, usable: np.ndarray, pfa: float, azimuth_deg: float
    ) -> Decisions:
        """The latest hop's row. A cell that could not be scored is not live."""
        if self.span_hops < self.scorer.span_hops:
            score = rescaled(score, self._calibration(self.span_hops * HOP_S), self._scores)
        live = np.isfinite(score) & any_pol(usable)
        score = np.where(live, score, self._silent_score)
        doppler_hz, strength_db = self.front.spectrum.strongest_line(usable)
        echo = self.front.references.occupied & (strength_db >= ECHO_DB)
        threshold, rarity = self.threshold.apply(
            score, live, echo, self.front.spectrum.peak_level, pfa
        )
        return Decisions(
            end_pulse=np.array([self.front.end_pulse]),
            azimuth_deg=np.array([azimuth_deg]),
            score=score[None],
            threshold=threshold[None],
            detected=(live & (score > threshold))[None],
            rarity=rarity[None],
            doppler_hz=doppler_hz[None],
            strength_db=strength_db[None],
            live=live[None],
        )
