"""One alarm for each object. See docs/tracks.md.

Evidence is counted in seconds, not in hits: successive windows overlap, and one burst of clutter
can score as high as any target. What a burst cannot do is last.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout
from streamdet.states import TrackState
from streamdet.tracking.motion import Motion
from streamdet.tracking.plots import FLOOR_RARITY, FULL_RARITY, Plot, PlotFinder
from streamdet.tracking.track import Track

CONFIRM_S = 2.7  # a track needs this much evidence, and one observation more, to be confirmed
# Whatever is in the beam shows in a stare's first moments, but a long burst is no likelier then
# than at any other time. So what is seen first needs less.
OPENING_S, OPENING_CONFIRM_S = 1.5, 1.3
TENTATIVE_SHARE = 0.5  # of the evidence needed, to be reported at all
COAST_S = 10.0  # a confirmed track outlives its last echo by this, and one observation
REPORT_S = 1.0

SEED_RARITY = 2.0
EVEN_RARITY = 1.7  # a plot this rare is evidence neither for nor against
MISS_COST = 0.5  # seconds of evidence for each second without a plot
JUMP_RARITY = 0.7  # a plot counts for this much less if its Doppler breaks with the track's

RESOLUTION_M = 15.0  # finer cells than this do not place an echo any better
ACCELERATION_MPS2 = 1.0
SMOOTHING_S = 1.0


@dataclass(slots=True)
class _Candidate:
    motion: Motion
    born_s: float
    seen_s: float
    line_hz: float  # the Doppler of the latest plot
    doppler_hz: float
    strength_db: float
    needed_s: float
    evidence_s: float = 0.0
    id: int = 0  # until it is first reported
    confirmed: bool = False
    reported_s: float = -math.inf


class Tracker:
    """Turns decisions into track reports: at each change of state, and every second between.

    It reads `rarity`, not `detected`, so the operator's false-alarm rate does not change it.
    It needs nothing of a detector but its decisions. `zones` may be set at any time, and `ids`
    may be shared with an earlier tracker, to carry on its numbering.
    """

    def __init__(
        self,
        layout: Layout,
        observation_s: float,
        zones: Sequence[Zone] = (),
        ids: Iterator[int] | None = None,
    ) -> None:
        self.layout = layout
        self._ids = ids or count(1)
        self._finder = PlotFinder(layout)
        self._spacing_m = layout.working_spacing_m
        self._hop_s = layout.hop_pulses / layout.prf_hz
        self._observation_s = observation_s
        self._coast_s = COAST_S + observation_s
        self._resolution_m = max(RESOLUTION_M, self._spacing_m)
        self._spill_m = (self._finder.spill_cells + 0.5) * self._spacing_m
        # Plots within one observation share their samples, and so count as one measurement.
        self._plot_var = (0.4 * self._resolution_m) ** 2 * min(observation_s, 1) / self._hop_s
        self._candidates: list[_Candidate] = []
        self._end_pulse = 0
        self._opened_s: float | None = None  # when this stare's first decision came
        self._azimuth_deg = self._stare_deg = math.nan
        self.zones = zones

    @property
    def zones(self) -> Sequence[Zone]:
        return self._zones

    @zones.setter
    def zones(self, zones: Sequence[Zone]) -> None:
        self._zones = tuple(zones)
        self._excluded = excluded_cells(self._zones, self.layout, self._azimuth_deg)

    def update(self, decisions: Decisions, turned: bool = False) -> list[Track]:
        """The reports that these rows give rise to. `turned`: the antenna then left its bearing."""
        reports = []
        rarity = np.where(decisions.live, decisions.rarity, np.float32(0))
        for row, end_pulse in enumerate(decisions.end_pulse.tolist()):
            reports += self._point(float(decisions.azimuth_deg[row]))
            plots = self._finder.find(
                rarity[row], decisions.doppler_hz[row], decisions.strength_db[row]
            )
            # Dropping whole plots, not cells, also silences a buoy's spill outside its zone.
            plots = [plot for plot in plots if not self._excluded[round(plot.position)]]
            reports += self._advance(end_pulse)
            self._associate(plots)
            reports += self._review()
        return reports + self.end_all() if turned else reports

    def end_all(self) -> list[Track]:
        """End every track, as when the stream ends or the antenna turns away."""
        self._opened_s = None
        return self._end(self._candidates)

    @property
    def _now_s(self) -> float:
        return self._end_pulse / self.layout.prf_hz

    def _point(self, azimuth_deg: float) -> list[Track]:
        """Follow the antenna. Tracks do not survive a turn of more than a beamwidth."""
        if azimuth_deg == self._azimuth_deg or not math.isfinite(azimuth_deg):
            return []
        ended = []
        turn_deg = abs((azimuth_deg - self._stare_deg + 180) % 360 - 180)
        if not turn_deg <= (self.layout.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG):
            ended, self._stare_deg = self.end_all(), azimuth_deg
        self._azimuth_deg = azimuth_deg
        if self._zones:
            self._excluded = excluded_cells(self._zones, self.layout, azimuth_deg)
        return ended

    def _advance(self, end_pulse: int) -> list[Track]:
        """Move to a new hop. A short gap in the feed is no evidence either way."""
        dt_s = (end_pulse - self._end_pulse) / self.layout.prf_hz
        ended = [] if 0 < dt_s <= self._coast_s else self.end_all()
        self._end_pulse = end_pulse
        if self._opened_s is None:
            self._opened_s = self._now_s
        for candidate in self._candidates:
            candidate.motion.predict(dt_s)
        return ended

    def _associate(self, plots: list[Plot]) -> None:
        """Each object takes its best plot, the surest object first. Strong leftovers are new.

        What lies within an object's spill may be its echo whatever the Doppler, so only another
        confirmed track, passing by at a speed of its own, can take it.
        """
        ranges_m = [plot.position * self._spacing_m for plot in plots]
        taken: set[int] = set()
        shadowed: set[int] = set()
        self._candidates.sort(
            key=lambda candidate: (not candidate.confirmed, -candidate.evidence_s)
        )
        for candidate in self._candidates:
            first = bisect_left(ranges_m, candidate.motion.range_m - self._spill_m)
            near = range(first, bisect_right(ranges_m, candidate.motion.range_m + self._spill_m))
            barred = taken if candidate.confirmed else shadowed
            worth = {i: self._worth(candidate, plots[i]) for i in near if i not in barred}
            best = max(worth, key=worth.__getitem__, default=None)
            if best is not None and worth[best] > FLOOR_RARITY:
                taken.add(best)
                self._hit(candidate, plots[best], worth[best])
            else:
                candidate.evidence_s -= MISS_COST * self._hop_s
            taken.update(i for i in near if self._continues(candidate, plots[i]))
            shadowed.update(near)
        for i, plot in enumerate(plots):
            if plot.rarity >= SEED_RARITY and i not in shadowed:
                self._seed(plot)

    def _worth(self, candidate: _Candidate, plot: Plot) -> float:
        """The plot's rarity, less what it loses for fitting the object badly."""
        off_m = plot.position * self._spacing_m - candidate.motion.range_m
        misfit = off_m**2 / (self._resolution_m**2 + 2 * candidate.motion.range_var)
        jump = 0.0 if self._continues(candidate, plot) else JUMP_RARITY
        return min(plot.rarity, FULL_RARITY + 0.5) - 0.7 * misfit - jump

    def _continues(self, candidate: _Candidate, plot: Plot) -> bool:
        change_mps = ACCELERATION_MPS2 * (self._now_s - candidate.seen_s)
        gate_hz = self._finder.same_hz + 2 * change_mps / self.layout.working_wavelength_m
        return abs(self._folded(plot.doppler_hz - candidate.line_hz)) <= gate_hz

    def _folded(self, doppler_hz: float) -> float:
        return math.remainder(doppler_hz, self.layout.prf_hz)

    def _hit(self, candidate: _Candidate, plot: Plot, worth: float) -> None:
        credit = min((worth - EVEN_RARITY) / (FULL_RARITY - EVEN_RARITY), 1.0)
        candidate.evidence_s += credit * self._hop_s
        if worth < SEED_RARITY or not self._continues(candidate, plot):
            return
        candidate.motion.correct(plot.position * self._spacing_m, self._plot_var)
        share = 1 - math.exp((candidate.seen_s - self._now_s) / SMOOTHING_S)
        change_hz = self._folded(plot.doppler_hz - candidate.doppler_hz)
        candidate.doppler_hz = self._folded(candidate.doppler_hz + share * change_hz)
        candidate.strength_db += share * (plot.strength_db - candidate.strength_db)
        candidate.line_hz, candidate.seen_s = plot.doppler_hz, self._now_s

    def _seed(self, plot: Plot) -> None:
        motion = Motion(plot.position * self._spacing_m, (0.4 * self._resolution_m) ** 2)
        now_s, doppler_hz = self._now_s, plot.doppler_hz
        opening = self._opened_s is not None and now_s - self._opened_s < OPENING_S
        needed_s = (OPENING_CONFIRM_S if opening else CONFIRM_S) + self._observation_s
        candidate = _Candidate(
            motion, now_s, now_s, doppler_hz, doppler_hz, plot.strength_db, needed_s
        )
        self._hit(candidate, plot, plot.rarity)
        self._candidates.append(candidate)

    def _review(self) -> list[Track]:
        """Confirm, report and end."""
        reports, gone = [], []
        full_s = MISS_COST * self._coast_s
        for candidate in self._candidates:
            candidate.evidence_s = min(candidate.evidence_s, max(full_s, candidate.needed_s))
            if self._is_lost(candidate):
                gone.append(candidate)
                continue
            if not candidate.confirmed and candidate.evidence_s >= candidate.needed_s:
                candidate.confirmed, candidate.reported_s, candidate.evidence_s = (
                    True,
                    -math.inf,
                    full_s,
                )
            known = candidate.id or candidate.evidence_s >= TENTATIVE_SHARE * candidate.needed_s
            if known and self._now_s - candidate.reported_s >= REPORT_S:
                state = TrackState.CONFIRMED if candidate.confirmed else TrackState.TENTATIVE
                reports.append(self._report(candidate, state))
        return reports + self._end(gone)

    def _is_lost(self, candidate: _Candidate) -> bool:
        unseen_s = self._now_s - candidate.seen_s
        last_m = (self.layout.cells - 1) * self._spacing_m
        inside = -self._spill_m <= candidate.motion.range_m <= last_m + self._spill_m
        return candidate.evidence_s <= 0 or unseen_s > self._coast_s or not inside

    def _end(self, gone: list[_Candidate]) -> list[Track]:
        if not gone:
            return []
        identities = set(map(id, gone))
        self._candidates = [
            candidate for candidate in self._candidates if id(candidate) not in identities
        ]
        return [self._report(candidate, TrackState.ENDED) for candidate in gone if candidate.id]

    def _report(self, candidate: _Candidate, state: TrackState) -> Track:
        if not candidate.id:
            candidate.id = next(self._ids)
        candidate.reported_s = self._now_s
        return Track(
            id=candidate.id,
            state=state,
            end_pulse=self._end_pulse,
            index=min(max(candidate.motion.range_m / self._spacing_m, 0), self.layout.cells - 1),
            azimuth_deg=self._azimuth_deg if math.isfinite(self._azimuth_deg) else None,
            doppler_hz=candidate.doppler_hz,
            strength_db=candidate.strength_db,
            age_s=self._now_s - candidate.born_s,
            unseen_s=self._now_s - candidate.seen_s,
            was_confirmed=candidate.confirmed,
        )
