"""A boat in raw chirps."""

import numpy as np

from streamdet.pulses import LIGHT_MPS
from tools.figures.chirps import CARRIER_HZ, PRF_HZ, noise, raw


def boat(waveform, seconds=6, range_m=607.0, closing_mps=2.0, sign=1):
    """One echo, 25 dB over the noise once compressed."""
    doppler_hz = 2 * closing_mps * CARRIER_HZ / LIGHT_MPS
    echo = 18 * np.exp(2j * np.pi * doppler_hz * np.arange(seconds * 1000) / PRF_HZ)
    samples = raw(waveform, echo[:, None], [range_m], sign)
    return samples + noise(samples.shape)
