"""The map and the reduce of a k-means pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block
from kmeans_spark.core.frontier import NO_FRONTIER, Frontier, FrontierBudget
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.stats import Stats


@dataclass(frozen=True)
class PassRequest:
    """What a pass asks of the rows for one model.

    With `move_scales`, one for each centre, it also asks for the frontier: the rows that could change
    cluster if every centre moved by `radius` times its scale, as far as `budget` allows.
    """

    centers: np.ndarray
    cost_per_square: float
    move_scales: np.ndarray | None = None
    radius: float = 0.0
    budget: FrontierBudget = NO_FRONTIER

    @property
    def result_values(self) -> float:
        return self.centers.size + self.budget.values

    def __call__(self, block: Block) -> PassResult:
        found = Assignment(block)
        stats = found.update(self.centers, move_scales=self.move_scales)
        outliers = Outliers.of(block, found.squares * self.cost_per_square)
        labelled = Block(block.rows, block.weights, found.labels)
        frontier = Frontier.of(labelled, found.margins, self.radius, self.budget.most_rows)
        return PassResult(stats.offsets, stats.totals, outliers, frontier)


@dataclass(frozen=True)
class PassResult:
    """The answer to a PassRequest. `offsets` and `totals` are those of `Stats`."""

    offsets: np.ndarray
    totals: np.ndarray
    outliers: Outliers
    frontier: Frontier

    def merge(self, other: PassResult) -> PassResult:
        return PassResult(
            self.offsets + other.offsets,
            self.totals + other.totals,
            self.outliers.merge(other.outliers),
            self.frontier.merge(other.frontier),
        )

    def stats(self, request: PassRequest) -> Stats:
        return Stats(request.centers, self.offsets, self.totals)
