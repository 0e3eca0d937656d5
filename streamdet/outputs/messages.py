"""Decisions and tracks as the messages that are published and printed."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamdet.detection.decisions import Decisions
from streamdet.detection.zones import Zone, guarding
from streamdet.outputs.geodesy import position
from streamdet.pulses import Clock, Layout
from streamdet.tracking.track import Track
from streamdet.transport.messages import Detection, Sighting, TrackReport

if TYPE_CHECKING:
    from streamdet.detection.offline import Step


def step_messages(step: Step, doppler_sign: int = 1, guards: Sequence[Zone] = ()) -> list[Sighting]:
    """The detections and the track reports, in order of time."""
    layout = step.layout
    hits = detection_messages(step.decisions, layout, step.clock, doppler_sign=doppler_sign)
    reports = [
        track_message(t, layout, step.clock, doppler_sign=doppler_sign, guards=guards)
        for t in step.tracks
    ]
    return sorted([*hits, *reports], key=lambda message: message.end_pulse)


def detection_messages(
    decisions: Decisions,
    layout: Layout,
    clock: Clock,
    *,
    latency_ms: float | None = None,
    doppler_sign: int = 1,
) -> list[Detection]:
    """One message for each detection, in order of time and then range.

    `doppler_sign` is -1 for a radar whose approaching targets have negative Doppler, so that
    `velocity_mps` is always positive towards the radar.
    """
    messages = []
    rows, indices = decisions.detected.nonzero()
    for row, index in zip(rows.tolist(), indices.tolist(), strict=True):
        end_pulse = int(decisions.end_pulse[row])
        azimuth_deg = float(decisions.azimuth_deg[row])
        doppler_hz = float(decisions.doppler_hz[row, index])
        messages.append(
            Detection(
                end_pulse=end_pulse,
                time=clock.at(end_pulse, layout),
                cell=index + 1,
                range_m=_rounded(layout.range_m(index), 2),
                azimuth_deg=_rounded(azimuth_deg, 3),
                velocity_mps=_rounded(layout.velocity_mps(doppler_sign * doppler_hz), 3),
                doppler_hz=_rounded(doppler_hz, 2),
                strength_db=_rounded(float(decisions.strength_db[row, index]), 1),
                score=float(decisions.score[row, index]),
                threshold=float(decisions.threshold[row, index]),
                latency_ms=_rounded(latency_ms, 3),
            )
        )
    return messages


def track_message(
    track: Track,
    layout: Layout,
    clock: Clock,
    *,
    doppler_sign: int = 1,
    guards: Sequence[Zone] = (),
) -> TrackReport:
    """The message for one track report. `doppler_sign` is as in `detection_messages`."""
    range_m = layout.range_m(track.index)
    latitude_deg, longitude_deg = position(layout, range_m, track.azimuth_deg)
    course_deg, speed_mps = track.over_ground(layout, doppler_sign) or (None, None)
    guarded, names = guarding(guards, layout, track.cell, track.azimuth_deg)
    return TrackReport(
        id=track.id,
        state=track.state,
        end_pulse=track.end_pulse,
        time=clock.at(track.end_pulse, layout),
        cell=track.cell,
        range_m=_rounded(range_m, 1),
        azimuth_deg=_rounded(track.azimuth_deg, 3),
        velocity_mps=_rounded(track.velocity_mps(layout, doppler_sign), 3),
        doppler_hz=_rounded(track.doppler_hz, 2),
        strength_db=_rounded(track.strength_db, 1),
        latitude_deg=_rounded(latitude_deg, 6),
        longitude_deg=_rounded(longitude_deg, 6),
        age_s=round(track.age_s, 3),
        unseen_s=round(track.unseen_s, 3),
        length_m=_rounded(track.length_m, 0),
        course_deg=None if course_deg is None else round(course_deg, 1) % 360,
        speed_mps=_rounded(speed_mps, 2),
        alarm=guarded and track.was_confirmed,
        guard_zones=list(names),
        was_confirmed=track.was_confirmed,
    )


def _rounded(value: float | None, digits: int) -> float | None:
    """Several times quicker than `round` with digits, which goes through decimal text."""
    if value is None or not math.isfinite(value):
        return None
    return round(value * 10**digits) / 10**digits
