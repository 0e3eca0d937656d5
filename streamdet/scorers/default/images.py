"""Clutter-whitened spectrograms at four resolutions: what the default model sees."""

import numpy as np

from streamdet.frontend.clutter import quietest_level
from streamdet.frontend.periodogram import Periodograms, hann
from streamdet.frontend.removal import ABSENT, leakage, remove_lines
from streamdet.frontend.spectrum import WINDOW_HOPS, doppler_rows
from streamdet.jit import kernel
from streamdet.pulses import ASSUMED_CARRIER_HZ, LIGHT_MPS, Layout

IMAGE_HOPS = 8
WRAP_ROWS = 5  # the Doppler axis is a circle, so this many rows are repeated past each end
CHIRPS_HZ_PER_S = 15.0 * np.arange(-5, 6)  # at X band: accelerations up to 1.2 m/s^2
CHIRP_GROUPS = (0,) * 4 + (1,) * 3 + (2,) * 4  # falling, nearly steady, rising
FLOOR, CEILING, SCALE = np.float32(-2.0), np.float32(14.0), np.float32(0.4)  # of a log ratio


# The hops in a window; then its first plane. Each window's bins are dealt to planes of rows.
FIRST_PLANE = {1: 0, 2: 8, 4: 22, 8: 42}
CLUTTER_PLANE = 54  # four planes of the clutter's level over the noise, then its variance
PRIOR_PLANE = 59  # three planes of radial speed, then the carrier and the image's length
PLANES = 64


