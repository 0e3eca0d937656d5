"""The engine that runs one Detector in the daemon's own process."""

from collections.abc import Callable
from itertools import count
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import structlog

from streamdet.detection.choices import MAX_FALSE_TRACKS
from streamdet.logs import silenced
from streamdet.pulses import Block, Layout
from streamdet.scorers.bundle import Bundle, load_bundle
from streamdet.service.engine import EngineState, Outcome
from streamdet.service.settings import DETECTOR_SHAPE, Settings
from streamdet.tracking.track import Track

if TYPE_CHECKING:
    from streamdet.detection.detector import Detector
    from streamdet.tracking.tracker import Tracker

log = structlog.get_logger()

_REHEARSAL_HOPS = 400  # a bound
_REHEARSAL_STARE, _REHEARSAL_DECISIONS = 48, 72  # enough for the ship to be tracked; then it scans


class LocalEngine:
    """A new model warms up beside the old one and then takes over, so no decision is missed.

    The tracker stands apart from both, so tracks keep their ids through the change.
    """

    def __init__(self) -> None:
        self._settings: Settings
        self._bundle: Bundle
        self._detector: Detector | None = None
        self._successor: Detector | None = None
        self._tracker: Tracker | None = None
        self._track_ids = count(1)

    def prepare(self, settings: Settings) -> Callable[[], None]:
        bundle = load_bundle(settings.model)
        rehearse(bundle, settings)
        return lambda: self._adopt(settings, bundle)

    def _adopt(self, settings: Settings, bundle: Bundle) -> None:
        if (detector := self._detector) is not None:
            changed = settings.changed(self._settings) & DETECTOR_SHAPE
            if changed or bundle.manifest != self._bundle.manifest:
                self._successor = _detector(detector.layout, bundle, settings)
            for running in (detector, self._successor or detector):
                running.pfa = settings.pfa
        if self._tracker is not None:
            self._tracker.configure(settings.zone, settings.false_tracks_per_hour)
        self._settings, self._bundle = settings, bundle

    def start(self, layout: Layout) -> None:
        # They are freed before the next are allocated.
        self._detector = self._successor = self._tracker = None
        self._detector = _detector(layout, self._bundle, self._settings)
        self._start_tracker(self._detector)

    def push(self, block: Block) -> Outcome:
        detector, tracker = self._detector, self._tracker
        if detector is None or tracker is None:
            raise AssertionError("push before start")
        decisions = detector.push(block)
        dropped, began_s = sum(detector.take_dropped().tolist()), perf_counter()
        tracks = tracker.update(decisions)
        tracks += tracker.wait_until(block.end_pulse)
        stage_s = {**detector.stage_s, "track": perf_counter() - began_s}
        if self._successor is not None and _warm_up(self._successor, detector, block):
            tracks += self._hand_over(detector, self._successor)
        served = detector.served_scans
        return Outcome(decisions, tracks, stage_s, dropped, detector.state, served)

    def _start_tracker(self, detector: Detector) -> None:
        from streamdet.tracking.tracker import Tracker

        options = self._settings.zone, self._settings.false_tracks_per_hour
        self._tracker = Tracker(detector.layout, detector.observation_s, *options, self._track_ids)

    def _hand_over(self, old: Detector, new: Detector) -> list[Track]:
        ended = []
        if new.observation_s != old.observation_s:
            ended = self.end_tracks()
            self._start_tracker(new)
        self._detector, self._successor = new, None
        log.info("the new model took over", model=new.bundle.name, end_pulse=new.end_pulse)
        return ended

    def end_tracks(self) -> list[Track]:
        return [] if self._tracker is None else self._tracker.end_all()

    def state(self) -> EngineState:
        if (detector := self._detector) is None:
            return EngineState(self._bundle.name, self._settings.observation, self._settings.pfa)
        return EngineState(
            detector.bundle.name,
            detector.observation_s,
            detector.pfa,
            detector.state,
            detector.realised_pfa,
            detector.live_pols,
        )

    def close(self) -> None:
        self._detector = self._successor = None


def _warm_up(successor: Detector, old: Detector, block: Block) -> bool:
    """Whether the successor is ready to take over. The old detector has just had this block."""
    if successor.end_pulse == 0:
        block = block.on_hops_of(old.hop_pulse)
        if not len(block.samples):
            return False
    return len(successor.push(block)) > 0 or not old.learned


def rehearse(bundle: Bundle, settings: Settings) -> None:
    """Watches a ship with small detectors, so that every kernel is compiled and the graphs load."""
    pols = settings.pol or ("HH", "VV")
    # The least evidence confirms, so that any model and setting gets as far as a track.
    settings = settings.model_copy(update={"false_tracks_per_hour": MAX_FALSE_TRACKS})
    # Numba compiles again for a lone channel, whose windows happen to be contiguous.
    for layout in (Layout(1000.0, 14, pols), Layout(1000.0, 1, settings.pol or ("HH",))):
        with silenced():  # what a detector says of this layout is not news about the radar
            _decide_a_while(_detector(layout, bundle, settings, tracking=True))


def _decide_a_while(detector: Detector) -> None:
    layout, rng = detector.layout, np.random.default_rng(0)
    shape = (layout.hop_pulses, len(layout.pols), 2 * layout.cells)
    sidelobes = 1000 / (1 + 3 * abs(np.arange(layout.cells) - layout.cells // 2))
    ship = np.outer(1j ** np.arange(layout.hop_pulses), sidelobes).astype(np.complex64)[:, None]
    decided = 0
    for _ in range(_REHEARSAL_HOPS):
        detector.skip(decided % 2)
        azimuth_deg = 2.0 * (decided >= _REHEARSAL_STARE) * (decided // 8 % 2)
        noise = rng.standard_normal(shape, np.float32).view(np.complex64)
        decided += len(detector.push(ship + noise, azimuth_deg))
        if decided >= _REHEARSAL_DECISIONS:
            return


def _detector(
    layout: Layout, bundle: Bundle, settings: Settings, tracking: bool = False
) -> Detector:
    from streamdet.detection.detector import Detector  # Numba loads slowly, so not on the loop

    options = settings.detector_options()
    options["model"], options["zones"] = bundle, ()
    return Detector(layout, **options, tracking=tracking)
