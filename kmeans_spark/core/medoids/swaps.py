"""Swaps medoids for other rows wherever that lowers the cost of some rows in memory.

One look at a candidate's distances prices its swap with every medoid, and the first swap that pays is
made (Schubert and Rousseeuw, "Fast and eager k-medoids clustering", 2021). No matrix is kept.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.differences import TABLE_CELLS, difference_table, two_nearest
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.metrics import Euclidean, Metric

_LEAST_GAIN = 1e-10  # of the cost; less is rounding


def distance_table(metric: Metric, rows: Matrix, centers: np.ndarray) -> np.ndarray:
    """(centres, rows) plain distances between prepared rows."""
    if isinstance(metric, Euclidean) and isinstance(rows, np.ndarray):
        # Beside a far outlier, a matrix product would round the other distances away.
        costs = difference_table(rows, centers, squared=True)
        costs *= metric.cost_per_square
        return metric.distances(costs)
    return metric.distances(metric.pairwise(rows, centers))


class Swaps:
    """`medoids` are rows as given. `labels` and `nearest` are those of the prepared `points`."""

    def __init__(self, points: Block, metric: Metric, medoids: np.ndarray) -> None:
        self.points, self.metric, self.medoids = points, metric, medoids.copy()
        self._table = partial(distance_table, metric)
        self._centers = metric.prepare(medoids).copy()
        self.labels, self.nearest, self._second = two_nearest(self._table, points.rows, self._centers)
        self._weights = np.array(points.row_weights, np.float64)

    @property
    def cost(self) -> float:
        return float(self._weights @ self.nearest)

    def offer(self, candidates: Block) -> None:
        """Tries each of these rows once."""
        step = max(1, 4 * TABLE_CELLS // max(len(self.points), self.points.width))
        for start in range(0, len(candidates), step):
            given = candidates.dense(slice(start, start + step))
            centers = self.metric.prepare(given)
            table, at = self._table(self.points.rows, centers), 0
            while at < len(table):
                state = self._weights, self.labels, self.nearest, self._second
                at, slot = _first_gain(table, at, *state, len(self.medoids), _LEAST_GAIN * self.cost)
                if at < len(table):
                    self.medoids[slot] = given[at]
                    self._replace(slot, centers[at], table[at])
                at += 1

    def _replace(self, slot: int, center: np.ndarray, distances: np.ndarray) -> None:
        leaving = self._table(self.points.rows, self._centers[slot : slot + 1])[0]
        changed = np.flatnonzero(np.minimum(leaving, distances) <= self._second * (1 + 1e-9))
        self._centers[slot] = center
        found = two_nearest(self._table, self.points.rows[changed], self._centers)
        self.labels[changed], self.nearest[changed], self._second[changed] = found


@kernel
def _first_gain(
    table: np.ndarray,
    start: int,
    weights: np.ndarray,
    labels: np.ndarray,
    nearest: np.ndarray,
    second: np.ndarray,
    k: int,
    least: float,
) -> tuple[int, int]:
    """The first candidate from `start` that gains over `least`, and the medoid that it best replaces."""
    for candidate in range(start, len(table)):
        gain, losses = 0.0, np.zeros(k)
        for i in range(len(labels)):
            change = min(table[candidate, i], second[i]) - nearest[i]
            gain -= weights[i] * min(change, 0.0)  # whichever medoid leaves
            losses[np.uintp(labels[i])] += weights[i] * max(change, 0.0)  # only if the row's own does
        slot = 0
        for j in range(k):
            slot = j if losses[j] < losses[slot] else slot
        if gain - losses[slot] > least:
            return candidate, slot
    return len(table), 0
