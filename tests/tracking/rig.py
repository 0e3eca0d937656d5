"""Scenes of decisions, for a tracker with no detector."""

import math

import numpy as np

from streamdet import Decisions, Layout
from streamdet.tracking.tracker import Tracker

LAYOUT = Layout(1000, 14, ("HH",), 2000.0, 15.0, 9.39e9)


class Scene:
    """Decisions written by hand: clutter that stays the same for a window, and echoes."""

    def __init__(self, seconds, layout=LAYOUT, seed=0):
        rng = np.random.default_rng(seed)
        self.layout = layout
        self.end_pulse = np.arange(layout.hop_pulses, layout.pulses(seconds), layout.hop_pulses)
        self.time_s = self.end_pulse / layout.prf_hz
        self.azimuth_deg = np.full(len(self.time_s), 90.0)
        windows = np.arange(len(self.time_s)) // 8
        shape = (windows[-1] + 1, layout.cells)
        self.rarity = -np.log10(rng.random(shape, np.float32) + 1e-9)[windows]
        self.doppler_hz = rng.uniform(-250, 250, shape).astype("f4")[windows]
        self.strength_db = np.full_like(self.rarity, 6)

    def echo(self, offset_m, start_s=0, end_s=np.inf, speed_mps=0.0, doppler_hz=None, rarity=8):
        if doppler_hz is None:
            doppler_hz = math.remainder(-2 * speed_mps / self.layout.working_wavelength_m, 1000)
        centre_m = offset_m + speed_mps * self.time_s[:, None]
        off_m = np.abs(np.arange(self.layout.cells) * self.layout.spacing_m - centre_m)
        strength_db = 30 - 20 * (off_m / max(30, self.layout.spacing_m)) ** 2
        lit = (strength_db > 9) & ((start_s <= self.time_s) & (self.time_s < end_s))[:, None]
        lit &= strength_db > self.strength_db
        self.rarity[lit], self.doppler_hz[lit] = rarity, doppler_hz
        self.strength_db[lit] = strength_db[lit]
        return self

    def decisions(self, rows=slice(None)):
        live = np.ones(self.rarity.shape, bool)
        parts = {
            name: getattr(self, name)
            for name in ("end_pulse", "azimuth_deg", "rarity", "doppler_hz", "strength_db")
        }
        parts |= {"score": self.rarity, "threshold": self.rarity, "detected": ~live, "live": live}
        return Decisions(**{name: part[rows] for name, part in parts.items()})

    def alarms(self, observation_s=0.512, zones=(), rows=slice(None)):
        return alarms(Tracker(self.layout, observation_s, zones).update(self.decisions(rows)))


def alarms(reports):
    """The reports of each track from its confirmation on."""
    ids = sorted({track.id for track in reports if track.was_confirmed})
    return [[track for track in reports if track.id == id and track.was_confirmed] for id in ids]
