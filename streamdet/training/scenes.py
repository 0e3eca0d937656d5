"""Scenes: labelled stretches of radar data, which is all that a recipe sees.

A scene holds only the way to make its samples, so a long list of them costs no memory, and
each one can be sent to another process.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings import Recording
from streamdet.recordings.simulator import Sea, Target, random_traffic, simulate
from streamdet.recordings.truth import CLUTTER, NEITHER, TARGET, Truth

__all__ = ["CLUTTER", "NEITHER", "TARGET", "Scene", "dwell_scene", "simulated_scenes"]

# From a target that only the best windows show, to one that nothing may miss.
SCR_RANGE_DB = (-14.0, 16.0)
IPIX_LAYOUT = Layout(1000.0, 14, ("HH",), spacing_m=15.0, carrier_hz=9.39e9)
TRAFFIC_EVERY_S = 6.0
_FINGERPRINT_PULSES = 1024

Opener = Callable[[], Recording]
Source = Callable[[], tuple[Iterable[Block], Truth]]


@dataclass(frozen=True)
class Scene:
    """Pulses `start` to `start + pulses` of a source, renumbered from 0."""

    name: str
    group: str  # the dwell that the clutter came from: scenes of one group share samples
    layout: Layout
    pulses: int
    source: Source
    start: int = 0
    _truth: list[Truth] = field(default_factory=list, repr=False, compare=False)

    @property
    def seconds(self) -> float:
        return self.pulses / self.layout.prf_hz

    @property
    def truth(self) -> Truth:
        if not self._truth:
            self._truth.append(self.source()[1])
        return self._truth[0]

    def blocks(self) -> Iterator[Block]:
        """The samples, in order. Every call gives the same ones."""
        blocks, truth = self.source()
        self._truth[:] = [truth]
        stop = self.start + self.pulses
        for block in blocks:
            if block.first_pulse >= stop:
                return
            if block.end_pulse > self.start:
                first = max(self.start - block.first_pulse, 0)
                yield self._as_own(block.part(first, stop - block.first_pulse))

    def labels(self, end_pulse: np.ndarray, window_pulses: int) -> np.ndarray:
        """int8 [window, cell]: TARGET, CLUTTER, or NEITHER where a target spills."""
        ends = np.asarray(end_pulse) + self.start
        return self.truth.labels(ends, window_pulses, self.layout.cells)

    def excerpt(self, start: int, stop: int) -> Scene:
        """The pulses from `start` up to `stop`."""
        return replace(self, start=self.start + start, pulses=min(stop, self.pulses) - start)

    def with_pols(self, pols: Sequence[str]) -> Scene:
        """Only those of the given polarizations that the scene has."""
        kept = tuple(pol for pol in self.layout.pols if pol in pols)
        if not kept:
            raise StreamdetError(
                f"{self.name} has {', '.join(self.layout.pols)}, not {', '.join(pols)}"
            )
        return replace(self, layout=replace(self.layout, pols=kept))

    def _as_own(self, block: Block) -> Block:
        """The source's block, with this scene's polarizations and pulse numbers."""
        samples = block.samples
        if block.layout.pols != self.layout.pols:
            samples = samples[:, [block.layout.pols.index(pol) for pol in self.layout.pols]]
        return Block(self.layout, samples, block.first_pulse - self.start, None, block.azimuth_deg)


def identity(recording: Recording) -> str:
    """What a manifest calls a recording. The part after any @ survives renaming the file."""
    if recording.dwell:
        return f"ipix-{recording.dwell.number}"
    opening = next(recording.blocks(_FINGERPRINT_PULSES)).samples
    return f"{recording.name}@{hashlib.sha256(opening.tobytes()).hexdigest()[:12]}"


def same_dwell(one: str, other: str) -> bool:
    """Whether two identities are of the same samples."""
    return one.rpartition("@")[2] == other.rpartition("@")[2]


def dwell_scene(opener: Opener, truth: Truth) -> Scene:
    """A whole recording, with the targets that are in it."""
    recording = opener()
    # A recorded stream may start at any pulse and have gaps, which its stored length leaves out.
    edges = [(block.first_pulse, block.end_pulse) for block in recording.blocks()]
    start, stop, source = edges[0][0], edges[-1][1], partial(_recorded, opener, truth)
    return Scene(recording.name, identity(recording), recording.layout, stop - start, source, start)


def _recorded(opener: Opener, truth: Truth) -> tuple[Iterable[Block], Truth]:
    return opener().blocks(), truth


def simulated_scenes(
    count: int,
    *,
    seed: int,
    seconds: float = 20.0,
    layouts: Sequence[Layout] = (IPIX_LAYOUT,),
    targets: bool = True,
    traffic: bool = False,
) -> list[Scene]:
    """Random simulated seas, each with its own random targets. The layouts take turns.

    With `traffic`, boats and ships come and go as well.
    """
    scenes = []
    for index in range(count):
        layout = layouts[index % len(layouts)]
        source = partial(_simulated, layout, seconds, targets, traffic, (seed, index))
        name = f"simulated-{seed}-{index}"
        scenes.append(Scene(name, "simulated", layout, layout.pulses(seconds), source))
    return scenes


def _simulated(
    layout: Layout, seconds: float, targets: bool, traffic: bool, seed: tuple[int, int]
) -> tuple[Iterable[Block], Truth]:
    rng = np.random.default_rng(seed)
    sea = Sea.random(rng)
    chosen = random_targets(rng, layout, seconds) if targets else []
    vessels = random_traffic(rng, layout, seconds, TRAFFIC_EVERY_S) if traffic else []
    sea = sea.unclipped() if traffic else sea
    recording = simulate(sea, [*chosen, *vessels], layout, seconds, int(rng.integers(2**31)))
    assert recording.truth is not None
    return recording.blocks(), recording.truth


def random_targets(rng: np.random.Generator, layout: Layout, seconds: float) -> list[Target]:
    """One target, or now and then two, so that a model also meets one among its references."""
    count = 2 if layout.cells >= IPIX_LAYOUT.cells and rng.random() < 0.3 else 1
    ratios_db = rng.uniform(*SCR_RANGE_DB, count)
    return [Target.random(rng, layout, float(scr_db), seconds=seconds) for scr_db in ratios_db]
