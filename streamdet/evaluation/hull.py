"""The convex-hull detector: clutter is whatever lies inside a hull learned from clutter alone."""

import numpy as np
from scipy.spatial import ConvexHull

_MAX_POINTS = 20_000
_PEELED_PER_ROUND = 0.1


class HullDetector:
    """Drops the vertices that shrink the hull most, until `pfa` of the clutter lies outside."""

    def __init__(self, clutter: np.ndarray, pfa: float, rng: np.random.Generator) -> None:
        """`clutter` is [window, feature]."""
        clutter = rng.permutation(clutter)[:_MAX_POINTS].astype(np.float64)
        self._centre, self._scale = clutter.mean(axis=0), clutter.std(axis=0) + 1e-12
        # Counts of regions tie, and a hull needs points in general position.
        points = self._standard(clutter) + rng.normal(0, 1e-6, clutter.shape)
        kept = len(points) - int(pfa * len(points))
        while len(points) > kept:
            costly = _costliest_vertices(points)
            count = min(max(int(_PEELED_PER_ROUND * len(costly)), 1), len(points) - kept)
            points = np.delete(points, costly[:count], axis=0)
        self._inside = points.mean(axis=0)
        faces = ConvexHull(points - self._inside).equations
        self._faces = faces[:, :-1] / -faces[:, -1:]

    def score(self, rows: np.ndarray) -> np.ndarray:
        """The log of how much the hull must grow to reach each row: positive outside it."""
        parts = np.array_split(self._standard(rows) - self._inside, len(rows) // 4096 + 1)
        growth = np.concatenate([(part @ self._faces.T).max(axis=1) for part in parts])
        return np.log(np.maximum(growth, 1e-9))

    def _standard(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self._centre) / self._scale


def _costliest_vertices(points: np.ndarray) -> np.ndarray:
    """The hull's vertices, by how much volume goes with each."""
    outer = ConvexHull(points).vertices
    rest = np.delete(points, outer, axis=0)
    # Only the second layer can surface when one vertex goes.
    shell = np.vstack([points[outer], rest[ConvexHull(rest).vertices]])
    left = [ConvexHull(np.delete(shell, index, axis=0)).volume for index in range(len(outer))]
    return outer[np.argsort(left)]
