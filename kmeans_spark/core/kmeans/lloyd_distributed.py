"""Distributed Lloyd iterations, in as few passes as possible.

A pass returns each cluster's sums and the rows near a boundary. The driver steps on those with all other
rows held still. While no centre has moved far enough to free a held row, these are true steps over all
rows, so one pass often ends the fit.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from itertools import count

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.descent import relocate_empty
from kmeans_spark.core.frontier import FrontierBudget, count_safe_moves, radius_holding
from kmeans_spark.core.history import History
from kmeans_spark.core.kmeans.lloyd import TRUSTED_FALL, MeanDescent
from kmeans_spark.core.kmeans.pass_request import PassRequest, PassResult
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.passes import INPUT_CHANGED
from kmeans_spark.core.stats import Stats
from kmeans_spark.errors import InputError

_MOST_FRONTIER_GROWTH = 4  # bounds the driver's memory in a long fit
_FIRST_RADIUS = 4.0  # standard errors of the sample's centres: all rows' means are hardly ever farther off
_LEAST_EXACT_SHARE = 0.4  # tuned: the share of the wanted radius from which steps may still prove exact
_STEPS_WORTH_A_PASS = 5  # tuned: each of them gains `tol`


def mean_steps(
    start: Start, metric: Euclidean, budget: FrontierBudget
) -> Generator[PassRequest, PassResult, Fit]:
    """One fit. It yields a request whenever it needs a pass."""
    return _DistributedFit(metric, start.options, budget).steps(start)


class _DistributedFit:
    def __init__(self, metric: Euclidean, options: FitOptions, budget: FrontierBudget) -> None:
        self._metric, self._options, self._budget, self._history = metric, options, budget, History()

    def steps(self, start: Start) -> Generator[PassRequest, PassResult, Fit]:
        request = self._first_request(start)
        result = yield request
        while better := start.reconsider(result.outliers):
            start, request = better, self._first_request(better)
            result = yield request
        options, history, stats = self._options, self._history, result.stats(request)
        for passes in count(1):
            if len(history) >= options.max_iter:
                break
            cost, rounding, steps_before = self._cost(stats), stats.rounding, len(history)
            ahead, converged = self._step_ahead(request, result)
            moves = np.linalg.norm(ahead.centers - stats.centers, axis=1)
            is_exact = (
                request.move_scales is not None
                and (moves <= result.frontier.radius * request.move_scales).all()
            )
            if converged and is_exact and self._cost(ahead) > TRUSTED_FALL * cost:
                return self._fit(ahead, converged=True)
            first_gain, gain = cost - history.costs[steps_before], cost - self._cost(ahead)
            slowed = max(first_gain, gain / _STEPS_WORTH_A_PASS) <= options.tol * cost
            if slowed and not options.lloyd and (stats.sizes.all() or cost == 0):
                history.forget_after(steps_before)  # measuring so small a gain is not worth a pass
                history.record(stats.centers, cost)
                return self._fit(stats, converged=True)
            request = self._next_request(request, result, ahead.centers, moves, passes)
            result = yield request
            stats = result.stats(request)
            if self._cost(stats) > self._cost(ahead) + rounding + stats.rounding:
                raise InputError(INPUT_CHANGED)
            history.correct_last(self._cost(stats))
            _, settled, empty = stats.next_centers(self._metric.spherical)
            if (settled and not empty) or cost - self._cost(stats) <= options.tol * cost:
                return self._fit(stats, converged=True)
        return self._fit(stats, converged=False)

    def _first_request(self, start: Start) -> PassRequest:
        request = PassRequest(start.centers, self._metric.cost_per_square)
        if self._options.lloyd:
            return request
        request = replace(request, budget=self._budget)
        if start.sample is None:
            return replace(
                request, move_scales=np.full(len(start.centers), np.ptp(start.centers, axis=0).max() or 1)
            )
        sampled = Assignment(start.sample).update(start.centers)
        errors = np.sqrt(sampled.squares / np.maximum(sampled.weights * sampled.sizes, 1e-300))
        move_scales = np.maximum(errors, 0.1 * max(np.median(errors), errors.mean() / 10))
        found = Assignment(start.sample)
        found.update(start.centers, move_scales=move_scales, tally=False)
        affordable = radius_holding(count_safe_moves(found.margins), self._budget.share)
        radius = _radius(_FIRST_RADIUS, affordable, start.sample.width)
        return replace(request, move_scales=move_scales, radius=radius)

    def _next_request(
        self, last: PassRequest, result: PassResult, centers: np.ndarray, moves: np.ndarray, passes: int
    ) -> PassRequest:
        if last.move_scales is None:
            return replace(last, centers=centers)
        budget = self._budget.times(min(2 ** (passes - 1), _MOST_FRONTIER_GROWTH))  # a long fit gets more
        wanted = 2 * float((moves / np.maximum(last.move_scales, 1e-150)).max())
        radius = _radius(wanted, radius_holding(result.frontier.counts, budget.share), centers.shape[1])
        return replace(last, centers=centers, radius=radius, budget=budget)

    def _step_ahead(self, request: PassRequest, result: PassResult) -> tuple[Stats, bool]:
        """Takes the steps that one result allows. Their cost is an upper bound unless they are exact."""
        metric, options, stats = self._metric, self._options, result.stats(request)
        centers, _, empty = stats.next_centers(metric.spherical)
        if empty or request.move_scales is None:
            centers = relocate_empty(centers, stats.vacant, result.outliers.block, result.outliers.costs)
            stats = stats.about(centers)[0]
            self._history.record(centers, self._cost(stats))
            return stats, False
        frontier = result.frontier.block
        assert frontier.labels is not None
        within = (stats, frontier.labels)
        descent = MeanDescent(frontier, metric, stats.centers, within)
        converged = descent.run(options.max_iter - len(self._history), options.tol, True, self._history)
        return descent.stats, converged

    def _cost(self, stats: Stats) -> float:
        return float(stats.squares.sum()) * self._metric.cost_per_square

    def _fit(self, stats: Stats, converged: bool) -> Fit:
        costs, history = np.maximum(stats.squares, 0) * self._metric.cost_per_square, self._history
        model = Model(stats.centers, self._metric)
        return Fit(model, stats.sizes, costs, history.costs, history.centers, converged)


def _radius(wanted: float, affordable: float, width: int) -> float:
    """Where exact steps are out of radius, the frontier need hold only the rows likely to move."""
    return min(affordable, wanted if affordable >= _LEAST_EXACT_SHARE * wanted else wanted / np.sqrt(width))
