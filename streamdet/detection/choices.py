"""The limits on what an operator may ask of the detector."""

from streamdet.errors import StreamdetError
from streamdet.pulses import HOP_S, whole_hops

MIN_PFA, MAX_PFA = 1e-5, 1e-1
MIN_OBSERVATION_S, MAX_OBSERVATION_S = 0.256, 4.096
DEFAULT_FALSE_TRACKS, MIN_FALSE_TRACKS, MAX_FALSE_TRACKS = 0.1, 1e-4, 1e4  # an hour


def check_false_tracks(per_hour: float) -> float:
    if not MIN_FALSE_TRACKS <= per_hour <= MAX_FALSE_TRACKS:
        raise StreamdetError(f"false-tracks-per-hour must be from 1e-4 to 1e4, not {per_hour:g}")
    return per_hour


def check_pfa(pfa: float) -> float:
    if not MIN_PFA <= pfa <= MAX_PFA:
        raise StreamdetError(f"pfa must be from 1e-5 to 1e-1, not {pfa:g}")
    return pfa


def check_observation(observation_s: float) -> float:
    """The nearest observation that is a whole number of hops."""
    if not MIN_OBSERVATION_S - HOP_S / 2 < observation_s <= MAX_OBSERVATION_S + HOP_S / 4:
        raise StreamdetError(
            f"observation must be from {MIN_OBSERVATION_S} to {MAX_OBSERVATION_S} seconds, "
            f"not {observation_s:g}"
        )
    return round(whole_hops(observation_s) * HOP_S, 3)
