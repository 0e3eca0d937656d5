"""A Kalman filter for one object's range."""

from dataclasses import dataclass

FIRST_SPEED_MPS = 5.0  # standard deviation, before anything is known
SPEED_WALK_MPS = 0.3  # standard deviation of the change of speed in a second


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
        walk = SPEED_WALK_MPS**2 * dt_s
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
