"""The deep-forest paper's six features, for every cell and polarization of a stream."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.fft

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.lanes import LANES
from streamdet.pulses import HOP_S, Layout, whole_hops
from streamdet.scorers.cascade.amplitude import amplitude_statistics
from streamdet.scorers.cascade.doppler import doppler_statistics
from streamdet.scorers.cascade.regions import empty_pieces, label_hop, window_regions
from streamdet.scorers.cascade.strongest import PAST_HOPS, mean_power, strongest_points
from streamdet.scorers.cohen import CohenColumns, choi_williams

NAMES = ("RMA", "RIET", "RPH", "RIED", "NCR", "MSC")
WORKING_RATE_HZ = 1000.0


@dataclass(frozen=True)
class Settings:
    """The Choi-Williams map's settings. The two windows are the paper's 125 and 255 pulses."""

    time_window_s: float = 0.125
    lag_window_s: float = 0.255
    sigma: float = 10.0
    points: int = 2  # K, the strongest points kept in each column
    columns: int = LANES  # in a hop. The paper has one for each pulse

    def __post_init__(self) -> None:
        windows = 0.03 <= self.time_window_s <= 0.5 and 0.1 <= self.lag_window_s <= 0.5
        if not (
            windows
            and self.columns in (8, 16, 32, 64)
            and 0.01 <= self.sigma <= 100
            and self.points in range(1, 16)
        ):
            raise StreamdetError(f"cannot compute the six features with {self}")


class SixFeatures:
    """Call `advance` every hop, and `values` when the features are wanted.

    From 1.5 kHz up only every nth pulse is used, so that the features and their cost are those of
    a radar near 1 kHz. Nothing is filtered out first: a fast echo folds, but is never lost.
    """

    def __init__(
        self, layout: Layout, observation_s: float, settings: Settings | None = None
    ) -> None:
        self.settings = settings = settings or Settings()
        self._hop_pulses, self._hops = layout.hop_pulses, whole_hops(observation_s)
        self._stride = max(1, round(layout.prf_hz / WORKING_RATE_HZ))
        self._rate_hz = layout.prf_hz / self._stride
        self._cohen = _columns_at(self._rate_hz, settings)
        self._map_pulses = (self._cohen.span - 1) * self._stride + 1
        self._map_hops = math.ceil(self._map_pulses / layout.hop_pulses)
        self.history_pulses = max(self._map_pulses, self._hops * layout.hop_pulses)
        self.span_hops = self._map_hops + self._hops - 1  # unbroken hops behind the features
        channels = (layout.cells, len(layout.pols))
        bins = self._cohen.bins
        self._groups = (
            settings.columns // LANES
        )  # each is labelled in its turn, in a slot of its own
        slots = self._hops * self._groups
        self._maps = np.zeros((*channels, bins, settings.columns), np.float32)
        self._power = np.zeros(channels, np.float32)
        self._past_map = np.zeros((*channels, 2, bins)), np.zeros(channels, np.int64)
        self._points = np.zeros((*channels, settings.points, LANES), np.int16)
        self._ridge = np.zeros((slots, *channels), np.float32)
        self._pieces = empty_pieces(*channels, slots, settings.points, LANES)
        self._pasts: dict[int, _Past] = {}
        self._slot = 0

    def advance(self, front: FrontEnd) -> None:
        """Add the latest hop's time-frequency columns."""
        samples = front.ring.latest(self._map_pulses)[..., :: self._stride]
        maps, power, table = self._maps, self._power, front.references.table

        def transform(cells: slice) -> None:
            mean_power(self._cohen(samples[cells], maps[cells]), power[cells])

        def label(cells: slice) -> None:
            bounds, points, slot = (cells.start, cells.stop), self._points, self._slot
            strongest_points(group, power, table, self._past_map, bounds, points, self._ridge[slot])
            label_hop(points, self._cohen.bins, self._pieces, slot, bounds)

        front.tiles.each(transform)
        power[(front.run_hops < self._map_hops) | ~np.isfinite(power)] = 0
        for first in range(0, maps.shape[3], LANES):
            group = np.ascontiguousarray(maps[..., first : first + LANES])
            self._slot = (self._slot + 1) % len(self._ridge)
            front.tiles.each(label)

    def values(self, front: FrontEnd, observation_s: float | None = None) -> np.ndarray:
        """float32 [cell, pol, feature] in the order of `NAMES`, always positive and finite.

        A channel's values mean something once `front.run_hops` has reached `span_hops`. Any
        shorter observation than the constructor's may be asked for too, from the same columns.
        """
        hops = self._window_hops(observation_s)
        # The few pulses that would make the FFT's length an awkward one are left out.
        length = scipy.fft.prev_fast_len(hops * self._hop_pulses // self._stride)
        samples = front.ring.latest((length - 1) * self._stride + 1)[..., :: self._stride]
        own = np.empty((*self._power.shape, 4), np.float32)
        features = np.empty((*self._power.shape, len(NAMES)), np.float32)

        def measure(cells: slice) -> None:
            window, out = samples[cells].copy(), own[cells]
            amplitude_statistics(window, out[..., 0], out[..., 1])
            doppler_statistics(window, self._rate_hz, out[..., 2], out[..., 3])
            bounds = (cells.start, cells.stop)
            window_regions(self._pieces, self._slot, hops * self._groups, bounds, features[..., 4:])

        front.tiles.each(measure)
        valid = (front.run_hops >= hops) & np.isfinite(own).all(axis=2)
        own = np.where(valid[..., None], np.maximum(own, 1e-20), np.float32(1))
        features[..., :4] = np.clip(own / self._reference(front, own, valid, hops), 1e-6, 1e6)
        return np.maximum(features, 1e-6)

    def inputs(self, front: FrontEnd, observation_s: float) -> np.ndarray:
        """The logs of `values`, with NCR and MSC taken per column of the window."""
        columns = whole_hops(observation_s) * self.settings.columns
        return np.log(
            self.values(front, observation_s) / np.array([1, 1, 1, 1, columns, columns], np.float32)
        )

    def ridge_integral(self, observation_s: float | None = None) -> np.ndarray:
        """float32 [cell, pol]: the sum over the window's columns of the normalised map's peak."""
        ages = np.arange(self._window_hops(observation_s) * self._groups)
        slots = (self._slot - ages) % len(self._ridge)
        return self._ridge[slots].sum(axis=0) * LANES

    def _window_hops(self, observation_s: float | None) -> int:
        hops = self._hops if observation_s is None else whole_hops(observation_s)
        if not 0 < hops <= self._hops:
            raise ValueError(f"the columns of only {self._hops} hops are kept, not {hops}")
        return hops

    def _reference(
        self, front: FrontEnd, own: np.ndarray, valid: np.ndarray, hops: int
    ) -> np.ndarray:
        """The reference cells' median, or the channel's own past where none is live."""
        reference = front.references.median(own, valid)
        alone = valid & front.references.lacking(valid)
        if alone.any():
            if hops not in self._pasts:
                self._pasts[hops] = _Past(own.shape)
            now = front.end_pulse / self._hop_pulses
            reference[alone] = self._pasts[hops].update(own, alone, now)
        return reference


class _Past:
    """A geometric mean that forgets over `PAST_HOPS`, however often it is updated."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._log_mean, self._updates, self._hop = np.zeros(shape), np.zeros(shape[:2]), 0.0

    def update(self, values: np.ndarray, chosen: np.ndarray, hop: float) -> np.ndarray:
        elapsed, self._hop = min(hop - self._hop, PAST_HOPS / 8), hop
        self._updates += chosen
        gain = np.maximum(1 / self._updates[chosen], elapsed / PAST_HOPS)[:, None]
        self._log_mean[chosen] += gain * (np.log(values[chosen]) - self._log_mean[chosen])
        return np.exp(self._log_mean[chosen])


def _columns_at(rate_hz: float, settings: Settings) -> CohenColumns:
    """Windows of the same duration, and bins of about the same width in Hz, at any rate."""
    bins = 2 ** round(math.log2(settings.lag_window_s * rate_hz))
    lags = min(math.ceil(settings.lag_window_s * rate_hz / 2), bins // 2)
    taps = math.floor(settings.time_window_s * rate_hz) | 1
    if (step := round(HOP_S * rate_hz / settings.columns)) < 1:
        raise StreamdetError(
            f"a hop at {rate_hz:g} Hz has too few pulses for {settings.columns} columns"
        )
    return CohenColumns(choi_williams(taps, lags, settings.sigma), bins, step, settings.columns)
