"""Raw chirps from the physics of each waveform, and what compressing them costs."""

from dataclasses import replace
from itertools import product

import numpy as np

from streamdet import Detector, Layout
from streamdet.pulses import LIGHT_MPS
from streamdet.recordings.simulator import Target, simulate
from tools.figures.study import HH, SEED, unseen_sea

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


def options(waveform, sign=1):
    chirp = CHIRPS[waveform] | {"bandwidth": sign * BANDWIDTH_HZ}
    return {"waveform": waveform, "carrier": CARRIER_HZ, **chirp}


def fields(waveform, sign=1):
    names = ("waveform", "carrier_hz", "bandwidth_hz", "chirp_time_s", "sample_rate_hz")
    return dict(zip(names, options(waveform, sign).values(), strict=True))


def _pds(model, index):
    """With ideal compression, the same 1.5 dB weaker, and then each kind of raw samples.

    The sea's scatterers lie in the middle of the ideal cells, and the target anywhere in its own.
    """
    rng, layout = np.random.default_rng([SEED, index, 2]), replace(HH, cells=64)
    target = replace(Target.random(rng, layout, -5.0, kind="floating"), offset_m=450.0, speed_mps=0)
    sea = unseen_sea(index).unclipped()
    clutter, lit = (simulate(sea, t, layout, 30, SEED + index).read()[:, 0] for t in ([], [target]))
    lit, clutter = lit - clutter.mean(axis=0), clutter - clutter.mean(axis=0)
    range_m, at_m = SPACING_M * np.arange(64), 450.0 + rng.uniform(-7.5, 7.5)
    echo, spread = (lit - clutter)[:, 30:31], np.sinc((range_m - at_m) / SPACING_M)
    scenes = [
        (Layout(PRF_HZ, 64, first_range_m=0.0, spacing_m=SPACING_M), clutter + gain * echo * spread)
        for gain in (1, 10 ** (-1.5 / 20))
    ]
    for form in ("fmcw", "fmcw-real", "lfm"):
        waveform = form.removesuffix("-real")
        samples = raw(waveform, np.hstack([clutter, echo]), [*range_m, at_m])
        radar = Layout(PRF_HZ, SAMPLES[waveform], **fields(waveform) | {"waveform": form})
        scenes.append((radar, samples.real if form == "fmcw-real" else samples))
    pds = []
    for radar, samples in scenes:
        detector = Detector(radar, model, tracking=False)
        score, cells = detector.push(samples).score, detector.layout
        cell_m = cells.range_m(np.arange(cells.cells))
        threshold = np.quantile(
            score[:, (abs(cell_m - at_m) > 60) & (abs(cell_m - 450) < 400)], 0.99
        )
        pds.append(np.mean(score[:, abs(cell_m - at_m).argmin()] > threshold))
    return pds


def compression_loss(study, seas=16):
    yield ["Ideal", "Ideal, 1.5 dB weaker", "`fmcw`", "`fmcw`, real", "`lfm`"]
    yield np.mean(study.each(_pds, *product([study.model], range(seas))), axis=0).tolist()
