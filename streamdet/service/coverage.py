"""Whether decisions keep coming, and for which cells. Times are the radar's, unless they say."""

import math
from collections import deque

import numpy as np

from streamdet.compass import STEP, turn_deg
from streamdet.pulses import HOP_S, Block
from streamdet.service.engine import Outcome
from streamdet.states import State

GRACE_S = 4.5  # beyond the observation: a warm-up, and nearly as long again
MOST_OWED_S = 2.5  # beyond that: decisions for less than half the time never pay it back
LONGEST_GAP_S, FLAPPING_S = 2.0, 12.0
DEAD_HOPS = 48  # the memory of each cell's share of live decisions
FROZEN_S = 3.0
STEP_S = 0.5  # that the first decision at a bearing stands for: its window, and the way there
MOVING_S = 30.0  # the memory of `moving_share`


class Coverage:
    """Time without decisions is owed, and time with them pays it back."""

    def __init__(self) -> None:
        self.cause = ""  # of the latest interruption
        self.restarting = False  # whether that was a fresh start
        self._now_s = self._owed_s = self._frozen_s = 0.0
        self._breaks_s = deque([-math.inf] * 2, maxlen=2)
        self.moving_share = 0.0  # of recent time, in which the antenna was too fast
        self._deciding, self._azimuth_deg = False, math.nan
        self._end_pulse: int | None = None
        self._last_pulses = b""
        self._live_share = np.ones(0, np.float32)

    def restart(self, cells: int, changed: str | None) -> None:
        """A new detector begins, because this field of the header has changed."""
        self._live_share, self._end_pulse = np.ones(cells, np.float32), None
        if changed and self._now_s:
            self.cause = f"the feed's {changed} keeps changing, and each change is a fresh start"
            self.restarting = True

    def take(self, block: Block, outcome: Outcome, observation_s: float) -> None:
        decisions, state = outcome.decisions, outcome.state
        gap = 0 if self._end_pulse is None else block.first_pulse - self._end_pulse
        prf_hz, self._end_pulse = block.layout.prf_hz, block.end_pulse
        passed_s = len(block.samples) / prf_hz + min(gap / prf_hz, LONGEST_GAP_S)
        self._now_s += passed_s
        decided_s = 0.0
        for live, azimuth_deg in zip(decisions.live, decisions.azimuth_deg.tolist(), strict=True):
            if np.count_nonzero(live):
                turn = abs(turn_deg(azimuth_deg, self._azimuth_deg))
                stepped = turn > STEP * block.layout.working_beamwidth_deg
                decided_s += STEP_S if stepped else block.layout.hop_pulses / prf_hz
                self._azimuth_deg = azimuth_deg
                self._live_share += (live - self._live_share) * np.float32(1 / DEAD_HOPS)
        owed_s = self._owed_s + passed_s - 2 * decided_s
        self._owed_s = min(max(owed_s, 0), observation_s + GRACE_S + MOST_OWED_S)
        moving = state == State.ANTENNA_MOVING
        self.moving_share += (moving - self.moving_share) * min(passed_s / MOVING_S, 1)
        if state != State.DETECTING:
            if self._deciding:
                self._breaks_s.append(self._now_s)
            self._blame(outcome, gap, prf_hz)
        self._deciding = state == State.DETECTING
        self._watch_for_repeats(block)

    def _blame(self, outcome: Outcome, gap: int, prf_hz: float) -> None:
        if outcome.state == State.ANTENNA_MOVING:
            self.cause = f"the feed's azimuth_deg keeps changing, and {outcome.served_scans}"
        elif outcome.state == State.NO_LIVE_CHANNEL:
            self.cause = "the samples keep going flat, or not a number"
        elif gap > 2 * HOP_S * prf_hz:
            self.cause = f"gaps in first_pulse, the last of {gap} pulses, are too long to bridge"
        else:
            return
        self.restarting = False

    def _watch_for_repeats(self, block: Block) -> None:
        ends = block.samples[:: max(len(block.samples) - 1, 1)]
        pulses = ends.tobytes()
        same = ends.size > 8 and pulses == self._last_pulses and not np.isnan(ends).any()
        self._frozen_s = self._frozen_s + len(block.samples) / block.layout.prf_hz if same else 0.0
        self._last_pulses = pulses

    @property
    def frozen(self) -> bool:
        """Whether every block has lately been the one before it, under new numbers."""
        return self._frozen_s > FROZEN_S

    def interrupted(self, observation_s: float) -> bool:
        flapping = self._now_s - self._breaks_s[0] < FLAPPING_S
        return self._owed_s > observation_s + GRACE_S and (flapping or not self._deciding)

    def dead(self) -> np.ndarray:
        """bool [cell]: those that miss most of the decisions which others get."""
        return self._live_share < 0.5
