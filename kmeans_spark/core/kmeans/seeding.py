"""Ways to choose rows as first centres. Each gives k distinct rows, or all there are."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.metrics import Metric

_MAX_PAIRS = 4_000_000  # candidates x rows held at once
_OVERSAMPLING_ROUNDS = 5  # what Bahmani et al. found enough


def kmeans_plus_plus(block: Block, metric: Metric, k: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Of a few rows drawn in proportion to their cost, it takes the one that saves most.
    """
    return add_seeds(block, metric, first_seed(block, random), k, random, growth=0)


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
    block: Block, metric: Metric, centers: np.ndarray, k: int, random: np.random.Generator, growth: float = 1
) -> np.ndarray:
    """Greedy k-means++ from `centers` on. A round adds `growth` times as many as there are, or one."""
    if len(centers) >= k:
        return centers
    parts, count, weights = [centers], len(centers), block.row_weights
    costs = metric.nearest(block.rows, centers).costs
    trials = 2 + int(np.log(k))  # as in Arthur and Vassilvitskii's own program
    while count < k:
        wanted = max(1, min(int(count * growth), (k - count + 1) // 2, _MAX_PAIRS // (trials * len(block))))
        candidates = block.dense(draw(costs * weights, wanted * trials, random))
        if not len(candidates):
            break
        pairs = np.ascontiguousarray(metric.pairwise(block.rows, candidates), np.float64)
        chosen = candidates[_most_saving(pairs, np.array(weights), costs.copy(), wanted)]
        labels, new_costs = metric.nearest(block.rows, chosen)
        parts.append(chosen[np.unique(labels[new_costs < costs])])  # a second copy of a row attracts none
        count += len(parts[-1])
        costs = np.minimum(costs, new_costs)
    return np.concatenate(parts)


def draw(odds: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct positions, in proportion to `odds`. None if all odds are zero."""
    running = np.cumsum(odds)
    if running[-1] <= 0:
        return np.empty(0, np.intp)
    return np.unique(np.searchsorted(running, (1 - random.random(count)) * running[-1]))


@kernel(fastmath=True)
def _most_saving(pairs: np.ndarray, weights: np.ndarray, costs: np.ndarray, wanted: int) -> np.ndarray:
    """Greedy picks. Savings only shrink, so a stale one is an upper bound and few are worked out again."""
    savings, worked_out = np.full(len(pairs), 1e308), np.full(len(pairs), -1)
    chosen, count = np.empty(min(wanted, len(pairs)), np.intp), 0
    while count < len(chosen):
        best = savings.argmax()
        if worked_out[best] < count:
            saving = 0.0
            for i in range(len(costs)):
                saving += weights[i] * max(costs[i] - pairs[best, i], 0.0)
            savings[best], worked_out[best] = saving, count
            continue
        for i in range(len(costs)):
            costs[i] = min(costs[i], pairs[best, i])
        chosen[count], savings[best] = best, -1.0
        count += 1
    return chosen
