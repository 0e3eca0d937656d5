"""The whole data path, with no sockets, files or clock: push pulses, get decisions."""

import math
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import structlog

from streamdet.detection.antenna import Antenna, served_scans
from streamdet.detection.choices import DEFAULT_FALSE_TRACKS, check_observation, check_pfa
from streamdet.detection.decisions import Decisions
from streamdet.detection.footprint import check_fits
from streamdet.detection.intake import Intake
from streamdet.detection.stages import Stages
from streamdet.detection.zones import Zone
from streamdet.errors import StreamdetError
from streamdet.frontend.hops import HopCutter
from streamdet.frontend.spectrum import DB_PER_NEPER
from streamdet.geometry import RELATIVE_NOISE
from streamdet.pulses import Block, Layout
from streamdet.scorers.bundle import Bundle, load_bundle
from streamdet.states import State
from streamdet.timing import StageTimer
from streamdet.tracking.track import Track
from streamdet.tracking.tracker import Tracker

MAX_WAITING_TRACKS = 65_536  # the oldest reports go, for a caller who never takes them

log = structlog.get_logger()


class Detector:
    """Finds targets in one stream of pulses.

    `model` is a shipped model's name or a bundle's folder. `pfa` is the probability that one
    decision on a clutter-only cell is a detection, and may be changed at any time. `observation`
    is in seconds. `pol` picks polarizations; by default every live one is used. No track is
    reported inside `zones`, and none at all without `tracking`. `false_tracks_per_hour` is how
    many confirmed tracks an empty sea gives, over all the cells. If `layout` states a chirp, raw
    samples are pushed, and the attribute `layout` describes the cells that they give.
    """

    def __init__(
        self,
        layout: Layout,
        model: str | os.PathLike[str] | Bundle = "default",
        pfa: float = 1e-3,
        observation: float = 0.512,
        pol: Sequence[str] | str | None = None,
        threads: int = 1,
        zones: Sequence[Zone] = (),
        tracking: bool = True,
        false_tracks_per_hour: float = DEFAULT_FALSE_TRACKS,
    ) -> None:
        self.pfa, self.bundle = pfa, load_bundle(model)
        self.observation_s = check_observation(observation)
        self._intake = Intake(layout, pol)
        self.layout = layout = self._intake.layout
        used = self._intake.used
        check_fits(used, lambda few: Stages(self.bundle, few, self.observation_s, 1))
        for zone in zones if tracking else ():
            if lacking := zone.lacking(layout):
                raise StreamdetError(f"an exclusion zone cannot be applied: {lacking}")
        self._cutter, self._timer = HopCutter(used), StageTimer()
        self._threads, self._carrier_hz = threads, math.nan  # of the latest block
        self._stages = self._new_stages()
        self._dropped = np.zeros(layout.cells, np.int64)
        self._antenna = Antenna(layout, self._stages.scorer.span_hops)
        self.served_scans = served_scans(layout, self._stages.scorer.least_hops)  # in words
        self._held_pulse = 0  # when a window last lay within the beam
        tracker = Tracker(layout, self.observation_s, zones, false_tracks_per_hour)
        self._tracker = tracker if tracking else None
        self._reports: deque[Track] = deque(maxlen=MAX_WAITING_TRACKS)
        if layout.cells == 1:
            log.info("one cell has no reference: its own past serves")
        for name, assumed in (("spacing_m", "15 m cells"), ("carrier_hz", "X band")):
            if getattr(layout, name) is None:
                log.info(f"{name} is not stated: processing assumes {assumed}")

    def push(
        self, samples: Block | np.ndarray, azimuth_deg: np.ndarray | float | None = None
    ) -> Decisions:
        """Take the next pulses, and return the decisions that they complete.

        They are a `Block`, which may follow a gap, or complex samples [pulse, pol, cell]. With
        one polarization, [pulse, cell] will do. `azimuth_deg` is one angle, or one a pulse.
        """
        rows, timer = [], self._timer
        if isinstance(samples, Block):
            self._follow_carrier(samples.layout.carrier_hz)
        for hop in self._cutter.cut(self._intake.block(samples, azimuth_deg, self.end_pulse)):
            stages = self._stages
            if (start := self._antenna.follow(hop)) is not None:
                stages.front.restart()
                if start:
                    self._cutter.cut_again(start)
                    continue
            timer.restart()
            with timer("correct"):
                stages.advance(hop, self._antenna)
            with timer("features"):
                stages.scorer.advance(stages.front, timer)
            self._dropped += stages.scorer.dropped
            if self._antenna.held_hops >= stages.scorer.least_hops:
                self._held_pulse = hop.end_pulse
            if not stages.warm:
                continue
            with timer("model"):
                usable = stages.usable()
                score = stages.scorer.score(stages.front, usable, timer)
            with timer("threshold"):
                rows.append(stages.decide(score, usable, self.pfa, self._antenna.azimuth_deg))
            if self._tracker is not None:
                with timer("track"):
                    self._reports += self._tracker.update(rows[-1])
        return Decisions.join(rows) if rows else Decisions.none(self.layout.cells)

    def skip(self, pulses: int) -> None:
        """Pass over lost pulses. A short gap is bridged, and no window spans a long one."""
        self._cutter.skip(pulses)

    def take_tracks(self, end: bool = False) -> list[Track]:
        """The track reports since the last call. With `end`, every live track ends now."""
        if self._tracker is not None:
            self._reports += self._tracker.wait_until(self._cutter.cut_pulse)
        if end:
            self._end_tracks()
        reports = list(self._reports)
        self._reports.clear()
        return reports

    def take_dropped(self) -> np.ndarray:
        """int64 [cell]: how often each was over the network's budget, since the last call."""
        dropped, self._dropped = self._dropped, np.zeros_like(self._dropped)
        return dropped

    @property
    def pfa(self) -> float:
        return self._pfa

    @pfa.setter
    def pfa(self, pfa: float) -> None:
        self._pfa = check_pfa(pfa)

    @property
    def realised_pfa(self) -> float | None:
        """The false-alarm rate of the last minute, estimated without labels."""
        return self._stages.realised_pfa(self.pfa)

    @property
    def end_pulse(self) -> int:
        """Pulses of the stream so far, gaps included."""
        return self._cutter.end_pulse

    @property
    def hop_pulse(self) -> int:
        """Where the hop that is being filled began."""
        return self._cutter.first_pulse

    @property
    def learned(self) -> bool:
        """Whether the sea is known, so that only a window stands between a gap and a decision."""
        return self._stages.settled

    @property
    def stage_s(self) -> dict[str, float]:
        """How long each stage of the latest hop took."""
        return self._timer.stage_s

    @property
    def state(self) -> State:
        stages, least_hops = self._stages, self._stages.scorer.least_hops
        if turning := self._antenna.held_hops < least_hops:
            away = self._cutter.first_pulse - self._held_pulse
            if away > (least_hops + 1) * self.layout.hop_pulses:
                return State.ANTENNA_MOVING
        elif not self._unbroken:
            return State.WARMING_UP
        if stages.front.hops and not stages.front.heard:
            return State.NO_LIVE_CHANNEL
        if stages.front.coherence.lost:
            return State.NOT_COHERENT
        ready = stages.settled if turning else stages.warm and np.count_nonzero(stages.usable())
        return State.DETECTING if ready else State.WARMING_UP

    @property
    def live_pols(self) -> tuple[str, ...]:
        """The polarizations in use that carried a signal in the latest hop."""
        live = [own.any() for own in self._stages.front.live.T]
        return tuple(pol for pol, alive in zip(self._intake.used.pols, live, strict=True) if alive)

    @property
    def halo_cells(self) -> int:
        """How many cells on each side a range shard needs, to decide as the whole would."""
        stages = self._stages
        own = stages.scorer.halo_cells + stages.threshold.halo_cells
        return 2 * stages.front.references.echo_cells + own

    def spectrum_db(self, cell_index: int) -> np.ndarray:
        """A cell's latest Doppler spectrum from -PRF/2 up, in its first live polarization."""
        front = self._stages.front
        pol = np.argmax(front.run_hops[cell_index] > 0)
        return np.fft.fftshift(front.spectrum.log_power[cell_index, pol]) * DB_PER_NEPER

    @property
    def _unbroken(self) -> bool:
        """Whether there has been a hop, and no gap since."""
        front = self._stages.front
        return front.hops > 0 and front.end_pulse == self._cutter.first_pulse

    def _new_stages(self) -> Stages:
        used = replace(self._intake.used, carrier_hz=self.layout.carrier_hz)
        return Stages(self.bundle, used, self.observation_s, self._threads)

    def _follow_carrier(self, carrier_hz: float | None) -> None:
        """A retuned radar sees another sea, and other speeds."""
        last_hz, self._carrier_hz = self._carrier_hz, carrier_hz or math.nan
        if abs(self._carrier_hz / last_hz - 1) > RELATIVE_NOISE["carrier_hz"]:
            self.layout = replace(self.layout, carrier_hz=carrier_hz)
            self._stages = self._new_stages()
            if self._tracker is not None:
                self._reports += self._tracker.retune(self.layout)

    def _end_tracks(self) -> None:
        if self._tracker is not None:
            self._reports += self._tracker.end_all()
