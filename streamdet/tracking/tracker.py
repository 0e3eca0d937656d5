"""One alarm for each object: plots, association, initiation and lifetime, put together."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from streamdet.detection.choices import DEFAULT_FALSE_TRACKS, check_false_tracks
from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout
from streamdet.states import TrackState
from streamdet.tracking.association import Associator
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.evidence import Look
from streamdet.tracking.initiation import Initiator, Taken
from streamdet.tracking.plots import POSITION, SIDELOBE, PlotFinder, Plots
from streamdet.tracking.track import Track

TENTATIVE_SHARE = 0.6  # of the evidence needed, to be reported at all
LONGEST_GAP_S = 30.0  # between two looks whose evidence adds up
REPORT_S = 1.0


class Tracker:
    """Turns decisions into track reports: at each change of state, and every second between.

    It needs nothing of a detector but its decisions, and reads their `rarity`, so `pfa` does not
    change it. `ids` may be shared with an earlier tracker, to carry on its numbering.
    """

    def __init__(
        self,
        layout: Layout,
        observation_s: float,
        zones: Sequence[Zone] = (),
        false_tracks_per_hour: float = DEFAULT_FALSE_TRACKS,
        ids: Iterator[int] | None = None,
    ) -> None:
        self._observation_s = observation_s
        self._ids = ids or count(1)
        self._build(layout)
        self._spacing_m, self._hop_s = layout.working_spacing_m, layout.hop_pulses / layout.prf_hz
        self._candidates: list[Candidate] = []
        self._now_s = 0.0
        self._looked_s = -math.inf
        self._azimuth_deg = self._stare_deg = math.nan
        self.configure(zones, false_tracks_per_hour)

    def _build(self, layout: Layout) -> None:
        self.layout = layout
        self._finder = PlotFinder(layout)
        self._associator = Associator(layout, self._observation_s, self._finder)
        self._initiator = Initiator(layout, self._observation_s, self._associator)

    def retune(self, layout: Layout) -> list[Track]:
        """End every track, and go on with another carrier."""
        ended, per_hour = self.end_all(), self._initiator.confirmation.per_hour
        self._build(layout)
        self.configure(self._zones, per_hour)
        return ended

    def configure(self, zones: Sequence[Zone], false_tracks_per_hour: float) -> None:
        self._initiator.confirmation.per_hour = check_false_tracks(false_tracks_per_hour)
        self._zones = tuple(zones)
        self._excluded = excluded_cells(self._zones, self.layout, self._azimuth_deg)

    def update(self, decisions: Decisions, turned: bool = False) -> list[Track]:
        """The reports that these rows give rise to. `turned`: the antenna then left its bearing."""
        reports = []
        for row, end_pulse in enumerate(decisions.end_pulse.tolist()):
            reports += self.wait_until(end_pulse - 1)
            reports += self._point(float(decisions.azimuth_deg[row]))
            live = decisions.live[row]
            look = (
                np.where(live, decisions.rarity[row], np.float32(0)),
                np.ascontiguousarray(decisions.doppler_hz[row], np.float32),
                np.where(live, decisions.strength_db[row], np.float32(0)),
            )
            reports += self._take(look, end_pulse / self.layout.prf_hz)
        return reports + self.end_all() if turned else reports

    def wait_until(self, end_pulse: int) -> list[Track]:
        """The reports and ends that fall due by this pulse, where no decision has come."""
        reports, until_s = [], end_pulse / self.layout.prf_hz
        while self._candidates:
            due = min(self._candidates, key=self._due_s)
            if (due_s := self._due_s(due)) > until_s:
                break
            self._move_to(due_s)
            ended = self._end_s(due) <= due_s
            reports += self._end([due]) if ended else [self._report(due)]
        return reports

    def end_all(self) -> list[Track]:
        """End every track, as when the stream ends or the antenna turns away."""
        self._looked_s = -math.inf
        return self._end(self._candidates)

    def _end_s(self, candidate: Candidate) -> float:
        return candidate.lifetime.end_s if candidate.confirmed else self._looked_s + LONGEST_GAP_S

    def _due_s(self, candidate: Candidate) -> float:
        """A report is left to the next decision, until that is a hop late."""
        report_s = candidate.reported_s + REPORT_S + self._hop_s if candidate.id else math.inf
        return min(self._end_s(candidate), report_s)

    def _move_to(self, now_s: float) -> None:
        for candidate in self._candidates:
            candidate.motion.predict(max(now_s - self._now_s, 0))
        self._now_s = now_s

    def _point(self, azimuth_deg: float) -> list[Track]:
        """Follow the antenna. Tracks do not survive a turn of more than a beamwidth."""
        if azimuth_deg == self._azimuth_deg:
            return []
        ended = []
        turn_deg = abs((azimuth_deg - self._stare_deg + 180) % 360 - 180)
        if turn_deg > (self.layout.beamwidth_deg or ASSUMED_BEAMWIDTH_DEG):
            ended = self.end_all()
        if ended or self._looked_s == -math.inf or math.isnan(self._stare_deg):
            self._stare_deg = azimuth_deg
        self._azimuth_deg = azimuth_deg
        if self._zones:
            self._excluded = excluded_cells(self._zones, self.layout, azimuth_deg)
        return ended

    def _take(self, look: Look, now_s: float) -> list[Track]:
        initiator, dt_s, self._looked_s = self._initiator, now_s - self._looked_s, now_s
        if not 0 < dt_s <= LONGEST_GAP_S:
            initiator.restart()
            dt_s = self._hop_s
        fresh_s = min(dt_s, self._observation_s)  # of pulses that no earlier look held
        hops = fresh_s / self._hop_s
        self._move_to(now_s)
        plots = self._finder.find(look)
        explained = self._drop_excluded(plots) if self._zones else plots.owner == SIDELOBE
        taken = self._associator.assign(self._candidates, plots, now_s, dt_s, hops)
        tracks = [each for each in self._candidates if each.confirmed]
        initiator.evidence.add(
            initiator.unexplained(look, plots, taken, tracks, explained), dt_s, hops
        )
        initiator.confirmation.watch(fresh_s)
        replaced = self._end(initiator.seed(plots, taken, self._candidates, now_s))
        return replaced + self._review(plots, taken, tracks)

    def _drop_excluded(self, plots: Plots) -> np.ndarray:
        """The cells that are no evidence. Whole plots go, and with a buoy its spill."""
        centres = np.rint(plots.rows[:, POSITION]).astype(int)
        plots.owner[np.isin(plots.owner, np.flatnonzero(self._excluded[centres]))] = SIDELOBE
        return (plots.owner == SIDELOBE) | self._excluded

    def _review(self, plots: Plots, taken: Taken, tracks: list[Candidate]) -> list[Track]:
        """Confirm, report and end."""
        reports, gone, confirmation = [], [], self._initiator.confirmation
        last_m, spill_m = (self.layout.cells - 1) * self._spacing_m, self._associator.spill_m
        needed = confirmation.needed()
        for each in sorted(self._candidates, key=lambda candidate: -candidate.strength_db):
            alive = each.confirmed or self._initiator.weigh(each, needed, plots, taken, tracks)
            inside = -spill_m <= each.motion.range_m <= last_m + spill_m
            known = each.id or each.peak_evidence >= TENTATIVE_SHARE * needed
            if not (alive and inside and self._now_s < self._end_s(each)):
                gone.append(each)
                if not each.confirmed:
                    confirmation.note(each.peak_evidence)
            elif known and self._now_s - each.reported_s >= REPORT_S:
                reports.append(self._report(each))
        return reports + self._end(gone)

    def _end(self, gone: list[Candidate]) -> list[Track]:
        if ending := set(gone):
            self._candidates = [each for each in self._candidates if each not in ending]
        return [self._report(each, ended=True) for each in gone if each.id]

    def _report(self, candidate: Candidate, ended: bool = False) -> Track:
        candidate.id, candidate.reported_s = candidate.id or next(self._ids), self._now_s
        state = TrackState.CONFIRMED if candidate.confirmed else TrackState.TENTATIVE
        motion = candidate.motion
        return Track(
            id=candidate.id,
            state=TrackState.ENDED if ended else state,
            end_pulse=self.layout.pulses(self._now_s),
            index=min(max(motion.range_m / self._spacing_m, 0), self.layout.cells - 1),
            azimuth_deg=self._azimuth_deg if math.isfinite(self._azimuth_deg) else None,
            doppler_hz=candidate.doppler_hz,
            strength_db=candidate.strength_db,
            age_s=self._now_s - candidate.born_s,
            unseen_s=self._now_s - candidate.seen_s,
            was_confirmed=candidate.confirmed,
            length_m=None if self.layout.spacing_m is None else candidate.length_m,
            closing_mps=-motion.speed_mps,
            closing_error_mps=math.sqrt(motion.speed_var),
        )
