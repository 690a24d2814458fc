"""The loop of Lloyd iterations (Lloyd, 1982) on rows in memory, for any kind of centre."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.history import History

# Both tuned. Momentum starts once a step gains under this share of the cost, where plain steps crawl.
_SLOW_GAIN = 0.02
_PATIENCE = 8  # the most steps whose gains are added up before a fit is called converged


class Descent(ABC):
    """`cost`, `labels` and `sizes` are those of `centers`; after a step with momentum, nearly so."""

    centers: np.ndarray
    labels: np.ndarray

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def cluster_costs(self) -> np.ndarray: ...

    @abstractmethod
    def step(self, use_momentum: bool) -> bool:
        """Moves the centres, then the rows. Says whether another step would change nothing.

        With `use_momentum` the step may be any that lowers the cost; without, it is the textbook's.
        """

    @abstractmethod
    def row_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cost at its nearest centre, and at its second nearest. Makes `cost` exact."""

    def own_costs(self) -> np.ndarray:
        return self.row_costs()[0]

    @property
    def cost(self) -> float:
        return float(self.cluster_costs.sum())

    def run(
        self, max_steps: int, tol: float, use_momentum: bool = False, history: History | None = None
    ) -> bool:
        """Steps until a plain one gains under `tol` of the cost. Says whether that happened in `max_steps`.

        Momentum is used only while the cost falls slowly, and a plain step at the end leaves the centres at
        their means. A run with a `history` ends a fit, so it goes on while its last few steps together
        gain `tol`.
        """
        costs, accelerating = [self.cost], False
        for steps_left in reversed(range(max_steps)):
            settled = self.step(accelerating and steps_left > 0)
            costs.append(self.cost)
            if history is not None:
                history.record(self.centers, costs[-1])
            gain, least = costs[-2] - costs[-1], tol * costs[-2]
            if settled or (gain <= least and not accelerating):
                return True
            recent = 1 if history is None else min(_PATIENCE, len(costs) // 3 + 1)
            accelerating = (
                use_momentum and gain < _SLOW_GAIN * costs[-2] and costs[-1 - recent] - costs[-1] > least
            )
        return False


def relocate_empty(centers: np.ndarray, vacant: np.ndarray, block: Block, costs: np.ndarray) -> np.ndarray:
    """Puts the centres under the mask `vacant` on the rows of `block` that cost most."""
    empty = np.flatnonzero(vacant)
    weighted = costs * block.row_weights
    # One row for each distinct cost: copies of a row would leave all but one centre empty again.
    values, first = np.unique(weighted, return_index=True)
    costliest = first[values > 0][::-1][: len(empty)]
    centers = centers.copy()
    centers[empty[: len(costliest)]] = block.dense(costliest)
    return centers
