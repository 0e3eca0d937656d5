"""The default model: a screen in every cell, and a graph network in a few."""

from functools import cache, partial
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.channels import any_pol
from streamdet.frontend.front import FrontEnd
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.pulses import Layout, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.calibration import Habits
from streamdet.scorers.default.fusion import fuse
from streamdet.scorers.default.images import IMAGE_HOPS, ImageMaker, crop
from streamdet.scorers.default.screen import Screen
from streamdet.scorers.default.shortlist import BUDGET_REACH, Shortlist
from streamdet.timing import StageTimer

NETWORK, IMAGES = "network.onnx", "whitened-1"
SEEN_ROWS = 10  # 156 Hz around a ridge is all that the network looks at
BATCH_CHANNELS = 24  # their images and the first layer's output stay in cache

# A bundle with no screen has two networks and a forest, which vote in every cell.
SMALL_NETWORK, FOREST = "small-network.onnx", "cascade.onnx"
VOTES = np.array([0.4, 0.5, 0.1], np.float32)


class Scorer:
    """Scores up to 0.512 s each hop, in log-odds. A longer observation averages those scores."""

    habits, least_hops = Habits(), WINDOW_HOPS

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        features = bundle.features
        if features.get("images") != IMAGES or not set(features) <= {"images", "screen"}:
            raise StreamdetError(f"{bundle.name} needs features that this release does not have")
        self.span_hops = whole_hops(observation_s)
        self._image_hops = min(self.span_hops, IMAGE_HOPS)
        self._images = cache(partial(ImageMaker, layout))  # by their length in hops
        self.history_pulses = self._images(self._image_hops).pulses
        self._screen: Screen | None = None
        if "screen" in features:
            self._screen = Screen(features["screen"], layout, self._image_hops)
        names = [NETWORK] if self._screen else [NETWORK, SMALL_NETWORK, FOREST]
        self._network, *self._voters = map(bundle.session, names)
        self._shortlist = Shortlist(layout.cells)
        self.halo_cells, self.dropped = BUDGET_REACH, self._shortlist.dropped
        self._scores = np.zeros((self.span_hops - self._image_hops + 1, layout.cells), np.float32)
        self._screened = np.full(layout.cells, np.nan, np.float32)
        self._bins: np.ndarray | None = None  # where in Doppler the network looks
        self._hops = 0

    def recall(self, memory: dict[str, Any]) -> None:
        if not memory:
            memory["shortlist"] = Shortlist(len(self.dropped))
        self._shortlist = memory["shortlist"]
        self.dropped = self._shortlist.dropped

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        self._hops += 1
        if (hops := min(self._image_hops, front.dwell_hops)) < self.least_hops:
            self.dropped[:] = False
            return
        latest, live = self._scores[self._hops % len(self._scores)], front.usable(hops)
        if (screen := self._screen) is None:
            latest[:] = np.nan
            self._look(front, live, np.flatnonzero(any_pol(live)), latest, timer)
            return
        screened = self._screened
        front.tiles.each_strip(
            lambda at: screen.advance(front.spectrum, (self._hops, hops), live, at, screened)
        )
        latest[:], cells = screened, self._shortlist.choose(screened, front.references)
        self._bins = self._shortlist.aim(screened, screen.bins)
        self._look(front, live, cells, latest, timer)
        sea = front.spectrum
        spectra = sea.excess, sea.reference, sea.peaks, sea.noise_power
        plain = fuse(cells, screened, (self._bins, screen.bins), spectra, live, latest)
        self._shortlist.learn(screened, plain, front.references)

    def score(self, front: FrontEnd, usable: np.ndarray, timer: StageTimer) -> np.ndarray:
        oldest = max(min(self.span_hops, front.dwell_hops) - self._image_hops, 0)
        if not oldest:
            return self._scores[self._hops % len(self._scores)].copy()
        # Images that just tile the observation weigh every pulse alike. A bundle without a screen
        # was calibrated on the mean of them all.
        steps = -(-oldest // self._image_hops) if self._screen else oldest
        ages = np.arange(steps + 1) * oldest // steps
        return self._scores[(self._hops - ages) % len(self._scores)].mean(axis=0)

    def _look(
        self,
        front: FrontEnd,
        live: np.ndarray,
        cells: np.ndarray,
        out: np.ndarray,
        timer: StageTimer,
    ) -> None:
        """out[cells] = the network's log-odds."""
        if not len(cells):
            return
        pols = live[cells].any(axis=0).nonzero()[0]  # dead ones cost nothing
        images, spectrum = self._images(min(self._image_hops, front.dwell_hops)), front.spectrum
        windows = front.ring.latest(images.pulses)

        def look(some: slice) -> None:
            at = cells[some, None], pols
            image = images(windows[at], spectrum.reference[at], spectrum.sidelobes.lines[at])
            if self._bins is not None:
                image = crop(image, self._bins[cells[some]], SEEN_ROWS)
            out[cells[some]] = self._log_odds({"image": image, "live": live[at]})

        with timer("model"):
            front.tiles.share(look, len(cells), BATCH_CHANNELS // len(pols))

    def _log_odds(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        (summary,) = self._network.run(None, inputs)
        if not self._voters:
            return summary[:, 0]
        small, forest = self._voters
        others = small.run(None, inputs)[0][:, 0], forest.run(None, {"features": summary})[0]
        return np.einsum("v,vc->c", VOTES, [summary[:, 0], *others])
