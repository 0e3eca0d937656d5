"""The engine that runs one Detector in the daemon's own process."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import structlog

from streamdet.detection.bundle import Bundle, load_bundle
from streamdet.detection.decisions import Decisions
from streamdet.detection.track import Track
from streamdet.logs import silenced
from streamdet.pulses import Block, Layout
from streamdet.service.engine import EngineState, Outcome
from streamdet.service.settings import Settings

if TYPE_CHECKING:
    from streamdet.detection.detector import Detector

log = structlog.get_logger()

_REHEARSAL_HOPS = 400  # a bound: it stops at the first decision


class LocalEngine:
    """A new model warms up beside the old one and then takes over, so no decision is missed."""

    def __init__(self) -> None:
        self._settings: Settings
        self._bundle: Bundle
        self._detector: Detector | None = None
        self._successor: Detector | None = None
        self._next_track_id = 1

    def prepare(self, settings: Settings) -> Callable[[], None]:
        bundle = load_bundle(settings.model)
        rehearse(bundle, settings)
        return lambda: self._adopt(settings, bundle)

    def _adopt(self, settings: Settings, bundle: Bundle) -> None:
        if (detector := self._detector) is not None:
            changed = settings.changed(self._settings) & {"model", "observation", "pol", "threads"}
            if changed or bundle.manifest != self._bundle.manifest:
                self._successor = _detector(detector.layout, bundle, settings)
            for running in (detector, self._successor or detector):
                running.pfa, running.tracker.zones = settings.pfa, settings.zone
        self._settings, self._bundle = settings, bundle

    def start(self, layout: Layout) -> None:
        if self._detector is not None:
            self._next_track_id = self._detector.tracker.next_id
        self._detector = self._successor = None  # freed before the next one is allocated
        self._detector = _detector(layout, self._bundle, self._settings)
        self._detector.tracker.next_id = self._next_track_id

    def push(self, block: Block) -> Outcome:
        detector = self._detector
        assert detector is not None, "push before start"
        decisions = _push(detector, block)
        tracks = detector.take_tracks()
        if self._successor is not None and self._warm_up(self._successor, block, decisions):
            tracks += self._hand_over(detector, self._successor)
        return Outcome(decisions, tracks, detector.stage_s, detector)

    def _warm_up(self, successor: "Detector", block: Block, decisions: Decisions) -> bool:
        """Whether the successor is ready to take over."""
        if successor.end_pulse == 0 and len(decisions):
            # It joins where a hop ends, so that both decide at the same pulses.
            block = block.part(int(decisions.end_pulse[-1]) - block.first_pulse)
        elif successor.end_pulse == 0 and self.state().state == "detecting":
            return False
        return len(_push(successor, block)) > 0 or self.state().state != "detecting"

    def _hand_over(self, old: "Detector", new: "Detector") -> list[Track]:
        new.take_tracks()
        ended = []
        if new.observation_s == old.observation_s:
            new.tracker = old.tracker
        else:
            ended = old.take_tracks(end=True)
            new.tracker.next_id = old.tracker.next_id
        self._detector, self._successor = new, None
        log.info("the new model took over", model=new.bundle.name, end_pulse=new.end_pulse)
        return ended

    def end_tracks(self) -> list[Track]:
        return [] if self._detector is None else self._detector.take_tracks(end=True)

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


def rehearse(bundle: Bundle, settings: Settings) -> None:
    """Runs noise through small detectors, so that the kernels are compiled and the graphs load."""
    pols = settings.pol or ("HH", "VV")
    # Numba compiles again for a lone channel, whose windows happen to be contiguous.
    for layout in (Layout(1000.0, 10, pols), Layout(1000.0, 1, settings.pol or ("HH",))):
        with silenced():  # what a detector says of this layout is not news about the radar
            _first_decision(_detector(layout, bundle, settings))


def _first_decision(detector: "Detector") -> None:
    layout, rng = detector.layout, np.random.default_rng(0)
    shape = (layout.hop_pulses, len(layout.pols), 2 * layout.cells)
    for _ in range(_REHEARSAL_HOPS):
        if len(detector.push(rng.standard_normal(shape, np.float32).view(np.complex64))):
            return


def _detector(layout: Layout, bundle: Bundle, settings: Settings) -> "Detector":
    from streamdet.detection.detector import Detector  # Numba loads slowly, so not on the loop

    options = settings.detector_options()
    options["model"] = bundle
    return Detector(layout, **options)


def _push(detector: "Detector", block: Block) -> Decisions:
    detector.skip(block.first_pulse - detector.end_pulse)
    return detector.push(block.samples, block.azimuth_deg)
