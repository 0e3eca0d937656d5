"""Clutter-whitened spectrograms at four resolutions: what the default model sees."""

from dataclasses import dataclass

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.frontend.periodogram import hann, periodograms
from streamdet.frontend.sidelobes import leakage
from streamdet.frontend.spectrum import WINDOW_HOPS, doppler_rows, quietest_level
from streamdet.jit import kernel
from streamdet.pulses import ASSUMED_CARRIER_HZ, LIGHT_MPS, Layout

IMAGE_HOPS = 8
WRAP_ROWS = 5  # the Doppler axis is a circle, so this many rows are repeated past each end
CHIRPS_HZ_PER_S = 15.0 * np.arange(-5, 6)  # at X band: accelerations up to 1.2 m/s^2
CHIRP_GROUPS = (slice(0, 4), slice(4, 7), slice(7, 11))  # falling, nearly steady, rising
_GROUP_OF_CHIRP = np.repeat(range(3), [group.stop - group.start for group in CHIRP_GROUPS])
FLOOR, CEILING, SCALE = np.float32(-2.0), np.float32(14.0), np.float32(0.4)  # of a log ratio


@dataclass(frozen=True)
class Resolution:
    """A window of `hops` hops, once a hop. Its spectra are cut into `split` planes of rows."""

    hops: int
    split: int
    first_plane: int

    def planes(self, image_hops: int) -> slice:
        """The planes, oldest first, of the windows that lie within the latest `image_hops`."""
        stop = self.first_plane + self.split * (IMAGE_HOPS - self.hops + 1)
        return slice(stop - self.split * max(image_hops - self.hops + 1, 0), stop)


RESOLUTIONS = (
    Resolution(1, 1, 0),
    Resolution(2, 2, 8),
    Resolution(4, 4, 22),
    Resolution(8, 12, 42),
)
CLUTTER_PLANE = 54  # four planes of the clutter's level over the noise, then its variance
PRIOR_PLANE = 59  # three planes of radial speed, then the carrier and the image's length
PLANES = 64


