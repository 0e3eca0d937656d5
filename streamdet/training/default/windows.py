"""Corrected windows and their clutter references, cut from scenes by the detector's front end."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.pulses import ASSUMED_CARRIER_HZ, POLARIZATIONS, Layout
from streamdet.scorers.default.images import IMAGE_HOPS
from streamdet.training.scenes import CLUTTER, TARGET, Scene
from streamdet.training.work import Map, run_all

MAX_SAMPLES = 160_000_000  # over all windows: 1.8 GB with their spectra
STRIDE_HOPS = 4
STRAY_DB, SAME_LINE_HZ = 18.0, 12.0


@dataclass(frozen=True)
class Windows:
    """The windows of one PRF and carrier."""

    layout: Layout
    samples: np.ndarray  # complex64 [channel, pulse]
    reference: np.ndarray  # float16 [channel, 2 bins]
    sidelobes: np.ndarray  # float16 [channel, bin]: the lines that the front end removes
    channels: np.ndarray  # int [window, 4]: its live polarizations first, then -1
    target: np.ndarray  # bool [window]


def cut_windows(scenes: Sequence[Scene], seed: int, map: Map = map) -> list[Windows]:
    """A bounded, even sample of the scenes' windows, grouped by PRF and carrier."""
    cut = partial(_cut, MAX_SAMPLES // len(scenes), seed)
    groups = defaultdict(list)
    for part in run_all(cut, list(enumerate(scenes)), "Cutting windows", map):
        if part is not None:
            groups[part.layout].append(part)
    return [_joined(parts) for parts in groups.values()]


def _joined(parts: list[Windows]) -> Windows:
    starts = np.cumsum([0, *(len(part.samples) for part in parts)])
    channels = [
        np.where(p.channels < 0, -1, p.channels + at) for p, at in zip(parts, starts, strict=False)
    ]
    rest = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("samples", "reference", "sidelobes", "target")
    }
    return Windows(parts[0].layout, channels=np.concatenate(channels), **rest)


def _cut(most_samples: int, seed: int, item: tuple[int, Scene]) -> Windows | None:
    index, scene = item
    layout, rng = scene.layout, np.random.default_rng([seed, index])
    pulses = IMAGE_HOPS * layout.hop_pulses
    available = scene.pulses * layout.cells * len(layout.pols) * IMAGE_HOPS / STRIDE_HOPS
    front, kept = FrontEnd(layout, pulses), []
    for _ in front.follow(scene.blocks()):
        live = front.usable(IMAGE_HOPS)
        line = front.spectrum.strongest_line(live)
        if front.end_pulse // layout.hop_pulses % STRIDE_HOPS:
            continue
        labels = scene.labels(np.array([front.end_pulse]), pulses)[0]
        wanted = np.isin(labels, (CLUTTER, TARGET)) & live.any(axis=1) & ~_strays(labels, *line)
        wanted &= rng.random(layout.cells) * available < most_samples
        live &= wanted[:, None]
        spectra = front.spectrum.reference, front.spectrum.sidelobes.lines
        halved = (spectrum[live].astype(np.float16) for spectrum in spectra)
        counts = live.sum(axis=1)[wanted]
        kept.append((front.ring.latest(pulses)[live], *halved, counts, labels[wanted]))
    if not any(len(part[0]) for part in kept):
        return None
    samples, reference, sidelobes, counts, labels = (
        np.concatenate(part) for part in zip(*kept, strict=True)
    )
    slots = np.arange(len(POLARIZATIONS))
    channels = np.where(slots < counts[:, None], (counts.cumsum() - counts)[:, None] + slots, -1)
    carrier_hz = layout.carrier_hz or ASSUMED_CARRIER_HZ
    radar = Layout(layout.prf_hz, 1, POLARIZATIONS, carrier_hz=carrier_hz)
    return Windows(radar, samples, reference, sidelobes, channels, labels == TARGET)


def _strays(labels: np.ndarray, doppler_hz: np.ndarray, strength_db: np.ndarray) -> np.ndarray:
    """The cells of clutter that still show a sidelobe, which no model could tell from an echo."""
    echoes = (labels != CLUTTER) & (strength_db > STRAY_DB)
    same = abs(doppler_hz[:, None] - doppler_hz[echoes]) <= SAME_LINE_HZ
    return (labels == CLUTTER) & (strength_db > STRAY_DB) & same.any(axis=1)
