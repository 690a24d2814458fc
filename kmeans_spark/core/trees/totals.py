"""Measures every node of a tree over all rows, in one pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import squared_norms, subtract_pending
from kmeans_spark.core.kernels.row_operations import add_offset, distance, kernel_rows, read_only
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.stats import Stats
from kmeans_spark.core.trees.model import Nodes, TreeModel, leaf_numbers, leaves_of
from kmeans_spark.core.trees.routes import Router


@dataclass(frozen=True, eq=False)
class DraftTree:
    """A tree that is not measured yet. `centers` lie near its leaves' means, from left to right."""

    metric: Euclidean
    parents: np.ndarray
    router: Router
    centers: np.ndarray
    converged: bool = True

    def tally(self, block: Block) -> Stats:
        return self._tally(block)[0]

    def tally_with_outliers(self, block: Block) -> list[Any]:
        """The tally, and the rows that cost most."""
        stats, squares = self._tally(block)
        return [stats, Outliers.of(block, squares * self.metric.cost_per_square)]

    def row_costs(self, block: Block) -> np.ndarray:
        return self.metric.costs_to(block.rows, self.centers, self._labels(block))

    def measured(self, leaves: Stats, recenter: bool = True) -> TreeModel:
        """The tree with each node at the mean of its rows. Without `recenter` the leaves stay put."""
        spherical = self.metric.spherical
        if recenter:
            leaves = _at_means(leaves, spherical)
        every = Stats.empty(np.empty((2 * len(self.parents) + 1, leaves.centers.shape[1])))
        _put(every, leaves_of(self.parents), leaves)
        for split in reversed(range(len(self.parents))):
            pair = slice(2 * split + 1, 2 * split + 3)
            children = Stats(every.centers[pair], every.offsets[pair], every.totals[:, pair].copy())
            _put(every, self.parents[split : split + 1], _at_means(_united(children), spherical))
        costs = every.squares * self.metric.cost_per_square
        return TreeModel(self.metric, Nodes(self.parents, every.centers, every.sizes, costs), self.router)

    def _labels(self, block: Block) -> np.ndarray:
        return leaf_numbers(self.parents)[self.router.route(block.rows)]

    def _tally(self, block: Block) -> tuple[Stats, np.ndarray]:
        centers = np.require(self.centers, np.float64, ["C", "W"])
        rows, weights = kernel_rows(block.rows), read_only(block.row_weights)
        offsets, totals, squares = _sum_by_label(rows, weights, self._labels(block), centers)
        return Stats(centers, offsets, totals), squares


def _at_means(stats: Stats, spherical: bool) -> Stats:
    return stats.about(stats.next_centers(spherical)[0])[0]


def _united(pair: Stats) -> Stats:
    """Summed about the heavier one's centre, which is the nearer to their mean."""
    center = pair.centers[[pair.weights.argmax()]]
    both = pair.about(center.repeat(2, axis=0))[0]
    return Stats(center, both.offsets.sum(axis=0, keepdims=True), both.totals.sum(axis=1, keepdims=True))


def _put(every: Stats, nodes: np.ndarray, some: Stats) -> None:
    every.centers[nodes], every.offsets[nodes], every.totals[:, nodes] = (
        some.centers,
        some.offsets,
        some.totals,
    )


@kernel
def _sum_by_label(
    rows: Any, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `offsets` and `totals` of `Stats`, and each row's squared distance."""
    norms, squares = squared_norms(centers), np.empty(len(labels))
    offsets, totals, pending = np.zeros(centers.shape), np.zeros((3, len(centers))), np.zeros(len(centers))
    for i in range(len(labels)):
        label, weight = labels[i], weights[i]
        squares[i] = distance(rows, i, centers, label, norms[label], True)
        pending[label] += add_offset(rows, i, weight, centers, label, offsets)
        totals[0, label] += 1
        totals[1, label] += weight
        totals[2, label] += weight * squares[i]
    subtract_pending(offsets, pending, centers)
    return offsets, totals, squares
