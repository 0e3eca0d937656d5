"""The default model: two graph networks on whitened spectrograms, and a cascade."""

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout, whole_hops
from streamdet.scorers.bundle import Bundle
from streamdet.scorers.default.images import IMAGE_HOPS, WhitenedImages
from streamdet.timing import StageTimer

NETWORK, SMALL_NETWORK, CASCADE = "network.onnx", "small-network.onnx", "cascade.onnx"
FEATURES = {"images": "whitened-1"}
NETWORK_SHARE, SMALL_SHARE, CASCADE_SHARE = 0.4, 0.5, 0.1  # of the score, in log-odds


class Scorer:
    """Scores an image of up to 0.512 s each hop. A longer observation pools those scores."""

    def __init__(self, bundle: Bundle, layout: Layout, observation_s: float) -> None:
        if bundle.features != FEATURES:
            raise StreamdetError(f"{bundle.name} needs features that this release does not have")
        self._network, self._cascade = bundle.session(NETWORK), bundle.session(CASCADE)
        self._summary = np.zeros((layout.cells, self._cascade.get_inputs()[0].shape[1]), "f4")
        self._small, self._small_odds = bundle.session(SMALL_NETWORK), np.zeros(layout.cells, "f4")
        self.span_hops = whole_hops(observation_s)
        self._image_hops = min(self.span_hops, IMAGE_HOPS)
        self._images = WhitenedImages(layout, self._image_hops)
        self.history_pulses = self._images.history_pulses
        self._scores = np.zeros((self.span_hops - self._image_hops + 1, layout.cells), np.float32)
        self._hops = 0

    def advance(self, front: FrontEnd, timer: StageTimer) -> None:
        front.tiles.each(lambda cells: self._images.advance(front, cells))
        self._hops += 1
        if len(self._scores) > 1:  # scores from before the first decision are pooled into it
            self._score_latest(front, front.usable(self._image_hops), timer)

    def score(
        self, front: FrontEnd, usable: np.ndarray, asked: np.ndarray, timer: StageTimer
    ) -> np.ndarray:
        if len(self._scores) == 1:
            self._score_latest(front, usable & asked[:, None], timer)
        return np.where(asked, self._scores.mean(axis=0), np.nan)

    def _score_latest(self, front: FrontEnd, live: np.ndarray, timer: StageTimer) -> None:
        latest, wanted = self._scores[self._hops % len(self._scores)], live.max(axis=1)
        latest[:] = np.nan  # a cell is live only when every pooled hop had a score

        def summarise(tile: slice) -> None:
            if (cells := _among(tile, wanted)) is None:
                return
            image, alive = self._images.image[cells], live[cells]
            pols = alive.any(axis=0)
            if not pols.all():  # a dead receiver costs nothing
                image, alive = image.compress(pols, axis=1), alive.compress(pols, axis=1)
            inputs = {"image": image, "live": alive}
            (self._summary[cells],) = self._network.run(None, inputs)
            self._small_odds[cells] = self._small.run(None, inputs)[0][:, 0]

        def vote(tile: slice) -> None:
            if (cells := _among(tile, wanted)) is None:
                return
            summary = self._summary[cells]
            (votes,) = self._cascade.run(None, {"features": summary})
            networks = NETWORK_SHARE * summary[:, 0] + SMALL_SHARE * self._small_odds[cells]
            latest[cells] = networks + CASCADE_SHARE * votes

        front.tiles.each(summarise)
        with timer("cascade"):
            front.tiles.each(vote)


def _among(tile: slice, wanted: np.ndarray) -> slice | np.ndarray | None:
    """The wanted cells of a tile, if any. A whole tile stays a slice, so that nothing is copied."""
    cells = np.flatnonzero(wanted[tile])
    if len(cells) == tile.stop - tile.start:
        return tile
    return tile.start + cells if len(cells) else None
