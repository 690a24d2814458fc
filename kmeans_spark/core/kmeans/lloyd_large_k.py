"""Lloyd iterations over all rows for a large k: one exact step a pass, in a bounded number of passes.

With many centres most rows are near a boundary, so no frontier is worth fetching. The share of the cost that
a step must save starts at 4 times `tol` and doubles with each pass, so log2(1 / tol) passes end any fit
that has its k clusters.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block, squared_lengths
from kmeans_spark.core.history import History
from kmeans_spark.core.kernels.candidates import near_centers
from kmeans_spark.core.kernels.nearest import ScaledCenters, scale_centers
from kmeans_spark.core.kernels.row_operations import kernel_centers
from kmeans_spark.core.kmeans.hartigan import Partition
from kmeans_spark.core.kmeans.starts import Start, largest_first
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, Model
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.passes import INPUT_CHANGED
from kmeans_spark.core.stats import Stats
from kmeans_spark.errors import InputError

_FAR_ROW_PASSES = 3  # passes; farther rows can hide far ones
_FAR = 2  # times the mean cost of a cluster, which is about what a merge adds in a plane
_ROUNDING = 1e-28  # of a row's squared length: a cost under it is that of a copy


@dataclass
class _PassResult:
    """The `offsets` and `totals` of `Stats` for only the `clusters` that have rows, out of k."""

    k: int
    clusters: np.ndarray
    offsets: np.ndarray
    totals: np.ndarray
    outliers: Outliers

    def merge(self, other: _PassResult) -> _PassResult:
        """In place, as a block has far fewer rows than there are centres."""
        self.include_all()
        self.offsets[other.clusters] += other.offsets
        self.totals[:, other.clusters] += other.totals
        self.outliers = self.outliers.merge(other.outliers)
        return self

    def include_all(self) -> None:
        if len(self.clusters) < self.k:
            offsets, totals = np.zeros((self.k, self.offsets.shape[1])), np.zeros((3, self.k))
            offsets[self.clusters], totals[:, self.clusters] = self.offsets, self.totals
            self.clusters, self.offsets, self.totals = np.arange(self.k), offsets, totals


@dataclass(frozen=True)
class _PassRequest:
    """`missing` is how many more centres the fit would take."""

    centers: np.ndarray
    missing: int

    @property
    def result_values(self) -> int:
        return self.centers.size

    @cached_property
    def _scaled(self) -> dict[bool, ScaledCenters]:
        return {}

    def __call__(self, block: Block) -> _PassResult:
        dense, found = isinstance(block.rows, np.ndarray), Assignment(block)
        if dense not in self._scaled:
            self._scaled[dense] = scale_centers(kernel_centers(self.centers), dense)
        found.update(self._scaled[dense], tally=False)
        clusters, labels = np.unique(found.labels, return_inverse=True)
        stats, squares = Stats.of(block, labels, self.centers[clusters])
        outliers = Outliers.of(block, squares, least=2 * self.missing)
        return _PassResult(len(self.centers), clusters, stats.offsets, stats.totals, outliers)


def large_k_steps(start: Start, metric: Euclidean) -> Generator[_PassRequest, _PassResult, Fit]:
    """One fit. It yields a request whenever it needs a pass."""
    options, centers, history, expected = start.options, start.centers, History(), np.inf
    for passes in count(1):
        result = yield _PassRequest(centers, start.k - len(centers))
        result.include_all()
        stats = Stats(centers, result.offsets, result.totals)
        total = float(stats.squares.sum())
        if total > expected:
            raise InputError(INPUT_CHANGED)
        if options.max_iter and expected < np.inf:
            history.record(centers, total * metric.cost_per_square)
        means = stats.next_centers(metric.spherical)[0]
        seek_far = start.sample is not None and passes <= _FAR_ROW_PASSES
        reseeded = _reseeded(means, stats, result.outliers, start.k, seek_far)
        if reseeded is not None and passes <= max(options.max_iter, _FAR_ROW_PASSES):
            centers, history, expected = metric.prepare(reseeded), History(), np.inf
            continue
        gain = total - float(stats.about(means)[0].squares.sum())
        converged = gain <= options.tol * total * 2 ** min(passes + 1, 64)
        if converged or len(history) >= options.max_iter:
            break
        centers, expected = means, total + stats.rounding
    if options.max_iter and not len(history):  # the one step was not worth taking
        history.record(centers, total * metric.cost_per_square)
    costs = stats.squares * metric.cost_per_square
    return Fit(Model(centers, metric), stats.sizes, costs, history.costs, history.centers, converged)


def _reseeded(
    means: np.ndarray, stats: Stats, outliers: Outliers, k: int, seek_far: bool
) -> np.ndarray | None:
    """Makes costly rows centres: to make up k, and in place of the cheapest merges where rows are far."""
    rows, used = outliers.block, ~stats.vacant
    apart = outliers.costs > _ROUNDING * squared_lengths(rows.rows)
    far = seek_far & (outliers.costs * rows.row_weights > _FAR * stats.squares.mean())
    order = np.lexsort((-outliers.priorities, ~far))
    added = order[apart[order]][: max(k - used.sum(), (far & apart).sum())]
    if not len(added):
        return None
    means = np.concatenate([means[used], rows.dense(added)])
    mass = np.concatenate([stats.weights[used], rows.row_weights[added]])
    while len(means) > k:
        points, numbers = Block(means, mass), np.arange(len(means))
        near = near_centers(points, means, 2)
        rivals = np.where(near[:, 0] == numbers, near[:, 1], near[:, 0])
        partition = Partition(points, numbers, len(means))
        partition.merge_cheapest(rivals, len(means) - k)
        means, mass = partition.means(), partition.mass
    return means[largest_first(means, mass)]