class ImageMaker:
    """Makes images, float32 [cell, pol, plane, row], for one PRF, carrier and length in hops.

    A window of each length ends at every hop. The longest is integrated coherently along each
    chirp, and keeps the best of each group of chirps and pair of bins.
    """

    def __init__(self, layout: Layout, image_hops: int = IMAGE_HOPS) -> None:
        hop, self.rows, self._hops = layout.hop_pulses, doppler_rows(layout), image_hops
        carrier = LIGHT_MPS / layout.working_wavelength_m / ASSUMED_CARRIER_HZ
        self.pulses, self._parts = image_hops * hop, []
        for hops in (hops for hops in FIRST_PLANE if hops <= image_hops):
            tapers, bins, count = hann(hops * hop)[None], hops * self.rows, image_hops - hops + 1
            if hops < IMAGE_HOPS:
                delays = range(0, count * hop, hop)
                spectra = Periodograms(tapers.repeat(count, axis=0), bins, delays=delays)
            else:  # its bins are so fine that leakage matters less
                time_s = (np.arange(hops * hop) - (hops * hop - 1) / 2) / layout.prf_hz
                phase = np.pi * np.outer(CHIRPS_HZ_PER_S * min(carrier, 1.5), time_s**2)
                tapers = np.sqrt(tapers / tapers.sum()) * np.exp(-1j * phase)
                spectra = Periodograms(tapers, bins, groups=CHIRP_GROUPS, merged=2)
            spread = leakage(tapers, WINDOW_HOPS * hop, WINDOW_HOPS * self.rows)
            first_plane = FIRST_PLANE[hops] + hops * (IMAGE_HOPS - image_hops)
            self._parts.append((spectra, spread, (first_plane, *self._deal(spectra.shape[1]))))
        self._clutter_bins = self._deal(WINDOW_HOPS * self.rows)[0]
        turns = (np.arange(-WRAP_ROWS, self.rows + WRAP_ROWS) + 3 / 8) / self.rows
        speed_mps = ((turns + 0.5) % 1 - 0.5) * layout.prf_hz * layout.working_wavelength_m / 2
        near_zero = np.exp(-(speed_mps**2) / (2 * np.array([[0.5], [2.0]]) ** 2))
        side = 2 * speed_mps * near_zero[0]
        constants = np.outer([np.log(carrier), 1 - image_hops / IMAGE_HOPS], np.ones_like(side))
        self.prior = np.vstack([near_zero, side, constants]).astype(np.float32)

    def __call__(self, windows: np.ndarray, reference: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """From the end of contiguous windows [cell, pol, pulse], without the sidelobes' `lines`."""
        fill = np.empty if self._hops == IMAGE_HOPS else np.zeros
        image = fill((*windows.shape[:2], PLANES, self.rows + 2 * WRAP_ROWS), np.float32)
        image[:, :, PRIOR_PLANE:] = self.prior
        present = lines.max(axis=2) > ABSENT if lines.max() > ABSENT else None
        for spectra, spread, places in self._parts:
            log_power = spectra(windows, windows.shape[2] - self.pulses)
            if present is not None:
                remove_lines(log_power, (lines, present, spread), reference)
            whiten(log_power, reference, places, image)
        describe_clutter(reference, self._clutter_bins, image)
        return image

    def _deal(self, bins: int) -> tuple[np.ndarray, np.ndarray]:
        """uint32 [plane, row] each: a spectrum's bin at each place, and the clutter's bin there.

        Each 15.6 Hz row gives its bins to successive planes.
        """
        per_row, rows = bins // self.rows, np.arange(-WRAP_ROWS, self.rows + WRAP_ROWS) % self.rows
        own = (np.arange(per_row)[:, None] + per_row * rows).astype(np.uint32)
        return own, own * np.uint32(WINDOW_HOPS // per_row)


@kernel
def crop(image: np.ndarray, bins: np.ndarray, rows: int) -> np.ndarray:
    """So many rows around bins[cell] of the clutter's spectrum, with WRAP_ROWS more at each end."""
    circle = image.shape[3] - 2 * WRAP_ROWS
    out = np.empty((*image.shape[:3], rows + 2 * WRAP_ROWS), np.float32)
    for cell in range(len(image)):
        first = bins[cell] // WINDOW_HOPS - rows // 2 - WRAP_ROWS
        places = (WRAP_ROWS + (first + np.arange(out.shape[3])) % circle).astype(np.uint32)
        for pol in range(image.shape[1]):
            for plane in range(PLANES):
                for row in range(len(places)):
                    out[cell, pol, plane, row] = image[cell, pol, plane, places[row]]
    return out


@kernel
def whiten(
    log_power: np.ndarray,
    reference: np.ndarray,
    places: tuple[int, np.ndarray, np.ndarray],
    image: np.ndarray,
) -> None:
    """Write SCALE clip(log_power - clutter, FLOOR, CEILING) to the planes from places[0] on."""
    first, (per_row, width) = places[0], places[1].shape
    own_bins, clutter_bins = places[1].ravel(), places[2].ravel()
    clutter = np.empty(len(own_bins), np.float32)
    for cell in range(image.shape[0]):
        for pol in range(image.shape[1]):
            for at in range(len(clutter)):
                clutter[at] = reference[cell, pol, clutter_bins[at]]
            planes = image[cell, pol].ravel()
            for index in range(log_power.shape[2]):
                x, out = log_power[cell, pol, index], planes[(first + index * per_row) * width :]
                for at in range(len(clutter)):
                    out[at] = x[own_bins[at]]
                for at in range(len(clutter)):
                    ratio = out[at] - clutter[at]
                    ratio = ratio if ratio > FLOOR else FLOOR
                    out[at] = SCALE * (ratio if ratio < CEILING else CEILING)


@kernel
def describe_clutter(reference: np.ndarray, bins: np.ndarray, image: np.ndarray) -> None:
    """Write the reference's level over its quietest eighth, and the root of its variance.

    reference [cell, pol] holds the mean log spectrum, then its variance. Noise alone has 1.64.
    """
    half = reference.shape[2] // 2
    for cell in range(image.shape[0]):
        for pol in range(image.shape[1]):
            clutter, spread = reference[cell, pol, :half], reference[cell, pol, half:]
            noise = quietest_level(clutter)
            for row in range(image.shape[3]):
                variance = np.float32(0)
                for j in range(WINDOW_HOPS):
                    level = min(clutter[bins[j, row]] - noise, CEILING)
                    image[cell, pol, CLUTTER_PLANE + j, row] = SCALE * level
                    variance += spread[bins[j, row]]
                excess = np.sqrt(variance * np.float32(1 / (1.64 * WINDOW_HOPS))) - np.float32(1)
                image[cell, pol, CLUTTER_PLANE + WINDOW_HOPS, row] = min(excess, np.float32(1.5))
