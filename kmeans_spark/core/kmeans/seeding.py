"""Ways to choose rows as first centres. Each gives k distinct rows, or all there are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import add_offset, distance, kernel_rows, read_only
from kmeans_spark.core.metrics import Euclidean, Metric

_REFILLS = 4  # tuned
_OVERSAMPLING_ROUNDS = 5  # what Bahmani et al. found enough


def kmeans_plus_plus(block: Block, metric: Metric, k: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Of a few rows drawn in proportion to their cost, it takes the one that saves most.
    """
    return add_seeds(block, metric, first_seed(block, random), k, random)


def kmeans_parallel(block: Block, metric: Metric, k: int, random: np.random.Generator) -> np.ndarray:
    """k-means|| (Bahmani et al., 2012): oversample in a few rounds, then seed among those rows by weight."""
    drawn = draw(block.row_weights, 1, random)
    for _ in range(_OVERSAMPLING_ROUNDS):
        weighted = metric.nearest(block.rows, block.dense(drawn)).costs * block.row_weights
        drawn = np.union1d(drawn, draw(weighted, 2 * k, random))
    labels = metric.nearest(block.rows, block.dense(drawn)).labels
    candidates = block.take(drawn).with_weights(np.bincount(labels, block.row_weights, len(drawn)))
    return add_seeds(block, metric, kmeans_plus_plus(candidates, metric, k, random), k, random)


def random_rows(block: Block, metric: Metric, k: int, random: np.random.Generator) -> np.ndarray:
    weights = block.row_weights
    drawn = random.choice(len(block), min(k, int(np.count_nonzero(weights))), False, weights / weights.sum())
    return add_seeds(block, metric, np.unique(block.dense(drawn), axis=0), k, random)


SEEDINGS: dict[str, Callable[[Block, Metric, int, np.random.Generator], np.ndarray]] = {
    "k-means++": kmeans_plus_plus,
    "k-means||": kmeans_parallel,
    "random": random_rows,
}


def first_seed(block: Block, random: np.random.Generator) -> np.ndarray:
    return block.dense(draw(block.row_weights, 1, random))


def add_seeds(
    block: Block, metric: Metric, centers: np.ndarray, k: int, random: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ from `centers` on."""
    if len(centers) >= k:
        return centers
    costs = metric.nearest(block.rows, centers).costs
    if isinstance(metric, Euclidean):
        costs /= metric.cost_per_square
    trials = 2 + int(np.log(k))  # as in Arthur and Vassilvitskii's own program
    chances = random.random((min(k - len(centers), len(block)), trials))
    chosen = greedy_seeds(block, costs, chances, squared=isinstance(metric, Euclidean))
    return np.concatenate([centers, block.dense(chosen)])


def greedy_seeds(block: Block, costs: np.ndarray, chances: np.ndarray, squared: bool = True) -> np.ndarray:
    """The position of one seed for each row of uniform `chances`, whose columns are its trials.

    `costs` are the rows' squared or Manhattan distances to the seeds so far, and are kept up to date.
    """
    rows, weights = kernel_rows(block.rows), read_only(block.row_weights)
    return _greedy_seeds(rows, block.width, weights, costs, chances, squared)


def draw(odds: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct positions, in proportion to `odds`. None if all odds are zero."""
    running = np.cumsum(odds)
    if running[-1] <= 0:
        return np.empty(0, np.intp)
    return np.unique(np.searchsorted(running, (1 - random.random(count)) * running[-1]))


def draw_coreset(
    weights: np.ndarray, costs: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `count` positions, and weights by which they stand for all.

    Half are drawn by weight and half by weighted cost, to include far rows (Bachem, Lucic and Krause, 2018).
    """
    if len(weights) <= count or not (total := weights @ costs):
        return np.arange(min(count, len(weights))), weights[:count]
    by_cost = count / 2 * weights * costs / total
    for _ in range(_REFILLS):  # a row is drawn only once, so what it has over 1 goes to the others
        sure = by_cost >= 1
        if rest := by_cost[~sure].sum():
            by_cost[~sure] = by_cost[~sure] / rest * (count / 2 - sure.sum())
    odds = np.minimum(count / 2 * weights / weights.sum() + by_cost, 1)
    drawn = np.flatnonzero(random.random(len(weights)) < odds)
    return drawn, weights[drawn] / odds[drawn]


@kernel(fastmath=True)
def _greedy_seeds(
    rows: Any, width: int, weights: np.ndarray, costs: np.ndarray, chances: np.ndarray, squared: bool
) -> np.ndarray:
    (wanted, trials), count = chances.shape, len(costs)
    chosen, drawn = np.empty(wanted, np.intp), np.empty(trials, np.intp)
    running, norms, totals = np.empty(count), np.empty(trials), np.empty(trials)
    points, zero, tried = np.zeros((trials, width)), np.zeros((1, width)), np.zeros((trials, count))
    for seed in range(wanted):
        total = 0.0
        for i in range(count):
            total += weights[i] * costs[i]
            running[i] = total
        if not total > 0:
            return chosen[:seed]
        for trial in range(trials):
            low, high, mark = 0, count - 1, (1 - chances[seed, trial]) * total
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if running[middle] < mark else (low, middle)
            norms[trial] = distance(rows, low, zero, 0, 0.0, squared)
            drawn[trial], totals[trial] = low, 0.0
            add_offset(rows, low, 1.0, zero, 0, points, trial)
        for i in range(count):
            for trial in range(trials):
                tried[trial, i] = min(costs[i], distance(rows, i, points, trial, norms[trial], squared))
                totals[trial] += weights[i] * tried[trial, i]
        best = 0
        for trial in range(trials):
            best = trial if totals[trial] < totals[best] else best
            add_offset(rows, drawn[trial], -1.0, zero, 0, points, trial)
        chosen[seed] = drawn[best]
        for i in range(count):
            costs[i] = tried[best, i]
    return chosen
