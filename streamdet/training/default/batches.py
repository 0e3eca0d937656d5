"""Batches of images, drawn afresh from stored windows so that no two are the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.frontend.bridge import ORDER, bridge
from streamdet.frontend.hops import BRIDGED_HOPS
from streamdet.frontend.removal import ABSENT
from streamdet.recordings.simulator.slow import log_uniform
from streamdet.scorers.default.images import IMAGE_HOPS, ImageMaker
from streamdet.training.default.echoes import Echoes
from streamdet.training.default.windows import Windows, cut_windows
from streamdet.training.scenes import Scene
from streamdet.training.work import Map

BATCH_CHANNELS, ECHOES = 256, 8000
FUSED_SHARE = 0.35  # of the batches: several polarizations together
RECORDED_SHARE = 0.12  # of the targets: the scenes' own, not added ones
SHORT_SHARE = 0.125  # of the images: for observations under 0.512 s
SHORT_HOPS = (4, 4, 4, 5, 6, 7)
BURST_SHARE = 0.1  # of the windows: a short, narrow spike is added
HOLED_SHARE, FRAMED_SHARE = 0.08, 0.4  # of the windows: pulses are lost; of those: again and again
NOISE_SHARE = 0.12  # of the further polarizations: replaced by noise
EASY = 0.02  # how often clutter that fools nobody is drawn, beside clutter that does


@dataclass(frozen=True)
class Batch:
    """Clutter and targets in turn."""

    image: np.ndarray  # float32 [example, pol, plane, row]
    reference: np.ndarray  # float32 [example, pol, 2 bins]
    live: np.ndarray  # bool [example, pol]
    window: np.ndarray  # int [example]
    weight: np.ndarray  # float32 [example]: undoes the preference for hard clutter

    @property
    def target(self) -> np.ndarray:
        return np.arange(len(self.window)) % 2 == 1


class Source:
    """Batches from every PRF and carrier, each as often as it has windows."""

    def __init__(self, scenes: Sequence[Scene], seed: int, effort: float, map: Map) -> None:
        self._rng = np.random.default_rng(seed)
        groups = [part for part in cut_windows(scenes, seed, map) if not part.target.all()]
        if not groups:
            raise StreamdetError("the data hold no whole window of live clutter to train on")
        sizes = np.array([len(group.target) for group in groups])
        self._shares = sizes / sizes.sum()
        echoes = np.ceil(ECHOES * self._shares * min(1, 5 * effort)).astype(int)
        self._groups = [Batches(*pair, self._rng) for pair in zip(groups, echoes, strict=True)]

    def draw(self) -> tuple[Batches, Batch]:
        group = self._groups[self._rng.choice(len(self._groups), p=self._shares)]
        return group, group.draw(BATCH_CHANNELS)


class Batches:
    """Draws from the windows of one PRF and carrier, and mines their hardest clutter."""

    def __init__(self, windows: Windows, echoes: int, rng: np.random.Generator) -> None:
        self.windows, self._rng = windows, rng
        self._echoes = Echoes(windows.layout, echoes, rng)
        self._makers = {
            hops: ImageMaker(windows.layout, hops) for hops in (*SHORT_HOPS, IMAGE_HOPS)
        }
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
        lines = self.windows.sidelobes[channel].astype(np.float32)
        clutter = reference[..., : reference.shape[2] // 2]
        self._add_bursts(samples, clutter)
        added = np.flatnonzero(~self.windows.target[window[1::2]]) * 2 + 1
        with_echo = samples[added]
        self._echoes.add(with_echo, clutter[added], rng)
        samples[added] = with_echo
        self._vary(samples, reference, lines)
        self._lose_pulses(samples)
        whole = len(window) - 2 * round(len(window) * SHORT_SHARE / 2)
        hops = int(rng.choice(SHORT_HOPS))
        parts = (slice(whole), IMAGE_HOPS), (slice(whole, None), hops)
        images = [self._makers[n](samples[at], reference[at], lines[at]) for at, n in parts]
        return Batch(np.concatenate(images), reference, live, window, weight)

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

    def _add_bursts(self, samples: np.ndarray, clutter: np.ndarray) -> None:
        """Breaking crests, near the clutter's Doppler. Measured ones are too few to learn from."""
        rng, layout, (count, pols, pulses) = self._rng, self.windows.layout, samples.shape
        hit = np.flatnonzero(rng.random(count) < BURST_SHARE)
        power, shape = np.exp(clutter[hit]), (len(hit), 1, 1)
        odds = clutter[hit, 0] + rng.gumbel(size=power[:, 0].shape)
        doppler_hz = (odds.argmax(axis=1) * layout.prf_hz / power.shape[2]).reshape(shape)
        time_s = np.arange(pulses) / layout.prf_hz - rng.uniform(-0.05, 0.56, shape)
        lines_hz = doppler_hz + rng.normal(0, 25, shape) + rng.normal(0, 12, (len(hit), 3, 1))
        turns = lines_hz * time_s + rng.normal(0, 40, shape) * time_s**2
        envelope = -0.5 * (time_s / (0.025 * 4 ** rng.random(shape))) ** 2
        lines = np.exp(envelope + 2j * np.pi * turns).astype(np.complex64)
        level = power.mean(axis=2, keepdims=True) * 10 ** rng.uniform(-0.7, 2, shape)
        gains = rng.normal(0, 0.4, (len(hit), pols, 6)).view(complex) * np.sqrt(level)
        samples[hit] += gains.astype(np.complex64) @ lines

    def _lose_pulses(self, samples: np.ndarray) -> None:
        """One gap or a train of them, of one pulse to three hops, bridged as the front end does."""
        rng, (count, _, pulses) = self._rng, samples.shape
        for example in np.flatnonzero(rng.random(count) < HOLED_SHARE):
            length = log_uniform(rng, 1, pulses * BRIDGED_HOPS / IMAGE_HOPS)
            period = length * rng.uniform(1.8, 4) if rng.random() < FRAMED_SHARE else pulses
            present = (np.arange(pulses) + rng.uniform(0, period)) % period >= length
            present[:ORDER] = True
            if len(lost := np.flatnonzero(~present)):
                own = samples[example : example + 1]
                own[..., lost] = bridge(own, 0, present, lost)

    def _vary(self, samples: np.ndarray, reference: np.ndarray, lines: np.ndarray) -> None:
        """Mirror in Doppler and in time, misjudge the clutter's level, and lose some receivers."""
        rng, (count, pols, pulses), bins = self._rng, samples.shape, reference.shape[2] // 2
        mirrored, backwards = rng.random((2, count)) < 0.5
        samples[backwards] = samples[backwards, :, ::-1].conj()
        samples[mirrored] = samples[mirrored].conj()
        opposite = -np.arange(bins) % bins
        reference[mirrored] = reference[mirrored][..., np.append(opposite, opposite + bins)]
        lines[mirrored] = lines[mirrored][..., opposite]
        for example, pol in np.argwhere(rng.random((count, pols - 1)) < NOISE_SHARE):
            start = rng.integers(len(self._noise) - pulses)
            samples[example, pol + 1] = self._noise[start : start + pulses]
            flat = np.repeat([-np.euler_gamma, 1.6], bins)
            reference[example, pol + 1] = flat + rng.normal(0, 0.08, 2 * bins)
            lines[example, pol + 1] = ABSENT
        # Beside a clutter edge, or after a change of gain, the reference is at another level.
        clutter = reference[..., :bins]
        error = rng.normal(0, 1, (count, 1, 1)) * np.where(
            rng.random((count, 1, 1)) < 0.08, 1.3, 0.2
        )
        over_noise = (
            np.minimum(clutter - np.quantile(clutter[..., ::8], 0.2, axis=2, keepdims=True), 2) / 2
        )
        clutter += error * np.where(rng.random((count, 1, 1)) < 0.5, 1, over_noise.clip(0))
