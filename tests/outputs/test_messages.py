import json
from dataclasses import replace

import numpy as np
import pytest

from streamdet import Decisions, Layout
from streamdet.detection.decisions import PER_CELL
from streamdet.outputs.messages import detection_messages, track_message
from streamdet.outputs.terminal import describe
from streamdet.pulses import Clock
from streamdet.tracking.track import Track
from streamdet.transport.messages import Status

SITE = Layout(1000, 3, ("HH",), 1822.0, 15.0, 9.39e9, latitude_deg=45.0, longitude_deg=-63.0)
TRACK = Track(7, "confirmed", 3000, 2.0, 0.0, 100.0, 12.0, 4.0, 0.0, True, 0.0, 0.0, 1.0)


def one_detection(azimuth_deg):
    real, detected = np.full((1, 3), 100, np.float32), np.array([[False, True, False]])
    cells = dict.fromkeys(PER_CELL, real) | {
        "threshold": real / 2,
        "detected": detected,
        "live": detected,
    }
    return Decisions(end_pulse=np.array([3000]), azimuth_deg=np.array([azimuth_deg]), **cells)


def test_a_detection_has_its_place_time_and_speed():
    (message,) = detection_messages(one_detection(128.9), SITE, Clock(1000, 50.0), latency_ms=2)
    message = message.plain()
    expected = {"cell": 2, "range_m": 1837, "azimuth_deg": 128.9, "time": 52, "end_pulse": 3000}
    expected |= {"velocity_mps": 1.596, "score": 100, "threshold": 50, "latency_ms": 2}
    assert {key: message[key] for key in expected} == expected
    assert describe(message).startswith("00:00:52.000Z  detection  cell  2  1837 m  128.9 deg")


def test_nothing_is_invented():
    bare = Layout(1000, 3)
    (detection,) = detection_messages(one_detection(np.nan), bare, Clock())
    track = track_message(replace(TRACK, azimuth_deg=None), bare, Clock())
    for message in (detection.plain(), track.plain()):
        assert {message[k] for k in ("time", "range_m", "azimuth_deg", "velocity_mps")} == {None}
        assert json.loads(json.dumps(message, allow_nan=False)) == message
        assert "None" not in describe(message)
    assert track.latitude_deg is None


def test_a_nautical_mile_north_is_a_minute_of_latitude():
    message = track_message(TRACK, SITE, Clock())
    assert message.latitude_deg == pytest.approx(45 + 1 / 60, abs=1e-5)
    assert message.longitude_deg == -63


def test_the_doppler_sign_turns_the_speed():
    assert track_message(TRACK, SITE, Clock(), doppler_sign=-1).velocity_mps == -1.596


def test_a_status_line_gives_the_cause_and_the_losses():
    status = Status(0.0, 1.0, "bad feed", "The header has no version.", "cfar", 0.512, 1e-3)
    status.counters.pulses_missed = 64
    line = describe(status.plain())
    assert "bad feed" in line
    assert "The header has no version." in line
    assert "64 pulses lost" in line
