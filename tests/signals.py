"""Plain signals, and small sums on them, for the tests of every part."""

import numpy as np

from streamdet import Block


def noise(seed, *shape):
    """Complex Gaussian samples of power 1."""
    parts = np.random.default_rng(seed).normal(0, np.sqrt(0.5), (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def tone(doppler_hz, pulses, prf_hz=1000.0):
    return np.exp(2j * np.pi * doppler_hz / prf_hz * np.arange(pulses)).astype(np.complex64)


def off_deg(a, b):
    return abs((a - b + 180) % 360 - 180)


def follow(front, samples):
    """Turns after each hop of these samples, which continue the front end's stream."""
    return front.follow([Block(front.layout, samples, front.end_pulse)])
