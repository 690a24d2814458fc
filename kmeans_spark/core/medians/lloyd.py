"""Lloyd iterations with medians (Bradley, Mangasarian and Street, 1997), on rows in memory."""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.descent import Descent, relocate_empty
from kmeans_spark.core.differences import difference_table, distances_to, two_nearest
from kmeans_spark.core.history import History
from kmeans_spark.core.medians.bins import MedianBins, allowed_errors
from kmeans_spark.core.medians.exact import cluster_medians


class MedianDescent(Descent):
    """Medians are found again only for clusters that gained or lost a row."""

    _costs: np.ndarray
    _second: np.ndarray  # at most each row's cost at its second centre; exactly that while `_exact`

    def __init__(self, block: Block, centers: np.ndarray) -> None:
        self._block, self.centers = block, np.asarray(centers, np.float64)
        self._recount()
        self._medians, self._stale = self.centers, np.ones(len(centers), bool)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.centers))

    @property
    def cluster_costs(self) -> np.ndarray:
        return np.bincount(self.labels, self._costs * self._block.row_weights, len(self.centers))

    def step(self, use_momentum: bool) -> bool:
        block, centers = self._block, self._next_centers()
        # By the triangle inequality, no other centre has come closer than the longest move.
        self._second = self._second - np.abs(centers - self.centers).sum(axis=1).max() * (1 + 1e-9)
        self.centers, self._exact = centers, False
        self._costs = distances_to(block.rows, centers, self.labels)
        doubtful = np.flatnonzero(self._costs >= self._second * (1 - 1e-9))
        before, rows = self.labels[doubtful], block.rows[doubtful]
        after, self._costs[doubtful], self._second[doubtful] = two_nearest(difference_table, rows, centers)
        self.labels[doubtful] = after
        self._stale[before[before != after]] = self._stale[after[before != after]] = True
        return not self._stale.any()

    def own_costs(self) -> np.ndarray:
        return self._costs

    def row_costs(self) -> tuple[np.ndarray, np.ndarray]:
        if not self._exact:
            self._recount()
        return self._costs, self._second

    def run(
        self, max_steps: int, tol: float, use_momentum: bool = False, history: History | None = None
    ) -> bool:
        """A run with a `history` ends a fit. The cost flattens long before centres reach their medians."""
        if history is None:
            return super().run(max_steps, tol)
        last = len(history) + max_steps
        if not super().run(max_steps, tol, history=history):
            return False
        spreads = MedianBins.of(self._block, self.labels, self.centers).medians().spreads
        while (
            np.abs(self._next_centers() - self.centers) > allowed_errors(self.centers, spreads, tol)
        ).any():
            if len(history) == last:
                return False
            self.step(use_momentum)
            history.record(self.centers, self.cost)
        return True

    def _next_centers(self) -> np.ndarray:
        if self._stale.any():
            self._medians = cluster_medians(self._block, self.labels, self.centers, self._stale)
            self._stale[:] = False
        weights = np.bincount(self.labels, self._block.weights, len(self.centers))
        if weights.all():
            return self._medians
        self._medians = relocate_empty(self._medians, weights == 0, self._block, self._costs)
        return self._medians

    def _recount(self) -> None:
        self.labels, self._costs, self._second = two_nearest(difference_table, self._block.rows, self.centers)
        self._exact = True
