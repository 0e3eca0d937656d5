"""Which plot belongs to which candidate, and what each learns from it."""

import math
from collections.abc import Sequence

from streamdet.pulses import HOP_S, Layout
from streamdet.tracking.candidate import Candidate
from streamdet.tracking.evidence import AFLOAT_MPS, SURE_RARITY
from streamdet.tracking.lifetime import Lifetime
from streamdet.tracking.motion import Motion
from streamdet.tracking.plots import ALIKE_DB, FLOOR_RARITY, FULL_RARITY, Plot, PlotFinder, Plots

RESOLUTION_M = 15.0  # finer cells than this do not place an echo any better
MEASURED_RARITY = 2.0  # a plot that is worth less moves no track, unless it has a line
JUMP_RARITY = 0.7  # a plot counts for this much less if its Doppler breaks with the track's
MISFIT_RARITY = 0.7  # and this much for each squared resolution that it lies off
ACCELERATION_MPS2, MOST_CHANGE_MPS = 1.0, 1.0
MOST_SEARCH_M = 45.0  # beyond the spill, for a track that has been coasting
RESUME_MPS, RESUME_S = 2.0, 0.5
SMOOTHING_S = 1.0
OWN_LINE_DB = 20.0
LOUD_DB = 35.0  # over a wave's line
SHARP_DB = 25.0  # a line this strong is placed twice as well


