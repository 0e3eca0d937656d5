"""One alarm for each object: plots, association, initiation and lifetime, put together."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from streamdet.detection.choices import DEFAULT_FALSE_TRACKS, check_false_tracks
from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import Layout
from streamdet.states import TrackState
from streamdet.tracking.association import MOST_SEARCH_M, Associator
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.evidence import Look
from streamdet.tracking.initiation import Initiator, Taken
from streamdet.tracking.plots import POSITION, SIDELOBE, PlotFinder, Plots
from streamdet.tracking.scan import Scan
from streamdet.tracking.track import Track
from streamdet.tracking.view import View

TENTATIVE_SHARE = 0.6  # of the evidence needed, to be reported at all
SEARCH_MPS = 12.0  # how far a scan looks for what it saw a visit ago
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
        self._ids = ids or iter(range(1, sys.maxsize))  # unlike `count`, it can be copied
        self._build(layout)
        self._spacing_m, self._hop_s = layout.working_spacing_m, layout.hop_pulses / layout.prf_hz
        self._candidates: list[Candidate] = []
        self._now_s = 0.0
        self._looked_s = -math.inf
        self._azimuth_deg = math.nan
        self.configure(zones, false_tracks_per_hour)

    def _build(self, layout: Layout) -> None:
        self.layout = layout
        self._finder = PlotFinder(layout)
        self._associator = Associator(layout, self._observation_s, self._finder)
        self._scan = Scan(layout)
        self._view = View(layout, self._scan)
        self._initiator = Initiator(layout, self._observation_s, self._associator, self._scan)

    def retune(self, layout: Layout) -> list[Track]:
        """End every track, and go on with another carrier."""
        ended, per_hour = self.end_all(), self._initiator.confirmation.per_hour
        self._build(layout)
        self.configure(self._zones, per_hour)
        return ended

    def configure(self, zones: Sequence[Zone], false_tracks_per_hour: float) -> None:
        self._initiator.confirmation.per_hour = check_false_tracks(false_tracks_per_hour)
        self._zones = tuple(zones)
        self._exclude()

    def update(self, decisions: Decisions) -> list[Track]:
        """The reports that these rows give rise to."""
        reports = []
        for row, end_pulse in enumerate(decisions.end_pulse.tolist()):
            reports += self.wait_until(end_pulse - 1)
            self._point(float(decisions.azimuth_deg[row]), end_pulse / self.layout.prf_hz)
            live = decisions.live[row]
            look = (
                np.where(live, decisions.rarity[row], np.float32(0)),
                np.ascontiguousarray(decisions.doppler_hz[row], np.float32),
                np.where(live, decisions.strength_db[row], np.float32(0)),
            )
            reports += self._take(look, end_pulse / self.layout.prf_hz)
        return reports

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
        """End every track, as when the stream ends."""
        self._scan.forget()
        return self._end(self._candidates)

    def _end_s(self, candidate: Candidate) -> float:
        left_s = candidate.looked_s + self._scan.patience_s
        if not candidate.confirmed:
            return left_s
        return min(candidate.lifetime.end_s, left_s if candidate.crossing else math.inf)

    def _due_s(self, candidate: Candidate) -> float:
        """A report is left to the next decision, until that is a hop late."""
        report_s = candidate.reported_s + REPORT_S + self._hop_s if candidate.id else math.inf
        return min(self._end_s(candidate), report_s)

    def _move_to(self, now_s: float) -> None:
        for candidate in self._candidates:
            candidate.motion.predict(max(now_s - self._now_s, 0))
            if candidate.crossing is not None:
                candidate.crossing.predict(max(now_s - self._now_s, 0))
        self._now_s = now_s

    def _point(self, azimuth_deg: float, now_s: float) -> None:
        scan, before = self._scan, (self._azimuth_deg, self._scan.active)
        scan.look(azimuth_deg, now_s)
        self._azimuth_deg, away_s = azimuth_deg, min(scan.revisit_s, 30) * scan.active
        self._associator.most_search_m = max(MOST_SEARCH_M, SEARCH_MPS * away_s)
        if self._zones and before != (azimuth_deg, scan.active):
            self._exclude()

    def _exclude(self) -> None:
        """A scan sees what lies in a zone from beside it, so near its edges the track decides."""
        edge_deg = self.layout.working_beamwidth_deg * self._scan.active
        self._excluded: np.ndarray = self._cells_in_zones(self._azimuth_deg, edge_deg).min(axis=0)

    def _cells_in_zones(self, azimuth_deg: float, reach_deg: float) -> np.ndarray:
        """bool [bearing, cell], for some bearings within reach."""
        sides = azimuth_deg + np.linspace(-reach_deg, reach_deg, 7 if reach_deg else 1)
        return np.array([excluded_cells(self._zones, self.layout, a) for a in sides])

    def _in_zone(self, candidate: Candidate) -> bool:
        if not self._zones or candidate.crossing is None:
            return False
        doubt_deg = 1.5 * self.layout.working_beamwidth_deg * (not candidate.crossing.passes)
        excluded = self._cells_in_zones(candidate.crossing.azimuth_deg, doubt_deg)
        return bool(excluded[:, round(self._index(candidate))].any())

    def _take(self, look: Look, now_s: float) -> list[Track]:
        initiator, scan = self._initiator, self._scan
        dt_s, self._looked_s = now_s - self._looked_s, now_s
        if not scan.active and not 0 < scan.gap_s <= scan.patience_s:
            initiator.restart()
            scan.gap_s = scan.fresh_s = dt_s = self._hop_s
        fresh_s = scan.fresh_s = min(scan.fresh_s, self._observation_s)  # that no earlier look held
        hops = fresh_s / self._hop_s
        self._move_to(now_s)
        seen = self._view.seen(self._candidates, self._azimuth_deg, now_s, dt_s)
        plots, known = self._finder.find(look), len(seen)
        explained = self._drop_excluded(plots) if self._zones else plots.owner == SIDELOBE
        taken = self._associator.assign(seen, plots, now_s, dt_s, hops, scan.pace)
        tracks = [each for each in seen if each.confirmed]
        unexplained = initiator.unexplained(look, plots, taken, tracks, explained)
        initiator.evidence.add(unexplained, min(scan.gap_s, dt_s), hops * scan.weight, scan.glimpse)
        initiator.confirmation.watch(fresh_s, scan.opening_s)
        replaced = initiator.seed(plots, taken, seen, now_s)
        self._candidates += seen[known:]
        self._view.note(seen, self._azimuth_deg, now_s)
        seen = [each for each in seen if each not in replaced]
        return self._end(replaced) + self._review(seen, plots, taken)

    def _drop_excluded(self, plots: Plots) -> np.ndarray:
        """The cells that are no evidence. Whole plots go, and with a buoy its spill."""
        centres = np.rint(plots.rows[:, POSITION]).astype(int)
        plots.owner[np.isin(plots.owner, np.flatnonzero(self._excluded[centres]))] = SIDELOBE
        return (plots.owner == SIDELOBE) | self._excluded

    def _review(self, seen: list[Candidate], plots: Plots, taken: Taken) -> list[Track]:
        """Confirm, report and end."""
        reports, gone, confirmation = [], [], self._initiator.confirmation
        last_m, spill_m = (self.layout.cells - 1) * self._spacing_m, self._associator.spill_m
        needed, tracks = confirmation.needed(), [c for c in self._candidates if c.confirmed]
        for each in sorted(seen, key=lambda candidate: -candidate.strength_db):
            alive = each.confirmed or self._initiator.weigh(each, needed, plots, taken, tracks)
            inside = -spill_m <= each.motion.range_m <= last_m + spill_m
            known = each.id or each.peak_evidence >= TENTATIVE_SHARE * needed
            if not (alive and inside and self._now_s < self._end_s(each)):
                gone.append(each)
                if not each.confirmed:
                    confirmation.note(each.peak_evidence)
            elif known and self._now_s - each.reported_s >= REPORT_S:
                if not self._in_zone(each):
                    reports.append(self._report(each))
                elif each.id:  # it is followed in silence
                    reports.append(self._report(each, ended=True))
                    each.id = 0
        return reports + self._end(gone)

    def _end(self, gone: list[Candidate]) -> list[Track]:
        if ending := set(gone):
            self._candidates = [each for each in self._candidates if each not in ending]
        return [self._report(each, ended=True) for each in gone if each.id]

    def _index(self, candidate: Candidate) -> float:
        return min(max(candidate.motion.range_m / self._spacing_m, 0), self.layout.cells - 1)

    def _report(self, candidate: Candidate, ended: bool = False) -> Track:
        candidate.id, candidate.reported_s = candidate.id or next(self._ids), self._now_s
        state = TrackState.CONFIRMED if candidate.confirmed else TrackState.TENTATIVE
        motion, crossing = candidate.motion, candidate.crossing
        azimuth_deg = crossing.azimuth_deg if crossing else self._azimuth_deg
        across = crossing.speed_mps(self._view.range_m(candidate)) if crossing else (0.0, math.inf)
        return Track(
            id=candidate.id,
            state=TrackState.ENDED if ended else state,
            end_pulse=self.layout.pulses(self._now_s),
            index=self._index(candidate),
            azimuth_deg=azimuth_deg if math.isfinite(azimuth_deg) else None,
            doppler_hz=candidate.doppler_hz,
            strength_db=candidate.strength_db,
            age_s=self._now_s - candidate.born_s,
            unseen_s=self._now_s - candidate.seen_s,
            was_confirmed=candidate.confirmed,
            length_m=None if self.layout.spacing_m is None else candidate.length_m,
            closing_mps=-motion.speed_mps,
            closing_error_mps=math.sqrt(motion.speed_var),
            crossing_mps=across[0],
            crossing_error_mps=across[1],
        )
