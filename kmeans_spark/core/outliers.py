"""The rows that cost most: what a uniform sample may have missed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import read_only

FEW_SAMPLED = 5  # a cluster that the sample should hold fewer rows of is missed more often than e^-5
_ROWS, _VALUES = 512, 100_000  # the most in a task's result, which keeps that under a megabyte


@dataclass(frozen=True)
class Outliers:
    """A sample of about `size` rows out of `seen`, each drawn in proportion to its share of `total` cost.

    A row is in while its priority, weighted cost over a hash in (0, 1], beats total / size. So the
    sample is the same however the rows were ordered or divided (priority sampling: Duffield, Lund and
    Thorup, 2007).
    """

    block: Block
    costs: np.ndarray
    priorities: np.ndarray
    total: float
    seen: int
    size: int

    @staticmethod
    def of(block: Block, costs: np.ndarray, least: int = 0) -> Outliers:
        size = max(least, int(np.clip(_VALUES / max(block.stored_values / len(block), 1), 64, _ROWS)))
        weighted = costs if block.weights is None else costs * block.weights
        total = float(weighted.sum())
        rows, priorities = _above(read_only(weighted), total / size)
        return Outliers(block.take(rows), costs[rows], priorities, total, len(block), size)._thinned()

    def merge(self, other: Outliers) -> Outliers:
        return Outliers(
            Block.concat([self.block, other.block]),
            np.concatenate([self.costs, other.costs]),
            np.concatenate([self.priorities, other.priorities]),
            self.total + other.total,
            self.seen + other.seen,
            min(self.size, other.size),
        )._thinned()

    def cost_beyond(self, cost: float, weight: float = np.inf) -> float:
        """Estimates the weighted cost of all the rows that each cost more, or weigh more, than this."""
        weights = self.block.row_weights
        weighted = (self.costs * weights)[(self.costs > cost) | (weights > weight)]
        return float(np.maximum(weighted, self.total / self.size).sum())

    def enrich(self, sample: Block, costs: np.ndarray) -> Block:
        """Both samples as one, each row weighted by the odds that either would draw it.

        `costs` are those of the uniform sample's rows, at the same centres.
        """
        if not len(self.block):
            return sample
        share = min(1.0, len(sample) / self.seen)
        weights = np.concatenate([sample.row_weights * share, self.block.row_weights])
        odds = np.minimum(weights * np.concatenate([costs, self.costs]) * (self.size / self.total), 1)
        return Block.concat([sample, self.block]).with_weights(weights / (share + odds))

    def _thinned(self) -> Outliers:
        """Copies of a row share a priority, and become one heavier row."""
        kept = np.flatnonzero(self.priorities > self.total / self.size)
        priorities, first, copy_of = np.unique(self.priorities[kept], return_index=True, return_inverse=True)
        weights = np.bincount(copy_of, self.block.row_weights[kept], len(first)).astype(np.float64)
        block = self.block.take(kept[first]).with_weights(weights)
        return Outliers(block, self.costs[kept[first]], priorities, self.total, self.seen, self.size)


@kernel
def _above(costs: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    rows, priorities, count = np.empty(len(costs), np.intp), np.empty(len(costs)), 0
    bits = costs.view(np.uint64)
    for i in range(len(costs)):
        mixed = (bits[i] >> np.uint64(20)) * np.uint64(0x9E3779B97F4A7C15)  # the last bits are rounding
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        chance = (np.int64(mixed >> np.uint64(12)) + 1) * 2.0**-52
        if costs[i] > threshold * chance:
            rows[count], priorities[count] = i, costs[i] / chance
            count += 1
    return rows[:count].copy(), priorities[:count].copy()