class Associator:
    def __init__(self, layout: Layout, observation_s: float, finder: PlotFinder) -> None:
        self.spill_m = (finder.spill_cells + 0.5) * layout.working_spacing_m
        self.most_search_m = MOST_SEARCH_M
        self._layout, self._spacing_m = layout, layout.working_spacing_m
        self._observation_s, self._same_hz = observation_s, finder.same_hz
        self._resolution_m = max(RESOLUTION_M, self._spacing_m)
        # Plots within one observation share their samples, and so count as one measurement.
        self._overlap = min(observation_s, 1) * layout.prf_hz / layout.hop_pulses

    def begin(self, plot: Plot, now_s: float) -> Candidate:
        return Candidate(
            motion=Motion(plot.position * self._spacing_m, self._variance(plot)),
            lifetime=Lifetime(now_s, self._observation_s),
            born_s=now_s,
            looked_s=now_s,
            seen_s=now_s,
            line_hz=plot.doppler_hz,
            doppler_hz=plot.doppler_hz,
            strength_db=plot.strength_db,
            length_m=self._length_m(plot),
            plot=plot,
        )

    def assign(
        self,
        candidates: Sequence[Candidate],
        plots: Plots,
        now_s: float,
        dt_s: float,
        hops: float,
        pace: float = 1.0,
    ) -> dict[int, Candidate]:
        """Each candidate learns from its best plot. Returns who has each plot that was taken.

        The strongest choose first, but one that coasts waits, and so takes no passer-by.
        `pace` scales what the look adds to a track's life.
        """
        taken: dict[int, Candidate] = {}
        for each in sorted(
            candidates, key=lambda c: (not c.confirmed, c.aside, c.stale, -c.strength_db)
        ):
            each.missed_looks += not (each.aside and each.missed_looks)
            if _is_loud(each):  # too far up to fade from sight
                each.lifetime.missed_share = 0.0
            elif pace > 1:  # a few visits cannot show that it never fades
                each.lifetime.missed_share = 1.0
            search_m = self.spill_m + min(2 * math.sqrt(each.motion.range_var), self.most_search_m)
            near = sorted(plots.among(each.cells(self._spacing_m, search_m)))
            free = {index: plots.plot(index) for index in near if index not in taken}
            worths = {index: self._worth(each, plot, now_s) for index, plot in free.items()}
            best = max(worths, key=worths.__getitem__, default=None)
            each.has_plot = best is not None and worths[best] > FLOOR_RARITY
            if best is not None and each.has_plot:
                parts = {best: free[best]} | self._parts(each, free, now_s)
                taken |= dict.fromkeys(parts, each)
                each.lifetime.note(now_s, worths[best], pace * hops)
                lined = free[best].strength_db >= OWN_LINE_DB and not each.confirmed
                clear = worths[best] >= MEASURED_RARITY or lined
                if clear and self._continues(each, free[best], now_s):
                    self._measure(each, _united(list(parts.values())), now_s, hops)
            elif self._is_hidden(each, plots, taken):
                each.lifetime.hide(dt_s * pace * (not each.aside))
            elif not each.aside:
                each.lifetime.note(now_s, 0.0, hops)
        return taken

    def resumes(self, fresh: Candidate, track: Candidate) -> bool:
        """Whether a candidate that is being confirmed is a track's object, back from a fade."""
        one, other = fresh.motion, track.motion
        # A few looks at an echo that is not loud say too little to tell two apart.
        weak = track.crossing and min(fresh.strength_db, track.strength_db) < LOUD_DB
        same_place = abs(one.range_m - other.range_m) <= self._resolution_m
        if weak and same_place:
            return True
        reach_m = (
            self.spill_m
            + track.length_m / 2
            + min(2 * math.sqrt(other.range_var), self.most_search_m)
        )
        change_hz = self._folded(fresh.doppler_hz - track.doppler_hz)
        if same_place and fresh.strength_db < LOUD_DB:
            change_hz = 0.0  # the track's line may be that of a wave which broke over it
        return (
            abs(one.range_m - other.range_m) <= reach_m
            and abs(change_hz) * self._layout.working_wavelength_m / 2 <= RESUME_MPS
            and abs(one.speed_mps - other.speed_mps)
            <= RESUME_MPS + 2 * math.sqrt(one.speed_var + other.speed_var)
            and (track.aside or track.seen_s < fresh.seen_s - RESUME_S)
        )

    def _is_hidden(self, candidate: Candidate, plots: Plots, taken: dict[int, Candidate]) -> bool:
        """Whether another's echo, strong enough to cover it, lies where it would be."""
        over = plots.among(candidate.cells(self._spacing_m, self._resolution_m)) & taken.keys()
        return any(taken[index].strength_db > candidate.strength_db - ALIKE_DB for index in over)

    def _parts(self, candidate: Candidate, free: dict[int, Plot], now_s: float) -> dict[int, Plot]:
        """The plots on a long body: a ship can fall apart for a moment, where it is weak."""
        if candidate.length_m < self.spill_m:
            return {}
        body = candidate.cells(self._spacing_m, self._spacing_m)
        return {
            index: plot
            for index, plot in free.items()
            if body.start <= plot.far
            and plot.near < body.stop
            and self._continues(candidate, plot, now_s)
        }

    def _worth(self, candidate: Candidate, plot: Plot, now_s: float) -> float:
        """The plot's rarity, less what it loses for fitting the candidate badly."""
        continues = self._continues(candidate, plot, now_s)
        if not continues and plot.strength_db > (
            candidate.strength_db + ALIKE_DB if candidate.confirmed else OWN_LINE_DB
        ):
            return 0.0  # something else, with a line of its own
        lost_db = (candidate.strength_db - plot.strength_db) * (not candidate.aside)
        sure = plot.rarity >= SURE_RARITY and plot.strength_db >= SHARP_DB
        if _is_loud(candidate) and (lost_db > ALIKE_DB or not continues) and not sure:
            return 0.0  # the sea, where a loud echo has been
        off_m = abs(plot.position * self._spacing_m - candidate.motion.range_m)
        short_m, long_m = sorted((self._length_m(plot), candidate.length_m))
        # The middle of a long body wanders as its parts fade.
        slack_m = (long_m - short_m) / 2 + max(short_m - self.spill_m, 0) / 4
        off_m = max(off_m - slack_m, 0)
        spread = 1 + 2 * candidate.motion.range_var / self._resolution_m**2
        misfit, rarity = (off_m / self._resolution_m) ** 2 / spread, plot.rarity
        if candidate.crossing is not None and off_m > self._resolution_m:
            # After a long wait, the sea has many cells and looks in which to offer a spike.
            rarity -= math.log10(spread) * (1 if candidate.aside else 0.5)
        jump = 0.0 if continues else JUMP_RARITY
        return min(rarity, FULL_RARITY) - MISFIT_RARITY * misfit - jump

    def _continues(self, candidate: Candidate, plot: Plot, now_s: float) -> bool:
        resting = candidate.confirmed and abs(candidate.motion.speed_mps) <= AFLOAT_MPS
        if resting and candidate.motion.is_slow and self._is_afloat(plot):
            return True  # even if a wave's line has led its Doppler away
        change_mps = min(ACCELERATION_MPS2 * (now_s - candidate.seen_s), MOST_CHANGE_MPS)
        gate_hz = self._same_hz + 2 * change_mps / self._layout.working_wavelength_m
        return abs(self._folded(plot.doppler_hz - candidate.line_hz)) <= gate_hz

    def _measure(self, candidate: Candidate, plot: Plot, now_s: float, hops: float) -> None:
        motion, overlap = candidate.motion, max(self._overlap / hops, 1)
        if not candidate.confirmed and plot.strength_db > candidate.strength_db + ALIKE_DB:
            # What it had followed was too weak to say how this moves.
            candidate.motion = motion = Motion(
                plot.position * self._spacing_m, self._variance(plot)
            )
            candidate.hits = 0
        change_m = self._length_m(plot) - candidate.length_m
        variance = (self._variance(plot) + (change_m / 2) ** 2) * overlap
        motion.correct(plot.position * self._spacing_m, variance)
        if self._is_afloat(plot) and candidate.confirmed and motion.is_slow:  # so not folded
            motion.correct_speed(0.0, AFLOAT_MPS**2 * overlap)
        candidate.hits, candidate.missed_looks = candidate.hits + 1, 0
        share = max(1 - math.exp((candidate.seen_s - now_s) / SMOOTHING_S), 1 / candidate.hits)
        change_hz = self._folded(plot.doppler_hz - candidate.doppler_hz)
        candidate.doppler_hz = self._folded(candidate.doppler_hz + share * change_hz)
        candidate.length_m += min(share, 0.5) * change_m
        if candidate.crossing is not None:  # one visit's glint does not make it loud
            share = min(share, max(hops * HOP_S / SMOOTHING_S, 1 / candidate.hits))
        rise_db = plot.strength_db - candidate.strength_db
        candidate.strength_db += share * (max(rise_db, 0) if candidate.aside else rise_db)
        candidate.line_hz, candidate.plot = plot.doppler_hz, plot
        candidate.seen_s = now_s

    def _is_afloat(self, plot: Plot) -> bool:
        return abs(plot.doppler_hz) * self._layout.working_wavelength_m / 2 <= AFLOAT_MPS

    def _variance(self, plot: Plot) -> float:
        long = self._length_m(plot) >= self.spill_m
        return (
            self._resolution_m * (0.2 if plot.strength_db >= SHARP_DB and not long else 0.4)
        ) ** 2

    def _length_m(self, plot: Plot) -> float:
        return max((plot.far - plot.near) * self._spacing_m - self._resolution_m, 0.0)

    def _folded(self, doppler_hz: float) -> float:
        return math.remainder(doppler_hz, self._layout.prf_hz)


def _is_loud(candidate: Candidate) -> bool:
    """A scan's few looks may all have been glints."""
    return candidate.strength_db >= LOUD_DB + ALIKE_DB * (candidate.crossing is not None)


def _united(parts: list[Plot]) -> Plot:
    """One plot from the strongest part and those that are nearly as strong."""
    strongest = max(parts, key=lambda plot: plot.strength_db)
    body = [plot for plot in parts if plot.strength_db >= strongest.strength_db - ALIKE_DB]
    if len(body) == 1:
        return strongest
    near, far = min(plot.near for plot in body), max(plot.far for plot in body)
    return strongest._replace(position=(near + far) / 2, near=near, far=far)
