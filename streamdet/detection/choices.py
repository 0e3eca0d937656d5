"""The limits on what an operator may ask of the detector."""

from collections.abc import Sequence
from dataclasses import replace

from streamdet.errors import StreamdetError
from streamdet.pulses import HOP_S, Layout, pol_names

MIN_PFA, MAX_PFA = 1e-5, 1e-1
MIN_OBSERVATION_S, MAX_OBSERVATION_S = 0.256, 4.096


def check_pfa(pfa: float) -> float:
    if not MIN_PFA <= pfa <= MAX_PFA:
        raise StreamdetError(f"pfa must be from 1e-5 to 1e-1, not {pfa:g}")
    return pfa


def observation_hops(observation_s: float) -> int:
    """The whole number of hops nearest to an observation time."""
    if not MIN_OBSERVATION_S - HOP_S / 2 < observation_s <= MAX_OBSERVATION_S + HOP_S / 4:
        raise StreamdetError(
            f"observation must be from {MIN_OBSERVATION_S} to {MAX_OBSERVATION_S} seconds, "
            f"not {observation_s:g}"
        )
    return round(observation_s / HOP_S)


def choose_pols(
    layout: Layout, pol: Sequence[str] | str | None
) -> tuple[Layout, slice | list[int]]:
    """The layout with only the chosen polarizations, and their index on the stream's axis."""
    if pol is None:
        return layout, slice(None)
    chosen = pol_names(pol)
    if not chosen or not set(chosen) <= set(layout.pols):
        raise StreamdetError(
            f"pol must be among the data's {', '.join(layout.pols)}, not {','.join(chosen)!r}"
        )
    index = [at for at, name in enumerate(layout.pols) if name in chosen]
    return replace(layout, pols=tuple(layout.pols[at] for at in index)), index
