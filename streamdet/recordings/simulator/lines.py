"""The filters that give speckle its spectrum: one shape of line, at every width."""

import math
from dataclasses import dataclass

import numpy as np

STAGES = 4
WIDTHS = 256
_NARROWEST, _WIDEST = 1e-4, 2.0  # RMS width in radians a pulse
_STEP = math.log(_WIDEST / _NARROWEST) / (WIDTHS - 1)


@dataclass(frozen=True)
class LineFilters:
    """Cascades of y[n] = pole y[n - 1] + gain x[n] that turn white noise into a line at 0 Hz."""

    poles: np.ndarray  # complex64 [width, stage]
    gains: np.ndarray  # float32 [width, stage]: the output has the power of the input

    @classmethod
    def shaped(cls, flatness: float, skew: float) -> LineFilters:
        """Flatness 1 is Butterworth's shape; towards 0 the top is peaked and the skirts are long.

        A positive skew steepens the side towards negative Doppler, and draws out the other.
        """
        angle = np.pi * (np.arange(STAGES) + 0.5) / STAGES
        roots = -np.sin(angle) * (1 + skew * np.cos(angle)) + 1j * flatness * np.cos(angle)
        omega = np.linspace(-20, 20, 2001)
        density = 1 / np.abs((1j * omega[:, None] - roots).prod(axis=1)) ** 2
        centre = np.average(omega, weights=density)
        roots = (roots - 1j * centre) / np.sqrt(np.average((omega - centre) ** 2, weights=density))

        poles = np.exp(np.outer(_NARROWEST * np.exp(_STEP * np.arange(WIDTHS)), roots))
        # With these gains each stage's power hardly depends on the width, so it can change freely.
        gains = 1 - np.abs(poles)
        gains[:, 0] /= np.sqrt(_covariance(poles, gains)[:, -1, -1].real)
        return cls(poles.astype(np.complex64), gains.astype(np.float32))

    def settled(self, white: np.ndarray) -> np.ndarray:
        """States [..., stage] as after a long run, from complex noise of that shape and power 1."""
        middle = slice(WIDTHS // 2, WIDTHS // 2 + 1)
        covariance = _covariance(self.poles[middle].astype(complex), self.gains[middle])[0]
        return (white @ np.linalg.cholesky(covariance).T).astype(np.complex64)


def width_index(radians: np.ndarray) -> np.ndarray:
    """The row of the filters for each RMS width, in radians a pulse."""
    steps = np.log(radians.clip(_NARROWEST, _WIDEST) / _NARROWEST) / _STEP
    return (steps + 0.5).astype(np.uint8)


def _covariance(poles: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """[width, stage, stage] of the stages' outputs, from their partial fractions."""
    residues = np.zeros((len(poles), STAGES, STAGES), complex)
    for stage in range(STAGES):
        for k in range(stage + 1):
            others = np.delete(poles[:, : stage + 1], k, axis=1)
            residues[:, stage, k] = (poles[:, k, None] / (poles[:, k, None] - others)).prod(axis=1)
    residues *= gains.cumprod(axis=1)[..., None]
    sums = 1 / (1 - poles[:, :, None] * poles[:, None, :].conj())
    return residues @ sums @ residues.conj().transpose(0, 2, 1)
