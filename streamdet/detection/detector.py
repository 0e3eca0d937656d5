"""The whole data path, with no sockets, files or clock: push pulses, get decisions."""

import os
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from time import perf_counter
from typing import Protocol

import numpy as np
import structlog

from streamdet.detection.antenna import Antenna
from streamdet.detection.bundle import Bundle, load_bundle
from streamdet.detection.calibration import calibrated_scores
from streamdet.detection.choices import check_pfa, choose_pols, observation_hops
from streamdet.detection.decisions import Decisions
from streamdet.detection.threshold import Threshold
from streamdet.detection.track import Track
from streamdet.detection.tracker import Tracker
from streamdet.detection.zones import Zone
from streamdet.errors import StreamdetError
from streamdet.features.front import FrontEnd
from streamdet.features.spectrum import DB_PER_NEPER
from streamdet.pulses import HOP_S, Layout

WARM_UP_HOPS = 28  # after the first observation, for the references to settle
MIN_LEARNED_HOPS = 24  # the same, for a channel that comes to life later
MAX_WAITING_TRACKS = 65_536  # the oldest reports go, for a caller who never takes them

log = structlog.get_logger()


class Scorer(Protocol):
    """A kind of model: `streamdet.detection.<kind>.Scorer(bundle, layout, observation_s)`."""

    history_pulses: int  # how far back it reads the ring
    span_hops: int  # unbroken hops that a score needs

    def advance(self, front: FrontEnd) -> None:
        """Update the features with the latest hop."""

    def score(self, front: FrontEnd, usable: np.ndarray) -> np.ndarray:
        """float32 [cell], from the channels that are usable [cell, pol]."""


