"""Batches of images, drawn afresh from stored windows so that no two are the same."""

from dataclasses import dataclass

import numpy as np

from streamdet.scorers.default.images import IMAGE_HOPS, ImageMaker
from streamdet.training.default.echoes import Echoes
from streamdet.training.default.windows import Windows

FUSED_SHARE = 0.35  # of the batches: several polarizations together
RECORDED_SHARE = 0.12  # of the targets: the scenes' own, not added ones
SHORT_SHARE = 0.125  # of the images: for observations under 0.512 s
NOISE_SHARE = 0.12  # of the further polarizations: replaced by noise
EASY = 0.02  # how often clutter that fools nobody is drawn, beside clutter that does


@dataclass(frozen=True)
class Batch:
    """Clutter and targets in turn."""

    image: np.ndarray  # float32 [example, pol, plane, row]
    live: np.ndarray  # bool [example, pol]
    window: np.ndarray  # int [example]
    weight: np.ndarray  # float32 [example]: undoes the preference for hard clutter

    @property
    def target(self) -> np.ndarray:
        return np.arange(len(self.window)) % 2 == 1


class Batches:
    """Draws from the windows of one PRF and carrier, and mines their hardest clutter."""

    def __init__(self, windows: Windows, echoes: int, rng: np.random.Generator) -> None:
        self.windows, self._rng = windows, rng
        self._maker, self._echoes = ImageMaker(windows.layout), Echoes(windows.layout, echoes, rng)
        self._pols = (windows.channels >= 0).sum(axis=1)
        self._pools = {
            (fused, target): np.flatnonzero((self._pols > fused) & (windows.target == target))
            for fused in (False, True)
            for target in (False, True)
        }
        self._hardness = np.full((2, len(self._pols)), 0.2)
        self._noise = rng.normal(0, 0.5**0.5, 1 << 19).astype(np.float32).view(np.complex64)

    def draw(self, channels: int) -> Batch:
        """About this many channels in all."""
        rng = self._rng
        fused = bool(rng.random() < FUSED_SHARE and len(self._pools[True, False]))
        pols = int(rng.choice([2, 4, 4])) if fused else 1
        window, weight = self._choose(fused, channels // pols // 2)
        order = np.argsort(rng.random((len(window), 4)) + (self.windows.channels[window] < 0))
        channel = np.take_along_axis(self.windows.channels[window], order[:, :pols], axis=1)
        live = channel >= 0
        live[:, 2:] &= rng.random(live[:, 2:].shape) > 0.1
        samples = self.windows.samples[channel]
        reference = self.windows.reference[channel].astype(np.float32)
        clutter = reference[..., : reference.shape[2] // 2]
        added = np.flatnonzero(~self.windows.target[window[1::2]]) * 2 + 1
        with_echo = samples[added]
        self._echoes.add(with_echo, clutter[added], rng)
        samples[added] = with_echo
        self._vary(samples, reference)
        whole = len(window) - 2 * round(len(window) * SHORT_SHARE / 2)
        hops = int(rng.choice([4, 4, 4, 5, 6, 7]))
        parts = (slice(whole), IMAGE_HOPS), (slice(whole, None), hops)
        images = [self._maker.whole(samples[at], reference[at], n) for at, n in parts]
        return Batch(np.concatenate(images), live, window, weight)

    def learn(self, batch: Batch, probability: np.ndarray) -> None:
        """Note how much each clutter window of the batch looked like a target."""
        hardness, window = self._hardness[int(batch.live.shape[1] > 1)], batch.window[::2]
        hardness[window] = 0.3 * hardness[window] + 0.7 * probability[::2]

    def _choose(self, fused: bool, pairs: int) -> tuple[np.ndarray, np.ndarray]:
        rng, clutter, recorded = self._rng, self._pools[fused, False], self._pools[fused, True]
        window, weight = rng.choice(clutter, 2 * pairs), np.ones(2 * pairs, np.float32)
        offered = rng.choice(clutter, 32 * pairs)
        priority = EASY + self._hardness[int(fused), offered]
        picked = rng.choice(len(offered), pairs, p=priority / priority.sum())
        window[::2], weight[::2] = offered[picked], priority.mean() / priority[picked]
        if len(recorded):
            own = np.flatnonzero(rng.random(pairs) < RECORDED_SHARE) * 2 + 1
            window[own] = rng.choice(recorded, len(own))
        return window, weight

    def _vary(self, samples: np.ndarray, reference: np.ndarray) -> None:
        """Mirror in Doppler and in time, misjudge the clutter's level, and lose some receivers."""
        rng, (count, pols, pulses), bins = self._rng, samples.shape, reference.shape[2] // 2
        mirrored, backwards = rng.random((2, count)) < 0.5
        samples[backwards] = samples[backwards, :, ::-1].conj()
        samples[mirrored] = samples[mirrored].conj()
        opposite = -np.arange(bins) % bins
        reference[mirrored] = reference[mirrored][..., np.append(opposite, opposite + bins)]
        for example, pol in np.argwhere(rng.random((count, pols - 1)) < NOISE_SHARE):
            start = rng.integers(len(self._noise) - pulses)
            samples[example, pol + 1] = self._noise[start : start + pulses]
            flat = np.repeat([-np.euler_gamma, 1.6], bins)
            reference[example, pol + 1] = flat + rng.normal(0, 0.08, 2 * bins)
        # Beside a clutter edge, or after a change of gain, the reference is at another level.
        clutter = reference[..., :bins]
        error = rng.normal(0, 1, (count, 1, 1)) * np.where(
            rng.random((count, 1, 1)) < 0.08, 1.3, 0.2
        )
        over_noise = (
            np.minimum(clutter - np.quantile(clutter[..., ::8], 0.2, axis=2, keepdims=True), 2) / 2
        )
        clutter += error * np.where(rng.random((count, 1, 1)) < 0.5, 1, over_noise.clip(0))
