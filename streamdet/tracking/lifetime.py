"""When a confirmed track ends: time spends its life, and its plots earn it back."""

from dataclasses import dataclass

from streamdet.tracking.plots import FLOOR_RARITY

STEADY_LIFE_S, FADING_LIFE_S = 10.0, 30.0  # the most that it can have
FULL_WORTH = 2.5
EARNED_S = 0.6  # for each decade over the floor, in one hop: clutter earns a quarter of the time
HIDDEN_SHARE = 0.8  # of the time behind another echo is given back
FADE_HOPS = 500


@dataclass(slots=True)
class Lifetime:
    """An object that has been fading is waited for longer than one that never did."""

    end_s: float
    observation_s: float
    missed_share: float = 0.0
    looks: int = 0

    def note(self, now_s: float, worth: float, hops: float) -> None:
        """Take the worth of a look's plot, or 0 for none."""
        self.looks = min(self.looks + 1, FADE_HOPS)
        self.missed_share += ((worth < FULL_WORTH) - self.missed_share) / self.looks
        if worth > FLOOR_RARITY:
            earned_s = EARNED_S * hops * (min(worth, FULL_WORTH) - FLOOR_RARITY)
            self.end_s = max(self.end_s, min(self.end_s + earned_s, now_s + self._most_s))

    def wait(self, dt_s: float, now_s: float) -> None:
        """Give back some time, or with a negative one take more."""
        self.end_s = min(self.end_s + dt_s, now_s + self._most_s)

    def hide(self, dt_s: float) -> None:
        self.end_s += HIDDEN_SHARE * dt_s

    def fill(self, now_s: float) -> None:
        self.end_s = now_s + self._most_s

    @property
    def _most_s(self) -> float:
        fading = min(3 * self.missed_share, 1)
        return STEADY_LIFE_S + fading * (FADING_LIFE_S - STEADY_LIFE_S) + self.observation_s
