"""Finds medoids for rows in memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.history import History
from kmeans_spark.core.kmeans.seeding import draw
from kmeans_spark.core.kmeans.starts import find_centers, largest_first
from kmeans_spark.core.medoids.candidates import Shortlist, middles
from kmeans_spark.core.medoids.swaps import Swaps
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.model import FitOptions

# All tuned, to trade the cost reached against the distances worked out.
_ROUND_WORK = 300_000_000  # in differences of two values
_OVERHEAD = 20  # what a candidate costs for each row and column, beside its differences
_USUAL_STARTS, _MOST_STARTS = 3, 10
_RESTART_CANDIDATES = 10  # for each cluster: a random start needs that many a round to catch up
_LEAST_DRAWN, _FARTHEST = 32, 8


class Attempt(NamedTuple):
    swaps: Swaps
    history: History
    converged: bool


class MedoidSearch:
    """Where rows are few, each is a candidate. Otherwise a round picks those that are likely to pay."""

    def __init__(self, block: Block, metric: Metric, options: FitOptions) -> None:
        self._given, self._metric, self._options = block, metric, options
        self.points = Block(metric.prepare(block.rows), block.weights)
        candidate_work = block.stored_values + _OVERHEAD * (len(block) + block.width)
        self._affordable = _ROUND_WORK // candidate_work  # candidates in a round

    def best(self, k: int) -> Attempt:
        """The best of several starts."""
        metric, random = self._metric, random_source(self._options.seed, k)
        centers = find_centers(self.points, metric, k, self._options)
        found = metric.nearest(self.points.rows, centers)
        closest = Shortlist.of(self._given, *found, length=1).block.dense()
        tries = [self.improve(closest, k)]
        least = _USUAL_STARTS if self._affordable >= _RESTART_CANDIDATES * k else 1
        for _ in range(np.clip(2 * self._affordable // len(self.points), least, _MOST_STARTS) - 1):
            tries.append(self.improve(self._given.dense(draw(self.points.row_weights, 1, random)), k, random))
        swaps, history, converged = min(tries, key=lambda attempt: attempt.swaps.cost)
        order = largest_first(swaps.medoids, np.bincount(swaps.labels, minlength=len(swaps.medoids)))
        history.centers = [medoids[order] for medoids in history.centers]
        return Attempt(Swaps(self.points, metric, swaps.medoids[order]), history, converged)

    def improve(self, medoids: np.ndarray, k: int, random: np.random.Generator | None = None) -> Attempt:
        """Makes `medoids` up to k, then swaps until a round gains under `tol` of the cost."""
        random, history = random or random_source(self._options.seed, k), History()
        swaps = Swaps(self.points, self._metric, self._fill(medoids, k, random))
        while len(history) < self._options.max_iter:
            before = swaps.cost
            swaps.offer(self._candidates(swaps, random))
            history.record(swaps.medoids.copy(), swaps.cost)
            if before - swaps.cost <= self._options.tol * before:
                return Attempt(swaps, history, converged=True)
        return Attempt(swaps, history, converged=False)

    def _fill(self, medoids: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
        """Adds rows drawn in proportion to their distance, while any row is apart from the medoids."""
        metric, rows, parts = self._metric, self.points.rows, [medoids]
        costs = metric.nearest(rows, metric.prepare(medoids)).costs
        for _ in range(k - len(medoids)):
            drawn = draw(metric.distances(costs) * self.points.row_weights, 1, random)
            if not len(drawn):
                break
            parts.append(self._given.dense(drawn))
            costs = np.minimum(costs, metric.nearest(rows, self.points.dense(drawn)).costs)
        return np.concatenate(parts)

    def _candidates(self, swaps: Swaps, random: np.random.Generator) -> Block:
        weights, k = self.points.row_weights, len(swaps.medoids)
        if self._affordable >= len(self.points):
            return self._given.take(random.permutation(np.flatnonzero(weights)))
        costs = self._metric.costs_to(self.points.rows, middles(swaps), swaps.labels)
        central = Shortlist.of(self._given, swaps.labels, costs, Shortlist.length_for(k, self.points.width))
        # Rows far from their medoid show where one more is needed.
        far = draw(swaps.nearest * weights, max(_LEAST_DRAWN, k, self._affordable // 2), random)
        far = np.union1d(far, np.argsort(-swaps.nearest * weights)[: min(_FARTHEST, len(far))])
        count = max(1, self._affordable // (2 * k))
        return Block.concat([central.best(swaps, count), Block(self._given.rows[random.permutation(far)])])
