"""Distributed Lloyd iterations with medians.

A pass returns the rows near a boundary, and bins of all other rows. The driver steps on the first with
the second held still. The fit ends when a pass shows its centres to be the medians of their rows.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.descent import relocate_empty
from kmeans_spark.core.differences import difference_table, two_nearest
from kmeans_spark.core.frontier import NO_FRONTIER, Frontier, FrontierBudget, count_safe_moves, radius_holding
from kmeans_spark.core.history import History
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.medians.bins import MedianBins, Medians, allowed_errors
from kmeans_spark.core.model import Fit, Model
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.passes import INPUT_CHANGED
from kmeans_spark.errors import InputError

_STEPS_A_PASS = 40  # tuned: the most steps on one frontier


@dataclass(frozen=True)
class _PassResult:
    """`totals` (3, k) holds each cluster's rows, weight and cost. `held` bins all but the frontier."""

    totals: np.ndarray
    held: MedianBins
    frontier: Frontier
    outliers: Outliers

    @property
    def cost(self) -> float:
        return float(self.totals[2].sum())

    def merge(self, other: _PassResult) -> _PassResult:
        return _PassResult(
            self.totals + other.totals,
            self.held.merge(other.held),
            self.frontier.merge(other.frontier),
            self.outliers.merge(other.outliers),
        )


@dataclass(frozen=True)
class _PassRequest:
    """The frontier is the rows whose two lowest distances differ by a share under `radius`."""

    centers: np.ndarray
    guesses: np.ndarray
    radius: float
    budget: FrontierBudget

    @property
    def result_values(self) -> float:
        return self.centers.size + self.budget.values

    def __call__(self, block: Block) -> _PassResult:
        labels, costs, safe_moves = _assign(block, self.centers)
        amounts = (None, block.weights, costs * block.row_weights)
        totals = np.array([np.bincount(labels, amount, len(self.centers)) for amount in amounts], np.float64)
        frontier = Frontier.of(block, safe_moves, self.radius, self.budget.most_rows)
        return _PassResult(
            totals,
            MedianBins.of(block, labels, self.guesses, safe_moves.astype(np.float32) >= frontier.radius),
            frontier,
            Outliers.of(block, costs),
        )


def _assign(block: Block, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels, costs, second = two_nearest(difference_table, block.rows, centers)
    return labels, costs, 1 - costs / np.maximum(second, 1e-300)


def median_steps(start: Start, budget: FrontierBudget) -> Generator[_PassRequest, _PassResult, Fit]:
    """One fit. It yields a request whenever it needs a pass."""
    options = start.options
    budget = NO_FRONTIER if options.lloyd else budget
    result = yield from _ask(start.centers, _sampled_safe_moves(start), budget)
    while better := start.reconsider(result.outliers):
        start = better
        result = yield from _ask(start.centers, _sampled_safe_moves(start), budget)
    centers, history = start.centers, History()
    while True:
        frontier = result.frontier.block
        medians = _medians(result.held, frontier, centers)
        while options.lloyd and medians.errors.any():  # a textbook step needs the exact ones
            medians = (yield _PassRequest(centers, medians.values, 0.0, NO_FRONTIER)).held.medians()
        vacant = (result.totals[1] == 0) & (result.cost > 0)
        errors = np.abs(medians.values - centers) + medians.errors
        converged = not (
            vacant.any() or (errors > allowed_errors(centers, medians.spreads, options.tol)).any()
        )
        if converged or len(history) >= options.max_iter:
            break
        before = result
        rounding = 1e-9 * result.cost + 1e-14 * (result.totals[1] @ np.abs(centers).sum(axis=1))
        # Steps ahead may overshoot. The plain step cannot cost more, unless the rows have changed.
        for moved in (_step_ahead(result.held, frontier, medians.values), medians.values):
            centers = relocate_empty(moved, vacant, before.outliers.block, before.outliers.costs)
            result = yield from _ask(centers, before.frontier.counts, budget)
            if result.cost <= before.cost + rounding:
                break
        else:
            raise InputError(INPUT_CHANGED)
        history.record(centers, result.cost)
    if options.max_iter and not len(history):  # the one step moved nothing
        history.record(centers, result.cost)
    sizes, costs = result.totals[0].astype(np.int64), result.totals[2]
    return Fit(Model(centers, start.metric), sizes, costs, history.costs, history.centers, converged)


def _ask(
    centers: np.ndarray, safe_moves: np.ndarray | None, budget: FrontierBudget
) -> Generator[_PassRequest, _PassResult, _PassResult]:
    """A pass whose frontier should fill the budget, going by `safe_moves` counted earlier."""
    radius = radius_holding(safe_moves, budget.share) if budget.share and safe_moves is not None else 0.0
    request = _PassRequest(centers, centers, radius, budget)
    result = yield request
    if result.frontier.radius < radius:  # the rows that it had to drop are in no bin
        result = yield replace(request, radius=result.frontier.radius)
    return result


def _sampled_safe_moves(start: Start) -> np.ndarray | None:
    return None if start.sample is None else count_safe_moves(_assign(start.sample, start.centers)[2])


def _medians(held: MedianBins, frontier: Block, centers: np.ndarray) -> Medians:
    return held.merge(MedianBins.of(frontier, _assign(frontier, centers)[0], held.guesses)).medians()


def _step_ahead(held: MedianBins, frontier: Block, centers: np.ndarray) -> np.ndarray:
    """Steps that keep to one direction gather speed (Nesterov): plain ones crawl where clusters overlap."""
    ahead, streak = centers, 0
    for _ in range(_STEPS_A_PASS if len(frontier) else 0):
        before, centers = centers, _medians(held, frontier, ahead).values
        if np.array_equal(ahead, centers):
            break
        streak = streak + 1 if np.vdot(centers - ahead, centers - before) > 0 else 0
        ahead = centers + max(streak - 2, 0) / (streak + 1) * (centers - before)
    return centers
