"""One alarm for each object: evidence, association, motion and lifetime, put together."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from streamdet.detection.choices import DEFAULT_FALSE_TRACKS, check_false_tracks
from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout
from streamdet.states import TrackState
from streamdet.tracking.association import MEASURED_RARITY, OWN_LINE_DB, Associator
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.confirmation import BASE, Confirmation
from streamdet.tracking.evidence import DRIFT, LINE_DB, Evidence, Look
from streamdet.tracking.plots import POSITION, SAME_LINE_HZ, SIDELOBE, Plot, PlotFinder, Plots
from streamdet.tracking.track import Track

BIRTH_EVIDENCE, DEATH_EVIDENCE = 0.8 * BASE, 0.4 * BASE  # of a candidate
FRESH_LOOKS = 8  # an unconfirmed candidate that has missed more gives way to a new one
TENTATIVE_SHARE = 0.6  # of the evidence needed, to be reported at all
LONGEST_GAP_S = 30.0  # between two looks whose evidence adds up
STILL_VARIANCE = 1.0  # of the speed of what was confirmed on a still path
REPORT_S = 1.0


class Tracker:
    """Turns decisions into track reports: at each change of state, and every second between.

    It needs nothing of a detector but its decisions, and reads their `rarity`, so `pfa` does not
    change it. `kind` is the model's. `ids`
    may be shared with an earlier tracker, to carry on its numbering.
    """

    def __init__(
        self,
        layout: Layout,
        observation_s: float,
        zones: Sequence[Zone] = (),
        false_tracks_per_hour: float = DEFAULT_FALSE_TRACKS,
        kind: str = "default",
        ids: Iterator[int] | None = None,
    ) -> None:
        self.layout, self._observation_s = layout, observation_s
        self._ids = ids or count(1)
        self._finder, self._evidence = PlotFinder(layout), Evidence(layout)
        self._associator = Associator(layout, observation_s, self._finder)
        self._confirmation = Confirmation(layout, observation_s)
        self._spacing_m, self._hop_s = layout.working_spacing_m, layout.hop_pulses / layout.prf_hz
        self._candidates: list[Candidate] = []
        self._now_s = 0.0
        self._looked_s = -math.inf
        self._azimuth_deg = self._stare_deg = math.nan
        self.configure(zones, false_tracks_per_hour, kind)

    def configure(self, zones: Sequence[Zone], false_tracks_per_hour: float, kind: str) -> None:
        self._confirmation.configure(check_false_tracks(false_tracks_per_hour), kind)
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
                np.array(decisions.strength_db[row], np.float32),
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
        dt_s, self._looked_s = now_s - self._looked_s, now_s
        if not 0 < dt_s <= LONGEST_GAP_S:
            self._evidence.clear()
            self._confirmation.restart()
            dt_s = self._hop_s
        hops = min(dt_s, self._observation_s) / self._hop_s
        self._move_to(now_s)
        self._confirmation.watch(hops * self._hop_s)
        plots = self._finder.find(look)
        explained = plots.owner == SIDELOBE
        if self._zones:
            explained |= self._drop_excluded(plots)
        taken = self._associator.assign(self._candidates, plots, now_s, dt_s, hops)
        self._add_evidence(look, plots, taken, explained, dt_s, hops)
        return self._seed(plots, taken) + self._review(taken, plots)

    def _drop_excluded(self, plots: Plots) -> np.ndarray:
        """Whole plots go, which also silences a buoy's spill outside its zone."""
        centres = np.rint(plots.rows[:, POSITION]).astype(int)
        gone = np.isin(plots.owner, np.flatnonzero(self._excluded[centres]))
        plots.owner[gone] = SIDELOBE
        return gone | self._excluded

    def _add_evidence(
        self,
        look: Look,
        plots: Plots,
        taken: dict[int, Candidate],
        explained: np.ndarray,
        dt_s: float,
        hops: float,
    ) -> None:
        """What a confirmed track explains is no evidence of another."""
        rarity, doppler_hz, strength_db = look
        for index in (index for index, owner in taken.items() if owner.confirmed):
            plot = plots.plot(index)
            cells = slice(int(plot.first), int(plot.last) + 1)
            explained[cells] |= plots.owner[cells] == index
        for track in (each for each in self._candidates if each.confirmed):
            spill = self._spill(track)
            same = abs(doppler_hz[spill] - track.line_hz) <= SAME_LINE_HZ
            explained[spill] |= same | (strength_db[spill] < LINE_DB)
            if track in taken.values():
                self._evidence.clear(self._shadow(track))
        np.minimum(rarity, DRIFT, out=rarity, where=explained)
        strength_db[explained] = 0
        self._evidence.add(look, dt_s, hops)

    def _spill(self, candidate: Candidate) -> slice:
        return candidate.cells(self._spacing_m, self._associator.spill_m)

    def _shadow(self, candidate: Candidate) -> slice:
        """The cells where no other object can be told from this one."""
        margin_m = self._associator.spill_m
        return candidate.cells(self._spacing_m, margin_m / 2 if candidate.solid else margin_m)

    def _seed(self, plots: Plots, taken: dict[int, Candidate]) -> list[Track]:
        reports: list[Track] = []
        cells = np.flatnonzero((self._evidence.best >= self._confirmation.scale * BIRTH_EVIDENCE) & (plots.owner >= 0))
        fresh = sorted(set(plots.owner[cells].tolist()) - taken.keys())
        for plot in sorted(map(plots.plot, fresh), key=lambda plot: -plot.strength_db):
            if plot.rarity < MEASURED_RARITY:
                continue
            cell = round(plot.position)
            near = [each for each in self._candidates if _within(cell, self._spill(each))]
            stale = [each for each in near if not each.confirmed and each.missed_looks > FRESH_LOOKS]
            if not any(self._hides(each, plot, each in taken.values()) for each in near if each not in stale):
                heir = self._associator.begin(plot, self._now_s)
                for each in stale:  # its evidence is still in the cells
                    heir.inherit(each)
                    self._candidates.remove(each)
                    reports += [self._report(each, ended=True)] if each.id and each.id != heir.id else []
                self._candidates.append(heir)
        return reports

    def _hides(self, candidate: Candidate, plot: Plot, seen: bool) -> bool:
        """Whether a plot within a candidate's spill may be only that."""
        if plot.strength_db < OWN_LINE_DB:
            return True
        return (seen or not candidate.confirmed) and _within(round(plot.position), self._shadow(candidate))

    def _review(self, taken: dict[int, Candidate], plots: Plots) -> list[Track]:
        """Confirm, report and end."""
        reports, gone, needed = [], [], self._confirmation.needed()
        last_m, spill_m = (self.layout.cells - 1) * self._spacing_m, self._associator.spill_m
        for each in sorted(self._candidates, key=lambda candidate: -candidate.strength_db):
            alive = each.confirmed or self._weigh(each, needed, taken, plots)
            inside = -spill_m <= each.motion.range_m <= last_m + spill_m
            if not (alive and inside and self._now_s < self._end_s(each)):
                gone.append(each)
            elif each.id or each.peak_evidence >= TENTATIVE_SHARE * needed:
                if self._now_s - each.reported_s >= REPORT_S:
                    reports.append(self._report(each))
        for each in gone:
            if not each.confirmed:
                self._confirmation.note(each.peak_evidence)
        return reports + self._end(gone)

    def _weigh(self, candidate: Candidate, needed: float, taken: dict[int, Candidate], plots: Plots) -> bool:
        """Confirm a candidate if the paths that fit it have enough. False if it is to end."""
        cell = min(max(round(candidate.motion.range_m / self._spacing_m), 0), self.layout.cells - 1)
        owner = taken.get(int(plots.owner[cell]), candidate)
        if owner is not candidate and candidate not in taken.values() and _within(cell, self._shadow(owner)):
            candidate.peak_evidence = 0
            return False  # it is a part of that one
        cells = candidate.cells(self._spacing_m, max(self._spacing_m, self._associator.spill_m / 2))
        evidence, still, best = self._evidence.of(cells, candidate.motion.likely_speeds_mps())
        if candidate.missed_looks == 0:
            candidate.peak_evidence = max(candidate.peak_evidence, evidence)
        if candidate.peak_evidence >= needed and candidate.missed_looks == 0 and candidate.hits:
            for track in self._candidates:
                if track.confirmed and self._associator.resumes(candidate, track):
                    track.resume(candidate)
                    return False
            candidate.confirmed, candidate.reported_s = True, -math.inf
            candidate.lifetime.fill(self._now_s)
            self._evidence.clear(self._spill(candidate))
            if still and not candidate.motion.moves and not candidate.solid:
                candidate.motion.correct_speed(0.0, STILL_VARIANCE)
        return best >= self._confirmation.scale * DEATH_EVIDENCE

    def _end(self, gone: list[Candidate]) -> list[Track]:
        if gone:
            self._candidates = [each for each in self._candidates if each not in gone]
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


def _within(cell: int, cells: slice) -> bool:
    return cells.start <= cell < cells.stop
