"""Lloyd's steps on rows in memory."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block
from kmeans_spark.core.history import History
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.stats import Stats

# Running sums lose about as many digits as the cost has fallen since they were last exact.
TRUSTED_FALL = 1e-4
_SLOW_SLOPE = 0.02
_PATIENCE = 8
_MOMENTUM = 0.95


class Descent(ABC):
    """`cost`, `labels` and `sizes` are those of `centers`; after a hurried step, nearly so."""

    centers: np.ndarray
    labels: np.ndarray

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def cluster_costs(self) -> np.ndarray: ...

    @abstractmethod
    def step(self, hurry: bool) -> bool:
        """Moves the centres, then the rows. Says whether another step would change nothing.

        With `hurry` the step may be any that lowers the cost; without, it is the textbook's.
        """

    @abstractmethod
    def row_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cost at its nearest centre, and at its second nearest. Makes `cost` exact."""

    def own_costs(self) -> np.ndarray:
        return self.row_costs()[0]

    @property
    def cost(self) -> float:
        return float(self.cluster_costs.sum())

    def run(self, max_steps: int, tol: float, hurry: bool = False, history: History | None = None) -> bool:
        """Steps until a plain one gains under `tol` of the cost. Says whether that happened in `max_steps`.

        On a slow slope `hurry` coasts, and a plain step at the end leaves the centres at their means. A run
        with a `history` ends a fit, so it coasts on while its last few steps together gain `tol`.
        """
        costs, coasting = [self.cost], False
        for steps_left in reversed(range(max_steps)):
            settled = self.step(coasting and steps_left > 0)
            costs.append(self.cost)
            if history is not None:
                history.record(self.centers, costs[-1])
            gain, least = costs[-2] - costs[-1], tol * costs[-2]
            if settled or (gain <= least and not coasting):
                return True
            recent = 1 if history is None else min(_PATIENCE, len(costs) // 3 + 1)
            coasting = hurry and gain < _SLOW_SLOPE * costs[-2] and costs[-1 - recent] - costs[-1] > least
        return False


class MeanDescent(Descent):
    """Centres are means. Sums are updated only for the rows that change sides.

    Given the `stats` of a larger dataset and the `labels` that the block's rows have in them, it steps
    on that dataset with all other rows held in their clusters.
    """

    def __init__(
        self,
        block: Block,
        centers: np.ndarray,
        spherical: bool,
        cost_per_square: float,
        within: tuple[Stats, np.ndarray] | None = None,
    ) -> None:
        self._block, self._spherical, self._cost_per_square = block, spherical, cost_per_square
        self._partial, self._run_up, self._last_means = within is not None, 0, centers
        # In many dimensions a move is almost never straight towards a row.
        self._likely_wear = min(1.0, max(0.1, 1.5 / np.sqrt(block.width)))
        self._wear_owed = np.zeros(len(centers))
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

    def step(self, hurry: bool) -> bool:
        means, cost = self._means, self.cost
        if self._empty and not self._partial:
            means = relocate_empty(means, self.stats.vacant, self._block, self.own_costs())
        self._run_up = self._run_up + 1 if hurry and not self._empty else 0
        if self._run_up:
            self._move(self._past(means), self._likely_wear)
            if self.cost > cost:
                self._run_up = 0
        if not self._run_up:
            self._move(means)
        self._last_means = means
        if not self._partial and self.cost <= TRUSTED_FALL * self._exact_cost:
            self._recount(self.centers)
        return self._settled and not self._wear_owed.any() and (not self._empty or self.cost == 0)

    def _past(self, means: np.ndarray) -> np.ndarray:
        """Nesterov's momentum: on from the means, the way that they have been going."""
        momentum = min(_MOMENTUM, (self._run_up + 1) / (self._run_up + 2))
        centers = means + momentum * (means - self._last_means)
        return centers / np.linalg.norm(centers, axis=1, keepdims=True) if self._spherical else centers

    def _move(self, centers: np.ndarray, share: float = 1.0) -> None:
        """With a `share` of the wear under 1, a few rows may stay behind until the next plain step."""
        stats, moves = self.stats.about(centers)
        wear = _wear(moves)
        if share < 1:
            wear, self._wear_owed = share * wear, self._wear_owed + (1 - share) * wear
        else:
            wear, self._wear_owed = wear + self._wear_owed, np.zeros(len(wear))
        self._adopt(stats.merge(self._assignment.update(centers, wear)))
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
        self._assignment, self._wear_owed = Assignment(self._block), np.zeros(len(centers))
        self._adopt(self._assignment.update(centers))
        self._exact, self._exact_cost = True, self.cost

    def _adopt(self, stats: Stats) -> None:
        self.stats, self.centers, self.labels = stats, stats.centers, self._assignment.labels
        self._means, self._settled, self._empty = stats.next_centers(self._spherical)


@kernel
def _wear(moves: np.ndarray) -> np.ndarray:
    """What a margin can lose: the move of the row's centre, and the longest of any other."""
    longest = moves.argmax()
    wear, others = moves + moves[longest], moves.copy()
    others[longest] = 0
    wear[longest] = moves[longest] + others.max()
    return wear


def relocate_empty(centers: np.ndarray, vacant: np.ndarray, block: Block, costs: np.ndarray) -> np.ndarray:
    """Puts the centres under the mask `vacant` on the rows of `block` that cost most."""
    empty = np.flatnonzero(vacant)
    weighted = costs * block.row_weights
    # One row for each distinct cost: copies of a row would leave all but one centre empty again.
    values, first = np.unique(weighted, return_index=True)
    dearest = first[values > 0][::-1][: len(empty)]
    centers = centers.copy()
    centers[empty[: len(dearest)]] = block.dense(dearest)
    return centers
