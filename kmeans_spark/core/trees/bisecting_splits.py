"""Drafts a bisecting tree on rows in memory."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.seeding import first_seed, kmeans_plus_plus
from kmeans_spark.core.kmeans.splitting import split_clusters
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.trees.fitting import thinned, with_weight
from kmeans_spark.core.trees.model import leaves_of
from kmeans_spark.core.trees.routes import Planes
from kmeans_spark.core.trees.totals import DraftTree
from kmeans_spark.core.used_columns import UsedColumns

_TRIAL_ROWS, _TRIAL_STEPS, _TRIAL_TOL = 1000, 20, 1e-4
# Random starts for a split: many where rows are short and the cluster is a large part of the whole.
_FEWEST_TRIALS, _MOST_TRIALS, _TRIALS_BY_SHARE, _TRIALS_BY_LENGTH = 2, 12, 100, 100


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
    sample, random = with_weight(sample), random_source(options.seed)
    used = UsedColumns(sample)
    sample = used.block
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
    along_axis = split_clusters(few, metric, center[None], labels, _costs_at(few, metric, center))[0][:, 0]
    wanted = min(_TRIALS_BY_SHARE * share, _TRIALS_BY_LENGTH * len(block) / block.stored_values, _MOST_TRIALS)
    starts = [kmeans_plus_plus(few, metric, 2, random) for _ in range(max(int(wanted), _FEWEST_TRIALS))]
    trials = [start_descent(few, metric, start) for start in [along_axis, *starts] if len(start) == 2]
    for trial in trials:
        trial.run(min(_TRIAL_STEPS, options.max_iter), _TRIAL_TOL, use_momentum=True)
    descent = start_descent(block, metric, min(trials, key=lambda trial: trial.cost).centers)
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
