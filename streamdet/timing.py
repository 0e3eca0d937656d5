"""How long each stage of a hop took."""

from time import perf_counter


class StageTimer:
    """`with timer("name"):` adds to `stage_s["name"]`. A stage inside another counts only once."""

    def __init__(self) -> None:
        self.stage_s: dict[str, float] = {}
        self._open: list[str] = []
        self._mark_s = 0.0

    def restart(self) -> None:
        """Begins a new hop. Whoever holds the last one's times keeps them."""
        self.stage_s = {}

    def __call__(self, stage: str) -> StageTimer:
        self._charge()
        self._open.append(stage)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._charge()
        self._open.pop()

    def _charge(self) -> None:
        began_s, self._mark_s = self._mark_s, perf_counter()
        if self._open:
            stage = self._open[-1]
            self.stage_s[stage] = self.stage_s.get(stage, 0.0) + self._mark_s - began_s
