"""Simulated echoes to add to windows of clutter."""

from dataclasses import replace

import numpy as np

from streamdet.frontend.periodogram import Periodograms, hann
from streamdet.frontend.spectrum import doppler_rows
from streamdet.pulses import Layout
from streamdet.recordings.simulator import Target
from streamdet.recordings.simulator.slow import chunks, log_uniform
from streamdet.recordings.simulator.target import Echo
from streamdet.scorers.default.images import IMAGE_HOPS

KINDS = {"floating": 0.68, "moving": 0.24, "steady": 0.08}
BROAD_SHARE = 0.06  # boats and birds, whose echo is no clean line
SWEPT_SHARE = 0.08  # seen through a beam that sweeps past
NEAR_BINS = np.arange(-10, 11)  # 40 Hz
SECONDS = 4.0


class Echoes:
    """A store of random targets' echoes in all four polarizations."""

    def __init__(self, layout: Layout, count: int, rng: np.random.Generator) -> None:
        taper, bins = hann(IMAGE_HOPS * layout.hop_pulses), IMAGE_HOPS * doppler_rows(layout)
        self._spectra = Periodograms(taper[None], bins, log=False)
        pulses = layout.pulses(SECONDS)
        self._samples = np.empty((count, len(layout.pols), pulses), np.complex64)
        self._broad = rng.random(count) < BROAD_SHARE
        for out, broad in zip(self._samples, self._broad, strict=True):
            kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
            target = Target.random(rng, layout, 0.0, kind=kind)
            if broad:
                width_hz = log_uniform(rng, 3, 20)
                target = replace(target, diffuse_share=rng.uniform(0.5, 1), diffuse_hz=width_hz)
            # It is held in its cell, and given its speed afterwards as a Doppler shift.
            still = replace(target, offset_m=0.0, speed_mps=0.0)
            echo = Echo(still, layout, np.ones((len(layout.pols), 1)), rng)
            samples = np.zeros((pulses, len(layout.pols), 1), np.complex64)
            for chunk in chunks(layout, pulses):
                echo.add(samples[chunk.first_pulse :], chunk)
            doppler_hz = 2 * target.speed_mps / layout.working_wavelength_m
            turn = np.exp(2j * np.pi * doppler_hz / layout.prf_hz * np.arange(pulses))
            out[:] = samples[:, :, 0].T * turn

    def add(self, windows: np.ndarray, clutter: np.ndarray, rng: np.random.Generator) -> None:
        """Add an echo to each of windows [example, pol, pulse], whose mean log spectra are given.

        Most are near the limit of detection at their own Doppler, against a clutter halfway between
        the usual and that window's. Against the usual they would vanish in each big wave, which
        would then score as a likely hiding place for seconds on end. The rest are set against the
        whole power, up to very strong.
        """
        count, pols, pulses = windows.shape
        which = rng.integers(len(self._samples), size=count)
        starts = rng.integers(self._samples.shape[2] - pulses, size=count)
        views = np.lib.stride_tricks.sliding_window_view(self._samples, pulses, axis=2)
        echo = views[which, :pols, starts]
        swept = np.flatnonzero(rng.random(count) < SWEPT_SHARE)
        off_beam = np.linspace(-0.5, 0.5, pulses) - rng.uniform(-0.5, 0.5, (len(swept), 1, 1))
        off_beam *= rng.uniform(0.5, 2, (len(swept), 1, 1))  # beamwidths in a window
        echo[swept] *= np.exp(-4 * np.log(2) * off_beam**2, dtype=np.float32)
        echo /= np.sqrt(np.mean(abs(echo) ** 2, axis=(1, 2), keepdims=True)) + 1e-20
        turn = np.angle(np.sum(echo[:, 0, 1:] * echo[:, 0, :-1].conj(), axis=1)) / (2 * np.pi)
        density = np.exp(clutter + np.euler_gamma)
        near = np.rint(turn * self._spectra.shape[1]).astype(int)[:, None, None] + NEAR_BINS
        present = self._spectra(windows, 0)[:, :, 0]
        at_doppler = np.take_along_axis(present, near % present.shape[2], axis=2).mean(axis=2)
        usual = density[np.arange(count), :, np.rint(turn * clutter.shape[2]).astype(int)]
        at_doppler = np.sqrt(at_doppler) * np.sqrt(usual)
        # A spectrum is power per pulse, so twice the pulses integrate to twice the line.
        near_limit = at_doppler * _power(rng, count, -18 - pols / 2, 6) * 512 / pulses
        any_level = density.mean(axis=2) * _power(rng, count, -15, 22)
        any_level *= np.where(rng.random((count, 1)) < 0.1, _power(rng, count, 0, 35), 1)
        power = np.where(rng.random((count, 1)) < 0.7, near_limit, any_level)
        power *= np.where(self._broad[which, None], 10, 1)
        if pols > 1:  # now and then a polarization hears nothing of it
            power[:, 1:] *= rng.random((count, pols - 1)) > 0.15
        windows += echo * np.sqrt(power, dtype=np.float32)[..., None]


def _power(rng: np.random.Generator, count: int, low_db: float, high_db: float) -> np.ndarray:
    return 10 ** (rng.uniform(low_db, high_db, (count, 1)) / 10)
