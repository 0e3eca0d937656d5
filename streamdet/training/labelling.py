"""Which cells of a user's files hold a target, and the scenes that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from streamdet.errors import StreamdetError
from streamdet.recordings import Recording, Truth
from streamdet.training.clutter import clutter_scenes
from streamdet.training.scenes import Opener, Scene, dwell_scene
from streamdet.training.train import fitted_share, hold_out

SPILL_M = 30.0  # IPIX's targets reach up to two 15 m cells to either side
MIN_SECONDS = 3.0  # a detector decides nothing sooner

# Clutter is reused, with other targets, until there are this many scenes of it.
CLUTTER_SCENES = 100
HELD_OUT_CLUTTER_SCENES = 16

log = structlog.get_logger()


@dataclass(frozen=True)
class Labelled:
    """A file, its truth, and who says so."""

    opener: Opener
    truth: Truth
    origin: str

    def scene(self) -> Scene:
        return dwell_scene(self.opener, self.truth)


def label(
    opener: Opener,
    target_cell: int | None = None,
    span: tuple[int, int] | None = None,
    clutter_only: bool = False,
) -> Labelled:
    """The IPIX table's or the simulator's truth where there is one, and otherwise the user's."""
    recording = opener()
    if recording.seconds < MIN_SECONDS:
        raise StreamdetError(
            f"{recording.name} lasts {recording.seconds:.1f} s, and {MIN_SECONDS:g} s are needed"
        )
    if None in (recording.layout.spacing_m, recording.layout.carrier_hz):
        log.info("unless stated, processing assumes 15 m cells and X band", file=recording.name)
    if recording.dwell:
        return Labelled(opener, recording.dwell.truth, "measured; the IPIX table's labels")
    if recording.truth is not None:
        return Labelled(opener, recording.truth, "simulated; its own labels")
    if clutter_only:
        return Labelled(opener, Truth(), "stated to be clutter only")
    if target_cell is None:
        raise StreamdetError(
            f"{recording.name} does not say where its target is: "
            "give --target-cell N, or --clutter-only"
        )
    span = _checked_span(recording, target_cell, span)
    origin = f"stated: cell {target_cell}, span {span[0]}-{span[1]}"
    return Labelled(opener, Truth.stationary(target_cell, span), origin)


def _checked_span(
    recording: Recording, target_cell: int, span: tuple[int, int] | None
) -> tuple[int, int]:
    cells = recording.layout.cells
    if not 1 <= target_cell <= cells:
        raise StreamdetError(f"{recording.name} has cells 1 to {cells}, not {target_cell}")
    spill = max(round(SPILL_M / recording.layout.working_spacing_m), 1)
    first, last = span or (target_cell - spill, target_cell + spill)
    if not first <= target_cell <= last:
        raise StreamdetError(f"the span {first}-{last} must include the target cell {target_cell}")
    return max(first, 1), min(last, cells)


def training_scenes(
    files: Sequence[Labelled], *, seed: int, effort: float = 1.0
) -> tuple[list[Scene], list[Scene]]:
    """Scenes to fit and scenes to calibrate on. Files of clutter alone get simulated targets."""
    scenes, held_out = hold_out([file.scene() for file in files if file.truth.paths])
    clutter = [file.opener for file in files if not file.truth.paths]
    # Beside real targets, simulated ones must not take over.
    wanted = max(CLUTTER_SCENES * effort, 6) * len(clutter) / len(files)
    for opener in clutter:
        cut = fitted_share(opener().seconds)
        scenes += clutter_scenes(opener, math.ceil(wanted / len(clutter)), seed=seed, part=(0, cut))
        count = math.ceil(min(wanted, HELD_OUT_CLUTTER_SCENES) / len(clutter))
        held_out += clutter_scenes(opener, count, seed=seed, part=(cut, 1), targets=False)
    return scenes, held_out
