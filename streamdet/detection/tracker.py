"""One alarm for each object. See docs/tracks.md.

Evidence is counted in seconds, not in hits: successive windows overlap, and one burst of clutter
can score as high as any target. What a burst cannot do is last.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.detection.decisions import Decisions
from streamdet.detection.motion import Motion
from streamdet.detection.plots import FLOOR_RARITY, FULL_RARITY, Plot, PlotFinder
from streamdet.detection.track import Track, TrackState
from streamdet.detection.zones import Zone, excluded_cells
from streamdet.pulses import ASSUMED_BEAMWIDTH_DEG, Layout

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
class _Object:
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
    `zones` may be set at any time, and `next_id` to carry on an earlier tracker's numbering.
    """

    def __init__(self, layout: Layout, observation_s: float, zones: Sequence[Zone] = ()) -> None:
        self.layout = layout
        self.next_id = 1
        self._finder = PlotFinder(layout)
        self._spacing_m = layout.working_spacing_m
        self._hop_s = layout.hop_pulses / layout.prf_hz
        self._observation_s = observation_s
        self._coast_s = COAST_S + observation_s
        self._resolution_m = max(RESOLUTION_M, self._spacing_m)
        self._spill_m = (self._finder.spill_cells + 0.5) * self._spacing_m
        # Plots within one observation share their samples, and so count as one measurement.
        self._plot_var = (0.4 * self._resolution_m) ** 2 * min(observation_s, 1) / self._hop_s
        self._objects: list[_Object] = []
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

    def update(self, decisions: Decisions) -> list[Track]:
        """The reports that these rows give rise to, in order of time."""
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
        return reports

    def end_all(self) -> list[Track]:
        """End every track, as when the stream ends or the antenna turns away."""
        self._opened_s = None
        return self._end(self._objects)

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
        for thing in self._objects:
            thing.motion.predict(dt_s)
        return ended

    def _associate(self, plots: list[Plot]) -> None:
        """Each object takes its best plot, the surest object first. Strong leftovers are new.

        What lies within an object's spill may be its echo whatever the Doppler, so only another
        confirmed track, passing by at a speed of its own, can take it.
        """
        ranges_m = [plot.position * self._spacing_m for plot in plots]
        taken: set[int] = set()
        shadowed: set[int] = set()
        self._objects.sort(key=lambda thing: (not thing.confirmed, -thing.evidence_s))
        for thing in self._objects:
            first = bisect_left(ranges_m, thing.motion.range_m - self._spill_m)
            near = range(first, bisect_right(ranges_m, thing.motion.range_m + self._spill_m))
            barred = taken if thing.confirmed else shadowed
            worth = {i: self._worth(thing, plots[i]) for i in near if i not in barred}
            best = max(worth, key=worth.__getitem__, default=None)
            if best is not None and worth[best] > FLOOR_RARITY:
                taken.add(best)
                self._hit(thing, plots[best], worth[best])
            else:
                thing.evidence_s -= MISS_COST * self._hop_s
            taken.update(i for i in near if self._continues(thing, plots[i]))
            shadowed.update(near)
        for i, plot in enumerate(plots):
            if plot.rarity >= SEED_RARITY and i not in shadowed:
                self._seed(plot)

    def _worth(self, thing: _Object, plot: Plot) -> float:
        """The plot's rarity, less what it loses for fitting the object badly."""
        off_m = plot.position * self._spacing_m - thing.motion.range_m
        misfit = off_m**2 / (self._resolution_m**2 + 2 * thing.motion.range_var)
        jump = 0.0 if self._continues(thing, plot) else JUMP_RARITY
        return min(plot.rarity, FULL_RARITY + 0.5) - 0.7 * misfit - jump

    def _continues(self, thing: _Object, plot: Plot) -> bool:
        change_mps = ACCELERATION_MPS2 * (self._now_s - thing.seen_s)
        gate_hz = self._finder.same_hz + 2 * change_mps / self.layout.working_wavelength_m
        return abs(self._folded(plot.doppler_hz - thing.line_hz)) <= gate_hz

    def _folded(self, doppler_hz: float) -> float:
        return math.remainder(doppler_hz, self.layout.prf_hz)

    def _hit(self, thing: _Object, plot: Plot, worth: float) -> None:
        credit = min((worth - EVEN_RARITY) / (FULL_RARITY - EVEN_RARITY), 1.0)
        thing.evidence_s += credit * self._hop_s
        if worth < SEED_RARITY or not self._continues(thing, plot):
            return
        thing.motion.correct(plot.position * self._spacing_m, self._plot_var)
        share = 1 - math.exp((thing.seen_s - self._now_s) / SMOOTHING_S)
        change_hz = self._folded(plot.doppler_hz - thing.doppler_hz)
        thing.doppler_hz = self._folded(thing.doppler_hz + share * change_hz)
        thing.strength_db += share * (plot.strength_db - thing.strength_db)
        thing.line_hz, thing.seen_s = plot.doppler_hz, self._now_s

    def _seed(self, plot: Plot) -> None:
        motion = Motion(plot.position * self._spacing_m, (0.4 * self._resolution_m) ** 2)
        now_s, doppler_hz = self._now_s, plot.doppler_hz
        opening = self._opened_s is not None and now_s - self._opened_s < OPENING_S
        needed_s = (OPENING_CONFIRM_S if opening else CONFIRM_S) + self._observation_s
        thing = _Object(motion, now_s, now_s, doppler_hz, doppler_hz, plot.strength_db, needed_s)
        self._hit(thing, plot, plot.rarity)
        self._objects.append(thing)

    def _review(self) -> list[Track]:
        """Confirm, report and end."""
        reports, gone = [], []
        full_s = MISS_COST * self._coast_s
        for thing in self._objects:
            thing.evidence_s = min(thing.evidence_s, max(full_s, thing.needed_s))
            if self._is_lost(thing):
                gone.append(thing)
                continue
            if not thing.confirmed and thing.evidence_s >= thing.needed_s:
                thing.confirmed, thing.reported_s, thing.evidence_s = True, -math.inf, full_s
            known = thing.id or thing.evidence_s >= TENTATIVE_SHARE * thing.needed_s
            if known and self._now_s - thing.reported_s >= REPORT_S:
                reports.append(self._report(thing, "confirmed" if thing.confirmed else "tentative"))
        return reports + self._end(gone)

    def _is_lost(self, thing: _Object) -> bool:
        unseen_s = self._now_s - thing.seen_s
        last_m = (self.layout.cells - 1) * self._spacing_m
        inside = -self._spill_m <= thing.motion.range_m <= last_m + self._spill_m
        return thing.evidence_s <= 0 or unseen_s > self._coast_s or not inside

    def _end(self, gone: list[_Object]) -> list[Track]:
        if not gone:
            return []
        identities = set(map(id, gone))
        self._objects = [thing for thing in self._objects if id(thing) not in identities]
        return [self._report(thing, "ended") for thing in gone if thing.id]

    def _report(self, thing: _Object, state: TrackState) -> Track:
        if not thing.id:
            thing.id, self.next_id = self.next_id, self.next_id + 1
        thing.reported_s = self._now_s
        return Track(
            id=thing.id,
            state=state,
            end_pulse=self._end_pulse,
            index=min(max(thing.motion.range_m / self._spacing_m, 0), self.layout.cells - 1),
            azimuth_deg=self._azimuth_deg if math.isfinite(self._azimuth_deg) else None,
            doppler_hz=thing.doppler_hz,
            strength_db=thing.strength_db,
            age_s=self._now_s - thing.born_s,
            unseen_s=self._now_s - thing.seen_s,
            was_confirmed=thing.confirmed,
        )