class ImageMaker:
    """Makes images, float32 [cell, pol, plane, row], for one PRF and carrier."""

    def __init__(self, layout: Layout) -> None:
        self._hop, self.rows = layout.hop_pulses, doppler_rows(layout)
        carrier = LIGHT_MPS / layout.working_wavelength_m / ASSUMED_CARRIER_HZ
        self._tapers = {}
        for resolution in RESOLUTIONS:
            pulses = resolution.hops * self._hop
            time_s = (np.arange(pulses) - (pulses - 1) / 2) / layout.prf_hz
            tapers = hann(pulses)[None]
            if resolution.hops == IMAGE_HOPS:  # its bins are so fine that leakage matters less
                rates = CHIRPS_HZ_PER_S * min(carrier, 1.5)
                tapers = np.sqrt(tapers / tapers.sum())
                tapers = tapers * np.exp(-1j * np.pi * np.outer(rates, time_s**2))
            self._tapers[resolution] = tapers.astype(np.complex64)
        window = WINDOW_HOPS * self._hop, WINDOW_HOPS * self.rows
        self.leakage = {each: leakage(tapers, *window) for each, tapers in self._tapers.items()}
        turns = (np.arange(-WRAP_ROWS, self.rows + WRAP_ROWS) + 3 / 8) / self.rows
        speed_mps = ((turns + 0.5) % 1 - 0.5) * layout.prf_hz * layout.working_wavelength_m / 2
        near_zero = np.exp(-(speed_mps**2) / (2 * np.array([[0.5], [2.0]]) ** 2))
        side = 2 * speed_mps * near_zero[0]
        self._prior = np.vstack([near_zero, side, np.full_like(side, np.log(carrier))])

    def blank(self, cells: int, pols: int) -> np.ndarray:
        image = np.zeros((cells, pols, PLANES, self.rows + 2 * WRAP_ROWS), np.float32)
        image[:, :, PRIOR_PLANE : PLANES - 1] = self._prior
        return image

    def log_power(self, store: np.ndarray, end: int, resolution: Resolution) -> np.ndarray:
        """[cell, pol, spectrum, bin] of the window that ends at store[..., end].

        The longest window is integrated coherently along each chirp, and keeps the best of each
        group of chirps and pair of bins.
        """
        tapers, bins = self._tapers[resolution], resolution.hops * self.rows
        power = periodograms(store, end - tapers.shape[1], tapers, bins)
        if len(tapers) == 1:
            return np.log(power, power)
        best = np.empty((*power.shape[:2], len(CHIRP_GROUPS), bins // 2), np.float32)
        best_chirps(power, _GROUP_OF_CHIRP, best)
        return np.log(best, best)

    def whole(self, windows: np.ndarray, reference: np.ndarray, image_hops: int) -> np.ndarray:
        """The images of separate windows [example, pol, pulse], as the stream would show them."""
        image = self.blank(*windows.shape[:2])
        for resolution in RESOLUTIONS:
            planes = resolution.planes(image_hops)
            for age, plane in enumerate(range(planes.start, planes.stop, resolution.split)[::-1]):
                log_power = self.log_power(windows, windows.shape[2] - age * self._hop, resolution)
                whiten(log_power, reference, plane, plane, image)
        describe_clutter(reference, image)
        image[:, :, -1] = 1 - image_hops / IMAGE_HOPS
        return image


class WhitenedImages:
    """The image of every channel's latest hops. Only the newest windows are transformed."""

    def __init__(self, layout: Layout, image_hops: int) -> None:
        self._maker, self._image_hops = ImageMaker(layout), image_hops
        self.history_pulses = image_hops * layout.hop_pulses
        self.image = self._maker.blank(layout.cells, len(layout.pols))
        self.image[:, :, -1] = 1 - image_hops / IMAGE_HOPS

    def advance(self, front: FrontEnd, cells: slice) -> None:
        store, start = front.ring.span(self.history_pulses)
        reference, image = front.spectrum.reference[cells], self.image[cells]
        for resolution in RESOLUTIONS:
            if resolution.hops > self._image_hops:
                break
            if resolution.hops == WINDOW_HOPS:
                log_power = front.spectrum.own_log_power[cells, :, None]
            else:
                end = start + self.history_pulses
                log_power = self._maker.log_power(store[cells], end, resolution)
                spread = self._maker.leakage[resolution]
                log_power = front.spectrum.sidelobes.removed(
                    log_power, front.spectrum.reference, cells, spread
                )
            planes = resolution.planes(self._image_hops)
            whiten(log_power, reference, planes.start, planes.stop - resolution.split, image)
        describe_clutter(reference, image)


@kernel
def best_chirps(power: np.ndarray, group_of_chirp: np.ndarray, best: np.ndarray) -> None:
    """best[cell, pol, g, k] = the most of power[cell, pol, chirps of group g, 2k and 2k + 1]."""
    best[:] = 0
    for cell in range(power.shape[0]):
        for pol in range(power.shape[1]):
            for chirp, group in enumerate(group_of_chirp):
                x, out = power[cell, pol, chirp], best[cell, pol, group]
                for k in range(len(out)):
                    pair = x[2 * k] if x[2 * k] > x[2 * k + 1] else x[2 * k + 1]
                    out[k] = pair if pair > out[k] else out[k]


@kernel
def whiten(
    log_power: np.ndarray, reference: np.ndarray, oldest: int, newest: int, image: np.ndarray
) -> None:
    """Age the planes from `oldest` by one window, and write a new window at plane `newest`.

    Each 15.6 Hz row of log_power [cell, pol, spectrum, bin] gives its bins to successive planes,
    as SCALE clip(log_power - clutter, FLOOR, CEILING).
    """
    width = image.shape[3]
    rows = width - 2 * WRAP_ROWS
    per_row = log_power.shape[3] // rows
    split, step = per_row * log_power.shape[2], WINDOW_HOPS // per_row
    for cell in range(image.shape[0]):
        for pol in range(image.shape[1]):
            clutter, planes = reference[cell, pol], image[cell, pol]
            for plane in range(oldest, newest):
                older, newer = planes[plane], planes[plane + split]
                for row in range(width):
                    older[row] = newer[row]
            for index in range(split):
                x, j = log_power[cell, pol, index // per_row], index % per_row
                out = planes[newest + index]
                for row in range(rows):
                    ratio = x[row * per_row + j] - clutter[row * WINDOW_HOPS + j * step]
                    out[WRAP_ROWS + row] = SCALE * min(max(ratio, FLOOR), CEILING)
                _wrap(out)


@kernel
def describe_clutter(reference: np.ndarray, image: np.ndarray) -> None:
    """Write the reference's level over its quietest eighth, and the root of its variance.

    reference [cell, pol] holds the mean log spectrum, then its variance. Noise alone has 1.64.
    """
    bins = reference.shape[2] // 2
    rows = bins // WINDOW_HOPS
    for cell in range(image.shape[0]):
        for pol in range(image.shape[1]):
            clutter, spread = reference[cell, pol, :bins], reference[cell, pol, bins:]
            planes = image[cell, pol, CLUTTER_PLANE:]
            noise = quietest_level(clutter)
            for row in range(rows):
                variance = np.float32(0)
                for j in range(WINDOW_HOPS):
                    level = clutter[row * WINDOW_HOPS + j] - noise
                    planes[j, WRAP_ROWS + row] = SCALE * min(level, CEILING)
                    variance += spread[row * WINDOW_HOPS + j]
                excess = np.sqrt(variance * np.float32(1 / (1.64 * WINDOW_HOPS))) - np.float32(1)
                planes[WINDOW_HOPS, WRAP_ROWS + row] = min(excess, np.float32(1.5))
            for j in range(WINDOW_HOPS + 1):
                _wrap(planes[j])


@kernel
def _wrap(plane: np.ndarray) -> None:
    rows = len(plane) - 2 * WRAP_ROWS
    for row in range(WRAP_ROWS):
        plane[row] = plane[row + rows]
        plane[WRAP_ROWS + rows + row] = plane[WRAP_ROWS + row]
