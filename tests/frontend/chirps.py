"""Raw chirps from the physics of each waveform, for the tests of compression."""

import numpy as np

from streamdet.pulses import LIGHT_MPS

CARRIER_HZ, PRF_HZ, SPACING_M = 9.39e9, 1000.0, 15.0
BANDWIDTH_HZ = LIGHT_MPS / (2 * SPACING_M)
CHIRPS = {
    "fmcw": {"bandwidth": BANDWIDTH_HZ, "chirp_time": 500e-6, "sample_rate": 256e3},
    "lfm": {"bandwidth": BANDWIDTH_HZ, "chirp_time": 5e-6, "sample_rate": 1.25 * BANDWIDTH_HZ},
}
SAMPLES = {"fmcw": 128, "lfm": 144}


def raw(waveform, echoes, range_m, sign=1):
    """[pulse, sample], from echoes [pulse, scatterer] whose Doppler is positive as they close."""
    bandwidth_hz, time_s, rate_hz = CHIRPS[waveform].values()
    slope, t = sign * bandwidth_hz / time_s, np.arange(SAMPLES[waveform]) / rate_hz
    delay_s = 2 * np.asarray(range_m)[:, None] / LIGHT_MPS
    if waveform == "fmcw":
        shapes, echoes = np.exp(2j * np.pi * slope * delay_s * t), echoes.conj()
    else:
        since_s = t - delay_s
        lit = (since_s >= 0) & (since_s < time_s)
        shapes = lit * np.exp(1j * np.pi * slope * (since_s - time_s / 2) ** 2)
    return (echoes @ (shapes / np.linalg.norm(shapes, axis=1, keepdims=True))).astype("c8")


def noise(shape, seed=0):
    parts = np.random.default_rng(seed).standard_normal((*shape, 2), "f4") / np.float32(2**0.5)
    return parts.view("c8")[..., 0]


def boat(waveform, seconds=6, range_m=607.0, closing_mps=2.0, sign=1):
    """One echo, 25 dB over the noise once compressed."""
    doppler_hz = 2 * closing_mps * CARRIER_HZ / LIGHT_MPS
    echo = 18 * np.exp(2j * np.pi * doppler_hz * np.arange(seconds * 1000) / PRF_HZ)
    samples = raw(waveform, echo[:, None], [range_m], sign)
    return samples + noise(samples.shape)


def options(waveform, sign=1):
    chirp = CHIRPS[waveform] | {"bandwidth": sign * BANDWIDTH_HZ}
    return {"waveform": waveform, "carrier": CARRIER_HZ, **chirp}


def fields(waveform, sign=1):
    names = ("waveform", "carrier_hz", "bandwidth_hz", "chirp_time_s", "sample_rate_hz")
    return dict(zip(names, options(waveform, sign).values(), strict=True))
