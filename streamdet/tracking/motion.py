"""A Kalman filter for one object's range."""

import math
from dataclasses import dataclass

FIRST_SPEED_MPS = 15.0  # standard deviation, before anything is known
SPEED_WALK_MPS = 0.3  # standard deviation of the change of speed in a second
RESTING_MPS, RESTING_WALK_MPS = 0.5, 0.1  # what lies at rest tends to stay so
SLOW_MPS = 4.0  # a path no faster needs no proof that the object moves


@dataclass(slots=True)
class Motion:
    """Constant velocity, measured from range alone.

    Doppler would give the speed sooner, but its sign is a convention of each radar and it folds
    at a few metres a second.
    """

    range_m: float
    range_var: float
    speed_mps: float = 0.0
    covariance: float = 0.0
    speed_var: float = FIRST_SPEED_MPS**2

    def predict(self, dt_s: float) -> None:
        resting = abs(self.speed_mps) < RESTING_MPS
        walk = (RESTING_WALK_MPS if resting else SPEED_WALK_MPS) ** 2 * dt_s
        self.range_m += self.speed_mps * dt_s
        self.range_var += dt_s * (2 * self.covariance + dt_s * (self.speed_var + walk / 3))
        self.covariance += dt_s * (self.speed_var + walk / 2)
        self.speed_var += walk

    def correct(self, range_m: float, variance: float) -> None:
        total = self.range_var + variance
        surprise = (range_m - self.range_m) / total
        self.range_m += self.range_var * surprise
        self.speed_mps += self.covariance * surprise
        self.speed_var -= self.covariance**2 / total
        self.covariance *= variance / total
        self.range_var *= variance / total

    def correct_speed(self, speed_mps: float, variance: float) -> None:
        total = self.speed_var + variance
        surprise = (speed_mps - self.speed_mps) / total
        self.range_m += self.covariance * surprise
        self.speed_mps += self.speed_var * surprise
        self.range_var -= self.covariance**2 / total
        self.covariance *= variance / total
        self.speed_var *= variance / total

    def hold(self, range_m: float, range_var: float, speed_var: float) -> None:
        """Start again, at rest."""
        self.range_m, self.speed_mps = range_m, 0.0
        self.range_var, self.covariance, self.speed_var = range_var, 0.0, speed_var

    def doubt_speed(self) -> None:
        """Before a long wait: a speed that is not sure would only carry it away."""
        if self.speed_mps**2 < 9 * self.speed_var:
            self.speed_var, self.speed_mps = self.speed_var + self.speed_mps**2, 0.0

    @property
    def moves(self) -> bool:
        """Whether its range has changed beyond doubt."""
        return self.speed_mps**2 > 4 * self.speed_var

    @property
    def is_slow(self) -> bool:
        return abs(self.speed_mps) + math.sqrt(self.speed_var) < SLOW_MPS / 2

    def likely_speeds_mps(self) -> tuple[float, float]:
        """The least and the greatest. A burst of clutter does not move, whatever its Doppler."""
        if not self.moves:
            return -SLOW_MPS, SLOW_MPS
        doubt_mps = 2 * math.sqrt(self.speed_var) + SLOW_MPS / 2
        return self.speed_mps - doubt_mps, self.speed_mps + doubt_mps
