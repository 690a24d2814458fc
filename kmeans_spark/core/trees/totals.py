"""Measures every node of a tree over all rows, in one pass."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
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

    @cached_property
    def _numbers(self) -> np.ndarray:
        return leaf_numbers(self.parents)

    def _labels(self, block: Block) -> np.ndarray:
        return self._numbers[self.router.route(block.rows)]

    def _tally(self, block: Block) -> tuple[Stats, np.ndarray]:
        return Stats.of(block, self._labels(block), self.centers)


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
