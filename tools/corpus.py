"""The seeded corpus of the shipped models: half measured clutter, half simulated seas.

Every target in it is simulated. The measured cells are IPIX data, recorded by McMaster University,
and are read from the folder that STREAMDET_TEST_DATA names. Cell 7 of dwell #40 holds the only real
target at hand and is kept for testing, and cell 14 of #17 is left out because it is not clean.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings import Recording, Truth, open_recording
from streamdet.training.clutter import clutter_scenes
from streamdet.training.scenes import IPIX_LAYOUT, Scene, simulated_scenes


@dataclass(frozen=True)
class Record:
    file: str
    weight: float  # its share of the measured scenes
    group: str | None = None  # the dwell it is a cell of, where its file does not say


RECORDS = {
    "dwell17": Record("cells/dwell17_hh_cell07.npy", 3, "ipix-17"),
    "dwell18_cell7": Record("cells/dwell18_hh_cell07.npy", 0.5, "ipix-18"),
    "dwell18_cell14": Record("cells/dwell18_hh_cell14.npy", 0.5, "ipix-18"),
    "hi": Record("as-found/hi.zip", 2.5),
    "grimsby_rough": Record("as-found/19980223_191919_antstep.mat", 2),
    "grimsby_calm": Record("as-found/19980226_214317_ANTSTEP.mat", 1.5),
    "dwell40": Record("cells/dwell40_hh_cell14.npy", 3, "ipix-40"),
}
_HARD_SEEDS = 10_000  # clear of the other scenes' and the figures'
TRAINING_SHARE = 0.85  # of each record's length; the rest calibrates

_QUAD = replace(IPIX_LAYOUT, pols=POLARIZATIONS)
LAYOUTS = (
    IPIX_LAYOUT,
    _QUAD,
    replace(IPIX_LAYOUT, pols=("VV",)),
    replace(IPIX_LAYOUT, prf_hz=2000.0, pols=("HH", "VV")),
    IPIX_LAYOUT,
    _QUAD,
    replace(IPIX_LAYOUT, prf_hz=500.0),
)
# The default model is told the carrier, so it must meet others.
WIDE_LAYOUTS = (
    *LAYOUTS,
    replace(IPIX_LAYOUT, carrier_hz=3.05e9),
    replace(IPIX_LAYOUT, carrier_hz=5.5e9, pols=("HH", "HV")),
    *LAYOUTS,
    replace(IPIX_LAYOUT, carrier_hz=16e9, pols=("VV",)),
    replace(IPIX_LAYOUT, carrier_hz=35e9, prf_hz=4000.0),
)


def record_names(leave_out: Collection[str] = (), with_40: bool = False) -> list[str]:
    """The records in use. A name to leave out may be a prefix, such as dwell18 or grimsby."""
    for name in leave_out:
        if not any(known.startswith(name) for known in RECORDS):
            raise StreamdetError(f"no record {name!r}: there are {', '.join(RECORDS)}")
    unwanted = (*leave_out, *(() if with_40 else ("dwell40",)))
    return [name for name in RECORDS if not name.startswith(unwanted)]


@cache
def measured_record(name: str) -> Recording:
    """One measured clutter cell as it was received: offsets and imbalance are still in it."""
    if not os.environ.get("STREAMDET_TEST_DATA"):
        raise StreamdetError("set STREAMDET_TEST_DATA to the folder of measured cells")
    path = Path(os.environ["STREAMDET_TEST_DATA"], RECORDS[name].file)
    if path.suffix == ".npy":
        samples, pols = np.load(path).astype(np.float32).view(np.complex64)[:, None], ("HH",)
    else:
        recording = open_recording(path, prf=IPIX_LAYOUT.prf_hz)
        samples, pols = recording.read(), recording.layout.pols
    return Recording.of(samples, replace(IPIX_LAYOUT, cells=1, pols=pols), name, truth=Truth())


def corpus(
    count: int = 200,
    *,
    seed: int = 0,
    seconds: float = 20.0,
    leave_out: Collection[str] = (),
    with_40: bool = False,
    layouts: Sequence[Layout] = LAYOUTS,
) -> list[Scene]:
    """`count` scenes to train on. Measured and simulated ones alternate."""
    names = record_names(leave_out, with_40)
    return _mixed(names, count, 2 * seed, seconds, (0.0, TRAINING_SHARE), True, layouts)


def hard_scenes(count: int, *, seed: int = 0, seconds: float = 20.0) -> list[Scene]:
    """Simulated seas with traffic, and swaths too short for references, a third of them empty."""
    crowded = [replace(IPIX_LAYOUT, cells=36), replace(IPIX_LAYOUT, cells=28, pols=("HH", "VV"))]
    short = [replace(IPIX_LAYOUT, cells=cells) for cells in (1, 1, 4)] + [replace(_QUAD, cells=1)]
    seed, share = _HARD_SEEDS + 3 * seed, count // 5
    return [
        *simulated_scenes(2 * share, seed=seed, seconds=seconds, layouts=crowded, traffic=True),
        *simulated_scenes(2 * share, seed=seed + 1, seconds=2 * seconds, layouts=short),
        *simulated_scenes(share, seed=seed + 2, seconds=2 * seconds, layouts=short, targets=False),
    ]


def calibration_corpus(
    count: int = 48,
    *,
    seed: int = 0,
    seconds: float = 16.0,
    leave_out: Collection[str] = (),
    with_40: bool = False,
) -> list[Scene]:
    """Clutter alone that `corpus` does not hold: other seas, and the end of each record."""
    names = record_names(leave_out, with_40)
    scenes = _mixed(names, count, 2 * seed + 1, seconds, (TRAINING_SHARE, 1.0), targets=False)
    # In this order, every nth scene is still a fair sample of the records.
    return sorted(scenes, key=lambda scene: scene.group)


def _mixed(
    names: list[str],
    count: int,
    seed: int,
    seconds: float,
    part: tuple[float, float],
    targets: bool,
    layouts: Sequence[Layout] = LAYOUTS,
) -> list[Scene]:
    common = {"seed": seed, "seconds": seconds, "targets": targets}
    edges = np.cumsum([0, *(RECORDS[name].weight for name in names)])
    shares = np.diff(np.rint(edges / max(edges[-1], 1e-9) * (count // 2))).astype(int)
    measured = []
    for name, share in zip(names, shares, strict=True):
        opener, group = partial(measured_record, name), RECORDS[name].group
        measured += clutter_scenes(opener, share, part=part, group=group, **common)
    measured = [measured[at] for at in np.random.default_rng(seed).permutation(len(measured))]
    simulated = simulated_scenes(count - len(measured), layouts=layouts, **common)
    pairs = zip(measured, simulated, strict=False)
    return [scene for pair in pairs for scene in pair] + simulated[len(measured) :]
