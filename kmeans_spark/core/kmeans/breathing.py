"""Leaves local optima by adding centres where they save most and removing those least missed.

This is breathing k-means (Fritzke, 2020), with splits that are worked out rather than random.
"""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.descent import Descent
from kmeans_spark.core.kmeans.hartigan import hartigan_means
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.splitting import split_clusters
from kmeans_spark.core.metrics import Metric

# All tuned, to trade the cost reached against the steps taken.
# A split is tried if it gains these shares of a centre's utility, which overstates the centre's loss,
# since its neighbours move in.
WORTH_TRYING, _LIKELY = 0.2, 0.6
_PROGRESS = 3e-4  # the share of the cost that a try must save
_MOST_ADDED = 128  # in one try; it bounds the table of distances between centres
_STEPS, _TOL = 40, 3e-4  # with k centres
_GROWN_STEPS, _GROWN_TOL = 8, 3e-3  # with the added ones, which need only show which are useful
_CHEAP_STEP = 4_000_000  # multiply-adds in a step, up to which more tries cost almost nothing
_SMALL_CLUSTER, _FEW_ROWS_A_COLUMN = 200, 2  # rows a cluster, under which Hartigan's method pays


def settle(block: Block, metric: Metric, centers: np.ndarray) -> Descent:
    descent = start_descent(block, metric, centers)
    descent.run(_STEPS, _TOL / 3 if _is_cheap(block, len(centers)) else _TOL, use_momentum=True)
    return descent


def settle_seeds(block: Block, metric: Metric, seeds: np.ndarray) -> Descent:
    """Lloyd's steps stall at once where a cluster has hardly more rows than columns."""
    if len(block) <= _FEW_ROWS_A_COLUMN * block.width * len(seeds):
        means = hartigan_means(block, metric.nearest(block.rows, seeds).labels, seeds)
        seeds = seeds if means is None else metric.prepare(means)
    return settle(block, metric, seeds)


def search(block: Block, metric: Metric, best: Descent) -> Descent:
    """Adds m centres by splitting, removes the m least useful, and keeps the result if it costs less.

    It ends when a few tries in a row gain nothing.
    """
    k = len(best.centers)
    patience = 5 if _is_cheap(block, k) else 2
    depth, failures, tried = min((k + 3) // 4, _MOST_ADDED), 0, 0
    while k > 1 and failures < patience and best.cost > 0:
        if failures == 0:
            costs, utilities = costs_and_utilities(block, best)
            halves, gains = split_clusters(block, metric, best.centers, best.labels, costs)
        ranked = np.argsort(-gains, kind="stable")[tried : tried + depth]
        least = np.sort(utilities)[: len(ranked)]
        splits = ranked[gains[ranked] > _LIKELY * least]  # long shots would spoil likely ones
        if not len(splits):
            splits = ranked[gains[ranked] > WORTH_TRYING * least]
        if not len(splits):
            break
        centers = np.concatenate([best.centers, halves[1, splits]])
        centers[splits] = halves[0, splits]
        grown = start_descent(block, metric, centers)
        grown.run(_GROWN_STEPS, _GROWN_TOL, use_momentum=True)
        trial = settle(block, metric, _without_least_missed(block, metric, grown, len(splits)))
        if trial.cost < (1 - _PROGRESS) * best.cost:
            best, failures, tried = trial, 0, 0
        else:
            failures += 1
            tried += len(splits) == 1
            depth = max(1, len(splits) // 3)
    has_small_clusters = len(block) <= _SMALL_CLUSTER * k
    return _after_hartigan(block, metric, best) if has_small_clusters and _is_cheap(block, k) else best


def _after_hartigan(block: Block, metric: Metric, best: Descent) -> Descent:
    if len(best.centers) == 1 or best.cost == 0:
        return best
    means = hartigan_means(block, best.labels, best.centers)
    trial = best if means is None else settle(block, metric, metric.prepare(means))
    return trial if trial.cost < best.cost else best


def costs_and_utilities(block: Block, descent: Descent) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cost, and what the cost would rise by without each centre."""
    first, second = descent.row_costs()
    return first, np.bincount(descent.labels, block.row_weights * (second - first), len(descent.centers))


def _without_least_missed(block: Block, metric: Metric, descent: Descent, count: int) -> np.ndarray:
    """Two close centres each look useless, so the neighbour of a removed one is spared."""
    centers = descent.centers
    kept, spared = np.ones(len(centers), bool), np.zeros(len(centers), bool)
    order = np.argsort(costs_and_utilities(block, descent)[1], kind="stable")[: 2 * count]
    for center, apart in zip(order, metric.pairwise(centers, centers[order]), strict=True):
        if count and not spared[center]:
            kept[center], count = False, count - 1
            spared[np.where(kept, apart, np.inf).argmin()] = True
    return centers[kept]


def _is_cheap(block: Block, k: int) -> bool:
    return block.stored_values * k <= _CHEAP_STEP