class Detector:
    """Finds targets in one stream of pulses.

    `model` is a shipped model's name or a bundle's folder. `pfa` is the probability that one
    decision on a clutter-only cell is a detection, and may be changed at any time. `observation`
    is in seconds. `pol` picks polarizations; by default every live one is used. No track is
    reported inside `zones`, and none at all without `tracking`.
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
    ) -> None:
        self.layout, self.pfa, self.bundle = layout, pfa, load_bundle(model)
        self._observation_hops = observation_hops(observation)
        self.observation_s = round(self._observation_hops * HOP_S, 3)
        self._used, self._pol_index = choose_pols(layout, pol)
        self._threads = threads
        self.stage_s: dict[str, float] = {}
        self.tracker = Tracker(layout, self.observation_s, zones)
        self._tracking = tracking
        self._tracks: deque[Track] = deque(maxlen=MAX_WAITING_TRACKS)
        self._start_afresh(0)
        self._antenna = Antenna(layout, self._scorer.span_hops)
        if self._front.references.own_past:
            log.info("too few cells for a reference: each cell's own past serves")
        for name, assumed in (("spacing_m", "15 m cells"), ("carrier_hz", "X band")):
            if getattr(layout, name) is None:
                log.info(f"{name} is not stated: processing assumes {assumed}")

    def push(self, samples: np.ndarray, azimuth_deg: np.ndarray | float | None = None) -> Decisions:
        """Take the next complex samples [pulse, pol, cell]; return the decisions they complete.

        With one polarization, [pulse, cell] will do. `azimuth_deg` is one angle, or one a pulse.
        """
        samples, azimuths = self._checked(samples, azimuth_deg)
        rows, start = [], 0
        while start < len(samples):
            began, waiting = perf_counter(), self._front.waiting_pulses
            count = min(len(samples) - start, self.layout.hop_pulses - waiting)
            pulses, start = slice(start, start + count), start + count
            if self._antenna.take(azimuths[pulses], waiting, count):
                self._look_away(count)
                continue
            for _ in self._front.hops(samples[pulses, self._pol_index]):
                corrected = perf_counter()
                self._scorer.advance(self._front)
                self.stage_s = {
                    "correct": corrected - began,
                    "features": perf_counter() - corrected,
                }
                self._hops += 1
                self._unbroken_hops += 1
                if self._warm:
                    rows.append(self._decide())
                    self._track(rows[-1])
        return Decisions.join(rows) if rows else Decisions.none(self.layout.cells)

    def _decide(self) -> Decisions:
        began, front = perf_counter(), self._front
        self._usable = front.run_hops >= self._scorer.span_hops
        self._usable &= front.spectrum.learned_hops >= MIN_LEARNED_HOPS
        score = self._scorer.score(front, self._usable)
        scored = perf_counter()
        live = self._usable.any(axis=1) & np.isfinite(score)
        score = np.where(live, score, self._silent_score)
        threshold, rarity = self._threshold.apply(score, live, self.pfa)
        detected = live & (score > threshold)
        row = (
            score,
            threshold,
            detected,
            rarity,
            *front.spectrum.strongest_line(self._usable),
            live,
        )
        self.stage_s["model"] = scored - began
        if 0 < (cascade_s := getattr(self._scorer, "cascade_s", 0)) < scored - began:
            self.stage_s.update(model=scored - began - cascade_s, cascade=cascade_s)
        self.stage_s["threshold"] = perf_counter() - scored
        when = np.array([front.end_pulse]), np.array([self._antenna.azimuth_deg])
        return Decisions(*when, *(part[None] for part in row))

    def _track(self, row: Decisions) -> None:
        if self._tracking:
            began = perf_counter()
            self._tracks += self.tracker.update(row)
            self.stage_s["track"] = perf_counter() - began

    def take_tracks(self, end: bool = False) -> list[Track]:
        """The track reports since the last call. With `end`, every live track ends now."""
        reports = [*self._tracks, *(self.tracker.end_all() if end else ())]
        self._tracks.clear()
        return reports

    def skip(self, pulses: int) -> None:
        """Pass over pulses that were lost. No window spans the gap."""
        if pulses < 0:
            raise StreamdetError(f"cannot skip {pulses} pulses")
        if pulses:
            self._front.skip(pulses)
            self._unbroken_hops = 0

    @property
    def pfa(self) -> float:
        return self._pfa

    @pfa.setter
    def pfa(self, pfa: float) -> None:
        self._pfa = check_pfa(pfa)

    @property
    def realised_pfa(self) -> float | None:
        """The false-alarm rate of the last minute, estimated without labels."""
        return self._threshold.realised_pfa

    @property
    def end_pulse(self) -> int:
        """Pulses of the stream so far, gaps included."""
        return self._front.end_pulse + self._front.waiting_pulses

    @property
    def state(self) -> str:
        """One of "antenna moving", "warming up", "no live channel" and "detecting"."""
        if self._antenna.moving:
            return "antenna moving"
        if self._unbroken_hops and not self._front.run_hops.any():
            return "no live channel"
        return "detecting" if self._warm and self._usable.any() else "warming up"

    @property
    def live_pols(self) -> tuple[str, ...]:
        """The polarizations in use that carried a signal in the latest hop."""
        live = np.count_nonzero(self._front.run_hops, axis=0)
        return tuple(pol for pol, alive in zip(self._used.pols, live, strict=True) if alive)

    @property
    def halo_cells(self) -> int:
        """How many cells on each side a range shard needs, to decide as the whole would."""
        return 3 * self._front.references.reach_cells + self._threshold.halo_cells

    def spectrum_db(self, cell_index: int) -> np.ndarray:
        """A cell's latest Doppler spectrum from -PRF/2 up, in its first live polarization."""
        pol = np.argmax(self._front.run_hops[cell_index] > 0)
        return np.fft.fftshift(self._front.spectrum.log_power[cell_index, pol]) * DB_PER_NEPER

    @property
    def _warm(self) -> bool:
        settled = self._hops >= self._observation_hops + WARM_UP_HOPS
        return settled and self._unbroken_hops >= self._scorer.span_hops

    def _look_away(self, pulses: int) -> None:
        """Drop a hop during which the antenna moved, and all that was learned before it."""
        if self._hops:
            self._start_afresh(self.end_pulse)
            self._tracks += self.tracker.end_all()
        self._front.skip(pulses)

    def _start_afresh(self, end_pulse: int) -> None:
        kind = import_module(f"streamdet.detection.{self.bundle.kind}")
        self._scorer: Scorer = kind.Scorer(self.bundle, self._used, self.observation_s)
        self._front = FrontEnd(self._used, self._scorer.history_pulses, self._threads)
        self._front.skip(end_pulse)
        scores = calibrated_scores(self.bundle.manifest["calibration"], self.observation_s)
        self._threshold = Threshold(scores, self._front.references, self._observation_hops)
        self._silent_score = np.float32(2 * scores[0] - scores[-1])  # far under any threshold
        self._usable = np.zeros(self._front.run_hops.shape, bool)
        self._hops = self._unbroken_hops = 0

    def _checked(
        self, samples: np.ndarray, azimuth_deg: np.ndarray | float | None
    ) -> tuple[np.ndarray, np.ndarray]:
        samples, shape = np.asarray(samples), (len(self.layout.pols), self.layout.cells)
        if not np.iscomplexobj(samples):
            raise StreamdetError(f"samples must be complex I/Q, not {samples.dtype}")
        if samples.ndim == 2 and shape[0] == 1:
            samples = samples[:, None]
        if samples.shape[1:] != shape:
            raise StreamdetError(
                f"samples must be [pulse, {shape[0]} pols, {shape[1]} cells], not {samples.shape}"
            )
        azimuths = np.asarray(np.nan if azimuth_deg is None else azimuth_deg)
        if azimuths.ndim == 0:
            return samples, np.full(len(samples), azimuths)
        if azimuths.shape != (len(samples),):
            raise StreamdetError(f"azimuth_deg must be one angle, or {len(samples)} of them")
        return samples, azimuths
