"""How evidence becomes a candidate, and a candidate a confirmed track."""

import math

import numpy as np

from streamdet.jit import kernel
from streamdet.pulses import Layout
from streamdet.tracking.association import LOUD_DB, MEASURED_RARITY, OWN_LINE_DB, Associator
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.confirmation import BASE, Confirmation
from streamdet.tracking.evidence import AFLOAT_MPS, DRIFT, LINE_DB, Evidence, Look
from streamdet.tracking.plots import ALIKE_DB, FIRST, SAME_LINE_HZ, Plot, Plots
from streamdet.tracking.scan import Scan

BIRTH_EVIDENCE, DEATH_EVIDENCE = 0.85 * BASE, 0.5 * BASE  # of a candidate
STILL_VARIANCE = 1.0  # of the speed of what lies on a still path
# A loud echo takes reference cells from those around it, whose rarities then run high.
DISTURBED_M, NEAR_TRUST, LINELESS_TRUST = 120.0, 0.8, 0.4

SAME_BEAMS, UNSURE_BEAMS = 1.3, 2.6  # from a track, for a candidate to be its object, or perhaps so

Taken = dict[int, Candidate]  # who has each plot


class Initiator:
    """The evidence stays in the cells, so a candidate that loses its way loses none of it."""

    def __init__(
        self, layout: Layout, observation_s: float, associator: Associator, scan: Scan
    ) -> None:
        self._scan, self.confirmation = scan, Confirmation(layout, observation_s)
        self._associator, self._spacing_m = associator, layout.working_spacing_m
        self._afloat_hz = 2 * AFLOAT_MPS / layout.working_wavelength_m

    @property
    def evidence(self) -> Evidence:
        """At the bearing that is being looked at."""
        return self._scan.evidence

    def restart(self) -> None:
        self._scan.evidence.restart()
        self.confirmation.restart()

    def unexplained(
        self, look: Look, plots: Plots, taken: Taken, tracks: list[Candidate], explained: np.ndarray
    ) -> Look:
        """The look, with no evidence in the `explained` cells or in those that a track explains."""
        rarity, doppler_hz, strength_db = look[0].copy(), look[1], look[2].copy()
        for index in (index for index, owner in taken.items() if owner.confirmed):
            first, last = plots.rows[index, FIRST:].tolist()
            cells = slice(int(first), int(last) + 1)
            explained[cells] |= plots.owner[cells] == index
        disturbed = np.zeros_like(explained)
        for track in tracks:
            if track.strength_db >= LOUD_DB and track.has_plot:
                disturbed[track.cells(self._spacing_m, DISTURBED_M)] = True
            spill = self._spill(track)
            weak_db = track.strength_db - ALIKE_DB if track.strength_db >= LOUD_DB else 0.0
            lines = track.line_hz, self._afloat_hz, weak_db
            explain_spill(look, (spill.start, spill.stop), lines, explained)
            if track.has_plot:
                self.evidence.clear(self._shadow(track))
        discount(explained, disturbed, rarity, strength_db)
        return rarity, doppler_hz, strength_db

    def seed(
        self, plots: Plots, taken: Taken, candidates: list[Candidate], now_s: float
    ) -> list[Candidate]:
        """Add a candidate for each free plot with evidence. Returns those that they replace."""
        ripe = self.evidence.best >= self.confirmation.scale * BIRTH_EVIDENCE
        free = map(plots.plot, sorted(plots.among(ripe) - taken.keys()))
        replaced: list[Candidate] = []
        for plot in sorted(free, key=lambda plot: -plot.strength_db):
            if plot.rarity < MEASURED_RARITY and plot.strength_db < OWN_LINE_DB:
                continue
            near = [
                c
                for c in candidates
                if c.reaches(plot.position * self._spacing_m, self._associator.spill_m)
            ]
            stale = [c for c in near if not c.confirmed and c.stale]
            if not any(self._hides(c, plot) for c in near if c not in stale):
                candidates.append(self._associator.begin(plot, now_s))
                for earlier in stale:
                    candidates[-1].inherit(earlier)
                replaced += stale
        return replaced

    def weigh(
        self,
        candidate: Candidate,
        needed: float,
        plots: Plots,
        taken: Taken,
        tracks: list[Candidate],
    ) -> bool:
        """Confirm a candidate if the paths that fit it have enough. False if it is to end."""
        motion = candidate.motion
        cell = min(max(round(motion.range_m / self._spacing_m), 0), len(plots.owner) - 1)
        owner = None if candidate.has_plot else taken.get(int(plots.owner[cell]))
        if owner is not None and owner.reaches(motion.range_m, self._shadow_m(owner)):
            candidate.peak_evidence = 0  # it was a part of that one, and no event of the sea's
            return False
        cells = candidate.cells(self._spacing_m, max(self._spacing_m, self._associator.spill_m / 2))
        if not candidate.solid and (place := self.evidence.still_cell(cells)) is not None:
            # Waves beside a weak object drag its plots about, but not its path.
            motion.hold(place * self._spacing_m, (self._spacing_m / 2) ** 2, STILL_VARIANCE)
        if candidate.missed_looks == 0:
            evidence = self.evidence.of(cells, motion.likely_speeds_mps())
            candidate.peak_evidence = max(candidate.peak_evidence, evidence)
            if candidate.peak_evidence >= needed and candidate.hits:
                return self._confirm(candidate, tracks)
        return candidate.aside or bool(
            self.evidence.best[cells].max(initial=0) >= self.confirmation.scale * DEATH_EVIDENCE
        )

    def _confirm(self, candidate: Candidate, tracks: list[Candidate]) -> bool:
        """False if it is an earlier track's object, which then carries on in its place."""
        same = [track for track in tracks if self._associator.resumes(candidate, track)]
        if crossing := candidate.crossing:
            apart = {t: crossing.beamwidths_off(t.crossing.azimuth_deg) for t in same if t.crossing}
            if not crossing.passes and min(apart.values(), default=math.inf) < UNSURE_BEAMS:
                return True  # until its bearing is known
            same = [track for track in same if apart.get(track, 0) < SAME_BEAMS]
        self.evidence.clear(self._spill(candidate))
        if same:
            same[0].resume(candidate)
            return False
        candidate.confirmed, candidate.reported_s = True, -math.inf
        candidate.lifetime.fill(candidate.seen_s)
        return True

    def _hides(self, candidate: Candidate, plot: Plot) -> bool:
        """Whether a plot within a candidate's spill may be only that."""
        if plot.strength_db < OWN_LINE_DB:
            return True
        present = candidate.has_plot or not candidate.confirmed
        return present and candidate.reaches(
            plot.position * self._spacing_m, self._shadow_m(candidate)
        )

    def _spill(self, candidate: Candidate) -> slice:
        return candidate.cells(self._spacing_m, self._associator.spill_m)

    def _shadow(self, candidate: Candidate) -> slice:
        return candidate.cells(self._spacing_m, self._shadow_m(candidate))

    def _shadow_m(self, candidate: Candidate) -> float:
        """How far beyond its body no other object can be told from it."""
        return self._associator.spill_m / (2 if candidate.solid else 1)


@kernel
def explain_spill(
    look: Look, cells: tuple[int, int], lines: tuple[float, float, float], explained: np.ndarray
) -> None:
    """Mark the cells of a track's spill that show its line, none, or one that is fast and weak.

    Such a line is a wave's, in a cell that owes its rarity to the spill.
    """
    (_, doppler_hz, strength_db), (line_hz, afloat_hz, weak_db) = look, lines
    for cell in range(cells[0], min(cells[1], len(explained))):
        wave = abs(doppler_hz[cell]) > afloat_hz and strength_db[cell] < weak_db
        same = abs(doppler_hz[cell] - line_hz) <= SAME_LINE_HZ
        explained[cell] |= same or wave or strength_db[cell] < LINE_DB


@kernel
def discount(
    explained: np.ndarray, disturbed: np.ndarray, rarity: np.ndarray, strength_db: np.ndarray
) -> None:
    """An explained cell has no line and at most DRIFT. A disturbed one is trusted less."""
    for cell in range(len(rarity)):
        if explained[cell]:
            rarity[cell], strength_db[cell] = min(rarity[cell], DRIFT), 0
        elif disturbed[cell]:
            rarity[cell] *= LINELESS_TRUST if strength_db[cell] < LINE_DB else NEAR_TRUST
