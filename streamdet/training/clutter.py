"""Many different scenes from one recording of clutter, with simulated targets added.

Measured clutter is scarce, and a model that meets it unchanged learns where its Doppler line
lies. So each scene is another excerpt, shifted and mirrored in Doppler, at another pace and maybe
backwards.
"""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from streamdet.pulses import Block, Layout
from streamdet.recordings import Recording
from streamdet.recordings.simulator import add_targets
from streamdet.recordings.truth import Truth
from streamdet.training.scenes import IPIX_LAYOUT, Opener, Scene, identity, random_targets

MAX_SHIFT_HZ = 90.0
MOST_STRETCH, STRETCHED_SHARE = 1.6, 0.35
GAIN_SPREAD_DB = 1.0
MAX_SCENE_CELLS = 96
_BLOCK_PULSES = 4096


def clutter_scenes(
    opener: Opener,
    count: int,
    *,
    seed: int,
    seconds: float = 20.0,
    part: tuple[float, float] = (0.0, 1.0),
    targets: bool = True,
    group: str | None = None,
    varied: bool = True,
) -> list[Scene]:
    """Scenes cut from `part` of a clutter-only recording, given as fractions of its length.

    A recording of one cell is spread over 14, each at another time. Unless `varied`, the clutter
    is left as it is.
    """
    recording = opener()
    first, stop = (round(fraction * recording.pulses) for fraction in part)
    layout, group = _scene_layout(recording.layout), group or identity(recording)
    pulses = layout.pulses(seconds)
    if recording.layout.cells > 1:
        pulses = min(pulses, stop - first)
    scenes = []
    for index in range(count):
        entropy = (seed, index, first, zlib.crc32((group + recording.name).encode()))
        source = _Excerpt(opener, layout, first, stop, pulses, targets, varied, entropy)
        scenes.append(Scene(f"{recording.name}-{seed}-{index}", group, layout, pulses, source))
    return scenes


def _scene_layout(layout: Layout) -> Layout:
    """As much range as an IPIX dwell covers: room for a target, its guards and references."""
    extent_m = IPIX_LAYOUT.cells * IPIX_LAYOUT.working_spacing_m
    cells = math.ceil(extent_m / layout.working_spacing_m)
    cells = min(max(cells, IPIX_LAYOUT.cells), MAX_SCENE_CELLS)
    return replace(layout, cells=cells if layout.cells == 1 else min(cells, layout.cells))


@dataclass(frozen=True)
class _Excerpt:
    """The source of one scene."""

    opener: Opener
    layout: Layout
    first: int
    stop: int
    pulses: int
    targets: bool
    varied: bool
    entropy: tuple[int, ...]

    def __call__(self) -> tuple[Iterable[Block], Truth]:
        rng = np.random.default_rng(self.entropy)
        samples = self._varied(rng) if self.varied else self._cut(self.pulses, rng)
        seconds = self.pulses / self.layout.prf_hz
        targets = random_targets(rng, self.layout, seconds) if self.targets else []
        samples, truth = add_targets(samples, self.layout, targets, rng)
        starts = range(0, len(samples), _BLOCK_PULSES)
        return [Block(self.layout, samples[at : at + _BLOCK_PULSES], at) for at in starts], truth

    def _varied(self, rng: np.random.Generator) -> np.ndarray:
        factor = MOST_STRETCH ** rng.uniform(-1, 1) if rng.random() < STRETCHED_SHARE else 1.0
        stored = min(round(self.pulses / factor), max(self.stop - self.first, self.pulses))
        return vary(stretch(self._cut(stored, rng), self.pulses), self.layout.prf_hz, rng)

    def _cut(self, pulses: int, rng: np.random.Generator) -> np.ndarray:
        recording, cells = self.opener(), self.layout.cells
        if recording.layout.cells == 1:
            whole = balance(_read(recording, self.first, self.stop, slice(None)))
            return spread(whole[:, :, 0], cells, pulses, rng)
        start = int(rng.integers(self.first, self.stop - pulses + 1))
        near = int(rng.integers(recording.layout.cells - cells + 1))
        return balance(_read(recording, start, start + pulses, slice(near, near + cells)))


def _read(recording: Recording, start: int, stop: int, cells: slice) -> np.ndarray:
    """Stored pulses `start` to `stop` of some cells, without holding the rest of the file."""
    parts, seen = [], 0
    for block in recording.blocks():
        parts.append(block.samples[max(start - seen, 0) : stop - seen, :, cells].copy())
        seen += len(block.samples)
        if seen >= stop:
            break
    return np.nan_to_num(np.concatenate(parts), copy=False, posinf=0, neginf=0)


def balance(samples: np.ndarray) -> np.ndarray:
    """complex64 [pulse, pol, cell] without the receiver's offsets and I/Q imbalance.

    This must come before a Doppler shift, which would turn the offset into a steady line, just
    like a target's, and the imbalance into an image that no receiver makes.
    """
    centred = samples - samples.mean(axis=0, dtype=np.complex128).astype(np.complex64)
    i, q = centred.real, centred.imag

    def mean(product: np.ndarray) -> np.ndarray:
        return product.mean(axis=(0, 2), dtype=np.float64, keepdims=True)

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.divide(above, below, out=np.zeros_like(above), where=below > 0)

    i -= ratio(mean(i * q), mean(q * q)).astype(np.float32) * q
    i *= np.sqrt(ratio(mean(q * q), mean(i * i))).astype(np.float32)
    return centred


def spread(record: np.ndarray, cells: int, pulses: int, rng: np.random.Generator) -> np.ndarray:
    """[pulse, pol] to [pulses, pol, cells]: each cell starts at another time, and wraps round."""
    starts = rng.integers(len(record)) + rng.permutation(cells) * len(record) // cells
    rows = (np.arange(pulses)[:, None] + starts) % len(record)
    return record[rows].transpose(0, 2, 1)


def stretch(samples: np.ndarray, pulses: int) -> np.ndarray:
    """The same clutter [pulse, pol, cell], played slower or faster so that it lasts `pulses`.

    Played slower it leaves the highest Dopplers empty, so its own highest, which are mostly
    noise, are repeated there.
    """
    stored = len(samples)
    if stored == pulses:
        return samples
    bins = np.arange(pulses) - pulses * (np.arange(pulses) > pulses // 2)
    band = max(stored // 8, 1)
    beyond = abs(bins) > stored // 2
    bins[beyond] = stored // 2 - band + np.arange(beyond.sum()) * 7919 % (2 * band)
    return fft.ifft(fft.fft(samples, axis=0, norm="ortho")[bins], axis=0, norm="ortho")


def vary(samples: np.ndarray, prf_hz: float, rng: np.random.Generator) -> np.ndarray:
    """The same kind of clutter, as another sea or another look direction might give it."""
    if rng.random() < 0.5:
        samples = samples[::-1]
    if rng.random() < 0.5:
        samples = samples.conj()
    if rng.random() < 0.5:
        samples = samples[:, :, ::-1]
    # Some stay unshifted, as only they keep a coarse converter's ties and zeros.
    shift_hz = rng.uniform(-MAX_SHIFT_HZ, MAX_SHIFT_HZ) if rng.random() < 0.8 else 0.0
    turn = np.exp(2j * np.pi * shift_hz / prf_hz * np.arange(len(samples))).astype(np.complex64)
    gain = np.power(10, rng.normal(0, GAIN_SPREAD_DB, samples.shape[2]) / 20)
    return np.ascontiguousarray(samples * turn[:, None, None] * gain.astype(np.float32))
