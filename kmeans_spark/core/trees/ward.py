"""Ward's clustering (1963): from the bottom up, the merge that adds the least cost.

Few rows are merged one by one. Many are first gathered into weighted micro-clusters.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block, is_sparse
from kmeans_spark.core.dataset import MAX_SAMPLE_VALUES, Dataset, random_source
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.seeding import first_seed
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.core.passes import Request
from kmeans_spark.core.quality.moments import Moments
from kmeans_spark.core.sizing import check_size, least_sample_rows
from kmeans_spark.core.trees.fitting import Grown, cuts, grow_tree, leaves_for, thinned, tree_metric
from kmeans_spark.core.trees.model import TreeModel, leaf_numbers
from kmeans_spark.core.trees.routes import Anchors
from kmeans_spark.core.trees.totals import DraftTree
from kmeans_spark.core.trees.ward_merges import Merge, ward_merges
from kmeans_spark.errors import InputError

EXACT_ROWS = 10_000  # their costs of merging take 800 MB
# All tuned. On birch1 one try came out 5.2% above exact Ward, and the best of four within 1.1%.
_MICRO_CLUSTERS, _MICRO_CLUSTERS_EACH = 2000, 20
_ROWS_EACH = 20  # sampled rows for each micro-cluster
_SEEDING_ROUNDS, _TRIES = 10, 4


def fit_ward(data: Dataset, ks: Sequence[int], options: FitOptions) -> list[Fit]:
    """A fit for each of `ks`. Those of one tier are cuts of one tree."""
    check_size(ks, data)
    metric = tree_metric(data)
    if min(max(ks), data.count) > EXACT_ROWS:
        raise InputError(f"Ward's clustering takes a k of at most {EXACT_ROWS:,}, not {max(ks):,}.")

    def grow(leaves: int) -> Generator[Request, Any, Grown]:
        points = EXACT_ROWS if exact else min(max(_MICRO_CLUSTERS, _MICRO_CLUSTERS_EACH * leaves), EXACT_ROWS)
        rows = max(data.usual_sample_rows, _ROWS_EACH * points)
        sample = data.sample(options.seed, rows, least_sample_rows(leaves))
        draft_on = partial(_draft, metric=metric, k=leaves, count=points, options=options)
        return grow_tree(data, sample, leaves, draft_on, _without_idle_splits)

    exact = data.count <= EXACT_ROWS
    # The merges of all rows are the same whatever k is, so one tree serves.
    one_tree = exact and data.whole is not None
    leaves = {k: max(ks) if one_tree else min(leaves_for(data, k), EXACT_ROWS) for k in ks}
    with single_threaded_blas():
        trees = cuts(data, leaves, grow)
    return [trees[k].model.as_fit() for k in ks]


def _without_idle_splits(model: TreeModel) -> TreeModel:
    """Drops splits between copies of a row, and keeps the order of the rest."""
    return model.best_splits(model.k, -np.arange(model.k - 1))


def _draft(sample: Block, metric: Euclidean, k: int, count: int, options: FitOptions) -> DraftTree:
    """Merging is so sensitive to its input that the cheapest of a few tries is worth taking."""
    tries = []
    for points, inner_cost in _points(sample.without_weightless(), metric, count, options):
        merges = ward_merges(points)
        added = sum(merge.cost for merge in merges[: max(len(points) - k, 0)])
        tries.append((inner_cost + added * metric.cost_per_square, points, merges))
    _, points, merges = min(tries, key=lambda each: each[0])
    parents, nodes = _top_of_tree(_left_first(merges, points), k)
    means = Moments.of(points.rows, points.row_weights, leaf_numbers(parents)[nodes]).means
    return DraftTree(metric, parents, Anchors.at(points.rows, nodes), metric.prepare(means))


def _points(
    block: Block, metric: Euclidean, count: int, options: FitOptions
) -> Iterator[tuple[Block, float]]:
    """Sets of about `count` weighted points or fewer that stand for the rows, and the cost within them.

    Micro-clusters give one set after each k-means step.
    """
    if len(block) <= count:
        yield block, 0.0
        return
    random = random_source(options.seed)
    center = first_seed(block, random)
    if is_sparse(block.rows) and count * block.width > MAX_SAMPLE_VALUES:
        # So many centres would be too large, being dense. Rows stand in for them.
        yield thinned(block, metric.nearest(block.rows, center).costs, count, random), 0.0
        return
    descent = start_descent(block, metric, _seeded(block, metric, center, count, random))
    for _ in range(_TRIES):
        converged = descent.run(min(1, options.max_iter), options.tol)
        weights = np.bincount(descent.labels, block.row_weights, len(descent.centers))
        yield Block(descent.centers, weights).without_weightless(), descent.cost
        if converged:
            break


def _seeded(
    block: Block, metric: Euclidean, centers: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Adds rows to the centres in proportion to their cost, hundreds at a time."""
    costs = metric.nearest(block.rows, centers).costs
    for rounds_left in range(_SEEDING_ROUNDS, 0, -1):
        odds = costs * block.row_weights
        if not odds.any():
            break
        drawn = random.choice(len(block), (count - len(centers)) // rounds_left, p=odds / odds.sum())
        seeds = block.dense(np.unique(drawn))
        centers = np.concatenate([centers, seeds])
        costs = np.minimum(costs, metric.nearest(block.rows, seeds).costs)
    return centers


def _left_first(merges: list[Merge], points: Block) -> list[tuple[int, int]]:
    """Orders each pair by where its points lie, so that cluster numbers do not follow the order of rows."""
    leftmost = (points.rows @ np.sqrt(np.arange(2.0, points.width + 2))).tolist()
    pairs = []
    for first, last, _ in merges:
        pairs.append((first, last) if leftmost[first] <= leftmost[last] else (last, first))
        leftmost[last] = min(leftmost[first], leftmost[last])
    return pairs


def _top_of_tree(pairs: list[tuple[int, int]], k: int) -> tuple[np.ndarray, np.ndarray]:
    """Undoes the last k - 1 merges as splits. Returns their `parents`, and the leaf of every point."""
    nodes = np.zeros(len(pairs) + 1, np.int32)
    parents: list[int] = []
    for left, right in reversed(pairs):
        merged = nodes[max(left, right)]
        if len(parents) < k - 1:
            parents.append(merged)
            nodes[left], nodes[right] = 2 * len(parents) - 1, 2 * len(parents)
        else:
            nodes[left] = nodes[right] = merged
    return np.array(parents, np.int32), nodes
