"""What describes a sea, and the receiver that looks at it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.recordings.simulator.slow import log_uniform


@dataclass(frozen=True)
class Receiver:
    """Levels are in ADC counts. The defaults are like IPIX's in 1993."""

    noise_counts: float = 1.2  # RMS of I, and of Q
    zero_counts: complex = 137.3 + 136.4j
    cell_offset_counts: float = 0.12  # RMS of each cell's own zero level, in I and in Q
    phase_error_deg: float = -5.0
    q_gain: float = 1.03
    cross_gain_db: float = 3.0  # of the HV and VH receiver over the HH and VV one
    quantised: bool = True  # round to whole counts, and clip at 0 and 254

    @classmethod
    def ideal(cls) -> Receiver:
        """Adds noise of power 1, and nothing else."""
        return cls(math.sqrt(0.5), 0j, 0.0, 0.0, 1.0, 0.0, quantised=False)

    @classmethod
    def random(cls, rng: np.random.Generator, cnr_db: float) -> Receiver:
        """One whose gain suits clutter this strong: from a few codes to some clipping."""
        most_counts = 35 / math.sqrt(1 + 10 ** (cnr_db / 10))
        noise_counts = log_uniform(rng, min(0.35, most_counts), min(most_counts, 12))
        return cls(
            noise_counts=noise_counts,
            zero_counts=complex(*rng.uniform(124, 139, 2)),
            cell_offset_counts=min(noise_counts * rng.uniform(0, 0.35), 0.3),
            phase_error_deg=rng.uniform(-8, 3),
            q_gain=rng.uniform(0.96, 1.06),
            cross_gain_db=rng.uniform(0, 6),
            quantised=bool(rng.random() < 0.5) and noise_counts >= 0.35,
        )


@dataclass(frozen=True)
class Sea:
    """Three populations of scatterers: ripples (Bragg), whitecaps, and short bursts (spikes).

    Speeds are radial, and positive for a positive Doppler shift. At X band 1 m/s is 63 Hz.
    """

    cnr_db: float = 18.0  # mean HH clutter power over the noise
    vv_db: float = 2.0  # VV clutter over HH
    cross_db: float = -8.0  # HV and VH clutter over HH

    wave_period_s: float = 8.0
    wave_angle_deg: float = 20.0  # between the beam and where the waves come from
    swell_db: float = 3.5  # RMS modulation of the power by the waves
    orbital_mps: float = 0.25  # RMS modulation of the speed by the waves
    texture_db: float = 3.0  # RMS modulation of the power apart from the waves
    texture_s: float = 0.6  # its correlation time
    eddy_mps: float = 0.08  # RMS modulation of the speed apart from the waves

    drift_mps: float = 0.6  # mean speed of the ripples
    width_mps: float = 0.3  # RMS width of their spectrum at one moment
    flatness: float = 0.75  # of each population's line: 0.2 is peaked, 1 has a flat top
    skew: float = 0.0  # -0.6 to 0.6: its long side is towards this sign of Doppler
    ripple_sway: float = 0.6  # the ripples' share of the two modulations of the speed
    whitecap_share: float = 0.2  # of the HH power that is not in bursts
    whitecap_mps: float = 0.5  # their speed over the ripples'
    whitecap_width_mps: float = 0.55

    burst_share: float = 0.35  # of the HH power
    burst_duty: float = 0.1  # mean number of bursts under way in a cell
    burst_s: float = 0.3  # their median length at half power
    burst_spread_db: float = 4.5  # standard deviation of their peaks
    burst_mps: float = 0.35  # mean speed over the ripples'
    burst_scatter_mps: float = 0.25  # standard deviation from one burst to the next
    burst_width_mps: float = 0.25
    narrow_share: float = 0.2  # of the bursts: as narrow in Doppler as a target
    vv_spikiness: float = 0.3  # VV's share of whitecaps and bursts, over HH's

    resolution_m: float = 30.0  # half-power width of the range response
    falloff_db: float = 0.0  # how much weaker the last cell's clutter is than the first's
    edge_db: float = 0.0  # a step in the clutter's power
    edge_at: float = 0.5  # where the step is, as a share of the swath
    cell_spread_db: float = 0.0  # standard deviation of each cell's own mean power
    receiver: Receiver = field(default_factory=Receiver)

    def unclipped(self) -> Sea:
        """The same sea, through a receiver whose ADC has room for ships."""
        return replace(self, receiver=replace(self.receiver, quantised=False))

    @classmethod
    def preset(cls, name: str) -> Sea:
        if name not in PRESETS:
            raise StreamdetError(f"no sea is called {name!r}: choose from {', '.join(PRESETS)}")
        return PRESETS[name]

    @classmethod
    def random(cls, rng: np.random.Generator) -> Sea:
        """Any sea from noise alone to a gale, seen from any side by any receiver."""
        kind = rng.choice(["noise", "calm", "open"], p=[0.06, 0.16, 0.78])
        sea = _random_open_sea(rng)
        if kind == "noise":
            sea = replace(sea, cnr_db=rng.uniform(-25, -3))
        elif kind == "calm":
            sea = _calmed(sea, rng)
        strongest_db = sea.cnr_db + max(0, sea.vv_db, sea.cross_db + 6)
        return replace(sea, receiver=Receiver.random(rng, strongest_db))


