"""Drafts a bisecting tree on rows in memory."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block, fingerprints
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.seeding import first_seed
from kmeans_spark.core.kmeans.splitting import split_clusters
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.trees.fitting import thinned
from kmeans_spark.core.trees.model import leaves_of
from kmeans_spark.core.trees.routes import Planes
from kmeans_spark.core.trees.totals import DraftTree
from kmeans_spark.core.trees.two_means import best_pair, random_pairs
from kmeans_spark.core.used_columns import UsedColumns

# All tuned. A split is tried on a few rows from random starts: many where rows are few or short, and the
# cluster is a large part of the whole, since a poor early split cuts through groups for good.
_TRIAL_ROWS = 1000
_FEWEST_TRIALS, _MOST_TRIALS, _TRIAL_VALUES, _TRIALS_BY_SHARE = 2, 64, 100_000, 200


@dataclass(frozen=True)
class _Split:
    """`sides` says which of `halves` each row of `block` is nearer to."""

    block: Block
    halves: np.ndarray
    sides: np.ndarray
    gain: float
    converged: bool


def draft_splits(
    sample: Block,
    metric: Euclidean,
    k: int,
    options: FitOptions,
    least_share: float = 0,
    spares: bool = False,
) -> DraftTree:
    """Takes the split of most gain until there are k leaves.

    A cluster with under `least_share` of the rows comes last, and its halves stay whole. With `spares`,
    each of the k leaves is split once more, in case all rows favour that split where the sample did not.
    """
    sample, random = sample.without_weightless(), random_source(options.seed)
    used = UsedColumns(sample)
    sample = used.block if spares else _in_own_order(used.block)
    mean = start_descent(sample, metric, first_seed(sample, random))
    mean.step(use_momentum=False)
    centers, converged = [mean.centers[0]], True
    parents: list[int] = []
    offers: list[tuple[bool, float, int, _Split]] = []
    offering_until = k if spares else k - 1

    def offer(node: int, block: Block) -> None:
        share = len(block) / len(sample)
        if split := _best_split(block, metric, centers[node], share, options, random):
            heapq.heappush(offers, (share < least_share, -split.gain, node, split))

    offer(0, sample)
    while offers and (spares or len(parents) < k - 1):
        small, _, node, split = heapq.heappop(offers)
        parents.append(node)
        centers += list(split.halves)
        converged &= split.converged or len(parents) >= k
        if len(parents) < offering_until and not small:
            for side in (0, 1):
                offer(len(centers) - 2 + side, split.block.take(split.sides == side))
    splits, points = np.array(parents, np.int32), used.widen(np.array(centers))
    return DraftTree(metric, splits, Planes.between(splits, points), points[leaves_of(splits)], converged)


def _in_own_order(block: Block) -> Block:
    """Sorted by their values, so that the same rows give the same tree in whatever order they come."""
    return block.take(np.lexsort((block.row_weights, fingerprints(block.rows))))


def _best_split(
    block: Block,
    metric: Euclidean,
    center: np.ndarray,
    share: float,
    options: FitOptions,
    random: np.random.Generator,
) -> _Split | None:
    """Tries several starts on a few rows, and finishes the best on all. None if the rows are all alike."""
    costs = _costs_at(block, metric, center)
    if len(block) < 2 or not costs.any():
        return None
    few = thinned(block, costs, _TRIAL_ROWS, random)
    labels = np.zeros(len(few), np.int32)
    along_axis = split_clusters(few, metric, center[None], labels, _costs_at(few, metric, center))[0]
    wanted = min(_TRIALS_BY_SHARE * share, _TRIAL_VALUES / max(few.stored_values, few.width), _MOST_TRIALS)
    starts = np.hstack([along_axis, random_pairs(few, metric, max(int(wanted), _FEWEST_TRIALS), random)])
    descent = start_descent(block, metric, best_pair(few, metric, starts, options.max_iter))
    converged = descent.run(options.max_iter, options.tol, use_momentum=True)
    if not descent.sizes.all():
        return None
    halves, sides = descent.centers, descent.labels
    axis = halves[1] - halves[0]
    if axis[np.abs(axis).argmax()] < 0:  # which half comes first must not hang on the start that won
        halves, sides = halves[::-1], 1 - sides
    return _Split(block, halves, sides, float(block.row_weights @ costs) - descent.cost, converged)


def _costs_at(block: Block, metric: Euclidean, center: np.ndarray) -> np.ndarray:
    return metric.costs_to(block.rows, center[None], np.zeros(len(block), np.int32))
