"""Lloyd iterations with means on rows in memory, with Hamerly's bound (2010) and Nesterov's momentum."""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block
from kmeans_spark.core.descent import Descent, relocate_empty
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.medians.lloyd import MedianDescent
from kmeans_spark.core.metrics import Euclidean, Metric
from kmeans_spark.core.stats import Stats

# Running sums lose about as many digits as the cost has fallen since they were last exact: here 4 of 16.
TRUSTED_FALL = 1e-4
_MOST_MOMENTUM = 0.95  # tuned


def start_descent(block: Block, metric: Metric, centers: np.ndarray) -> Descent:
    """Lloyd iterations with the kind of centre that makes the metric's cost least."""
    if isinstance(metric, Euclidean):
        return MeanDescent(block, metric, centers)
    return MedianDescent(block, centers)


class MeanDescent(Descent):
    """Centres are means. Sums are updated only for the rows that change sides.

    Given the `stats` of a larger dataset and the `labels` that the block's rows have in them, it steps
    on that dataset with all other rows held in their clusters.
    """

    def __init__(
        self,
        block: Block,
        metric: Euclidean,
        centers: np.ndarray,
        within: tuple[Stats, np.ndarray] | None = None,
    ) -> None:
        self._block, self._spherical, self._cost_per_square = block, metric.spherical, metric.cost_per_square
        self._partial, self._momentum_steps, self._last_means = within is not None, 0, centers
        # A move of length m changes the distance to a row by about m / sqrt(width), not by m.
        self._likely_share = min(1.0, max(0.1, 1.5 / np.sqrt(block.width)))
        self._deferred_decrease = np.zeros(len(centers))
        if within is None:
            self._recount(centers)
        else:
            self._assignment = Assignment(block, within[1])
            self._adopt(within[0])

    @property
    def sizes(self) -> np.ndarray:
        return self.stats.sizes

    @property
    def cluster_costs(self) -> np.ndarray:
        return np.maximum(self.stats.squares, 0) * self._cost_per_square

    @property
    def cost(self) -> float:
        return self._cost

    def step(self, use_momentum: bool) -> bool:
        means, cost = self._means, self.cost
        if self._empty and not self._partial:
            means = relocate_empty(means, self.stats.vacant, self._block, self.own_costs())
        self._momentum_steps = self._momentum_steps + 1 if use_momentum and not self._empty else 0
        if self._momentum_steps:
            self._move(self._extrapolated(means), self._likely_share)
            if self.cost > cost:
                self._momentum_steps = 0
        if not self._momentum_steps:
            self._move(means)
        self._last_means = means
        if not self._partial and self.cost <= TRUSTED_FALL * self._exact_cost:
            self._recount(self.centers)
        return self._settled and not self._deferred_decrease.any() and (not self._empty or self.cost == 0)

    def _extrapolated(self, means: np.ndarray) -> np.ndarray:
        """Nesterov's momentum: on from the means, the way that they have been going."""
        momentum = min(_MOST_MOMENTUM, (self._momentum_steps + 1) / (self._momentum_steps + 2))
        centers = means + momentum * (means - self._last_means)
        return centers / np.linalg.norm(centers, axis=1, keepdims=True) if self._spherical else centers

    def _move(self, centers: np.ndarray, share: float = 1.0) -> None:
        """Bounds fall by only `share` of what they must, so a few rows may lag until the next plain step."""
        stats, moves = self.stats.about(centers)
        decrease = _bound_decrease(moves, share, self._deferred_decrease)
        self._adopt(stats.merge(self._assignment.update(centers, decrease)))
        self._exact = False

    def own_costs(self) -> np.ndarray:
        if not self._exact:
            self._recount(self.centers)
        return self._assignment.squares * self._cost_per_square

    def row_costs(self) -> tuple[np.ndarray, np.ndarray]:
        first = self.own_costs()
        return first, (
            np.sqrt(self._assignment.squares) + self._assignment.margins
        ) ** 2 * self._cost_per_square

    def _recount(self, centers: np.ndarray) -> None:
        self._assignment, self._deferred_decrease = Assignment(self._block), np.zeros(len(centers))
        self._adopt(self._assignment.update(centers))
        self._exact, self._exact_cost = True, self.cost

    def _adopt(self, stats: Stats) -> None:
        self.stats, self.centers, self.labels = stats, stats.centers, self._assignment.labels
        self._means, self._settled, self._empty = stats.next_centers(self._spherical)
        self._cost = max(sum(stats.squares.tolist()), 0.0) * self._cost_per_square


@kernel
def _bound_decrease(moves: np.ndarray, share: float, deferred: np.ndarray) -> np.ndarray:
    """What a margin can lose: the move of the row's centre, and the longest of any other.

    All but `share` of that is added to `deferred`, which a share of 1 clears.
    """
    longest, second, decrease = 0.0, 0.0, np.empty(len(moves))
    for j in range(len(moves)):
        longest, second = max(longest, moves[j]), max(second, min(longest, moves[j]))
    for j in range(len(moves)):
        whole = moves[j] + (second if moves[j] == longest else longest)
        decrease[j] = share * whole if share < 1 else whole + deferred[j]
        deferred[j] = deferred[j] + (1 - share) * whole if share < 1 else 0.0
    return decrease