def _random_open_sea(rng: np.random.Generator) -> Sea:
    # Looking across the wind, the mean speed is near zero and so are the offsets from it.
    upwind = math.cos(rng.uniform(0, math.pi))
    width_mps = log_uniform(rng, 0.1, 0.9)
    return Sea(
        cnr_db=rng.uniform(0, 34),
        vv_db=rng.uniform(-4, 8),
        cross_db=rng.uniform(-20, -3),
        wave_period_s=rng.uniform(3.5, 12),
        wave_angle_deg=math.degrees(math.acos(upwind)) + rng.normal(0, 30),
        swell_db=rng.uniform(1, 6),
        orbital_mps=rng.uniform(0.05, 0.55),
        texture_db=rng.uniform(0.5, 5.5),
        texture_s=log_uniform(rng, 0.15, 3),
        eddy_mps=rng.uniform(0.02, 0.3),
        drift_mps=upwind * log_uniform(rng, 0.3, 2.8) + rng.normal(0, 0.15),
        width_mps=width_mps,
        flatness=rng.uniform(0.3, 1),
        skew=upwind * rng.uniform(0, 0.55),
        ripple_sway=rng.uniform(0.1, 1),
        whitecap_share=rng.uniform(0, 0.5),
        whitecap_mps=upwind * rng.uniform(0.1, 1.3),
        whitecap_width_mps=min(width_mps * rng.uniform(1, 2.5), 1.3),
        burst_share=rng.uniform(0, 0.9),
        burst_duty=log_uniform(rng, 0.02, 1.2),
        burst_s=log_uniform(rng, 0.15, 0.7),
        burst_spread_db=rng.uniform(3, 9),
        burst_mps=upwind * rng.uniform(0, 1),
        burst_scatter_mps=rng.uniform(0.1, 0.5),
        burst_width_mps=log_uniform(rng, 0.1, 0.6),
        narrow_share=rng.uniform(0, 0.4),
        vv_spikiness=rng.uniform(0.05, 0.8),
        resolution_m=log_uniform(rng, 8, 36),
        falloff_db=rng.uniform(-2, 8) * (rng.random() < 0.4),
        edge_db=rng.uniform(-10, 10) * (rng.random() < 0.1),
        edge_at=rng.uniform(0.15, 0.85),
        cell_spread_db=rng.uniform(0, 1.2),
    )


def _calmed(sea: Sea, rng: np.random.Generator) -> Sea:
    """Nearly Gaussian water with a narrow line, which may show in VV alone."""
    width_mps = log_uniform(rng, 0.04, 0.2)
    return replace(
        sea,
        cnr_db=rng.uniform(-14, 16),
        vv_db=rng.uniform(2, 16),
        wave_period_s=rng.uniform(2, 8),
        swell_db=rng.uniform(0, 2),
        orbital_mps=rng.uniform(0.01, 0.1),
        texture_db=rng.uniform(0, 2),
        eddy_mps=rng.uniform(0, 0.04),
        drift_mps=rng.uniform(-0.6, 0.6),
        width_mps=width_mps,
        whitecap_share=rng.uniform(0, 0.15),
        whitecap_mps=rng.uniform(-0.5, 0.5),  # the Bragg line of the receding ripples
        whitecap_width_mps=width_mps * rng.uniform(1, 2),
        burst_share=rng.uniform(0, 0.1) * (rng.random() < 0.4),
    )


PRESETS = {
    "noise": Sea(
        cnr_db=-7, swell_db=5, drift_mps=-0.25, width_mps=0.4, whitecap_mps=-0.2, burst_mps=0,
        burst_share=0.2, receiver=Receiver(noise_counts=0.33),
    ),
    "calm": Sea(
        cnr_db=-8, vv_db=12, wave_period_s=4, swell_db=1, orbital_mps=0.02, texture_db=0.8,
        eddy_mps=0.02, drift_mps=-0.31, width_mps=0.11, flatness=0.5, whitecap_share=0.02,
        whitecap_width_mps=0.12, burst_share=0.0,
    ),
    "swell": Sea(
        cnr_db=12, wave_period_s=10, swell_db=6, orbital_mps=0.2, texture_db=2.5, texture_s=0.3,
        drift_mps=-0.35, width_mps=0.33, skew=-0.3, ripple_sway=0.4, whitecap_mps=-0.2,
        whitecap_width_mps=0.45, burst_share=0.55, burst_duty=0.15, burst_s=0.2, burst_spread_db=8,
        burst_mps=-0.25, burst_scatter_mps=0.45, receiver=Receiver(noise_counts=0.5),
    ),
    "moderate": Sea(),
    "spiky": Sea(
        cnr_db=22, vv_db=-1, wave_period_s=6, swell_db=2.5, orbital_mps=0.1, texture_db=4,
        texture_s=0.2, eddy_mps=0.15, drift_mps=0.6, width_mps=0.32, whitecap_mps=0.3,
        whitecap_width_mps=0.4, burst_share=0.85, burst_duty=0.4, burst_s=0.2, burst_spread_db=8.5,
        burst_mps=0.35, burst_scatter_mps=0.3, receiver=Receiver(noise_counts=0.45),
    ),
    "rough": Sea(
        cnr_db=29, wave_period_s=9, swell_db=2.3, orbital_mps=0.4, texture_db=1.5, texture_s=1.2,
        drift_mps=1.25, width_mps=0.55, flatness=1, skew=0.5, ripple_sway=0.15, whitecap_share=0.4,
        whitecap_mps=1.1, whitecap_width_mps=0.75, burst_share=0.4, burst_duty=0.3, burst_s=0.6,
        burst_mps=1.8, burst_scatter_mps=0.6, burst_width_mps=0.6, narrow_share=0.03,
        receiver=Receiver(noise_counts=0.45),
    ),
}  # fmt: skip
