"""What is learned while the antenna looks one way."""

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.detection.threshold import Threshold
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout, any_pol, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import calibrated_scores
from streamdet.scorers.protocol import make_scorer

WARM_UP_HOPS = 28  # after the first observation, for the references to settle
ECHO_DB = 25.0  # a calm sea's line can pass for an echo, but never stands so high


class Bearing:
    """The stages whose state belongs to one bearing, and whether they have warmed up."""

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float, threads: int) -> None:
        scores = calibrated_scores(bundle.manifest["calibration"], observation_s)
        self.scorer = make_scorer(bundle, layout, observation_s)
        self.front = FrontEnd(layout, self.scorer.history_pulses, threads)
        self.threshold = Threshold(
            scores, self.front.references, whole_hops(observation_s), self.scorer.habits
        )
        self._settled_hops = whole_hops(observation_s) + WARM_UP_HOPS
        self._silent_score = np.float32(2 * scores[0] - scores[-1])  # far under any threshold

    @property
    def settled(self) -> bool:
        return self.front.hops >= self._settled_hops

    @property
    def warm(self) -> bool:
        """Whether the references have settled, and no gap lies within a score's span."""
        return self.settled and self.front.unbroken_hops >= self.scorer.span_hops

    def usable(self) -> np.ndarray:
        """bool [cell, pol]: the channels that can be scored."""
        return self.front.usable(self.scorer.span_hops)

    def decide(
        self, score: np.ndarray, usable: np.ndarray, pfa: float, azimuth_deg: float
    ) -> Decisions:
        """The latest hop's row. A cell that could not be scored is not live."""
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
