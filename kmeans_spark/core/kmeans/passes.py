"""Lloyd's steps over rows that are elsewhere, in as few passes as possible.

A pass returns each cluster's sums and the rows near a boundary. The driver steps on those with all other
rows held still. While no centre has moved far enough to free a held row, these are true steps over all
rows, so one pass often ends the fit.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block
from kmeans_spark.core.descent import TRUSTED_FALL, MeanDescent, relocate_empty
from kmeans_spark.core.frontier import Allowance, count_leeways, reach_holding
from kmeans_spark.core.history import History
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.kmeans.survey import Question, Survey
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.stats import Stats
from kmeans_spark.errors import InputError

if TYPE_CHECKING:
    from kmeans_spark.core.dataset import Dataset
    from kmeans_spark.core.metrics import Euclidean

INPUT_CHANGED = "The input changed between two passes over it. Cache it or save it first."
_FRONTIER_GROWTH = 4
_FIRST_REACH = 4.0  # standard errors of the sample's centres
_WORTH_HOPING = 0.4
_STEPS_WORTH_A_PASS = 5  # each of which gains `tol`
_ROUNDING = 1e-7


def finish_means(data: Dataset, metric: Euclidean, starts: Sequence[Start], options: FitOptions) -> list[Fit]:
    """Runs every fit to its end. Those still running share each pass."""
    allowance = Allowance.of(data, len(starts))
    return share_passes(data, [_Run(metric, options, allowance).steps(start) for start in starts])


def share_passes(data: Dataset, runs: Sequence[Generator[Any, Any, Fit]]) -> list[Fit]:
    """A run yields a function of a block whenever it needs a pass, and is sent the merged results."""
    asking = {number: next(run) for number, run in enumerate(runs)}
    fits = {}
    while asking:
        surveys = data.fold(partial(_ask_all, list(asking.values())))
        for number, survey in zip(list(asking), surveys, strict=True):
            try:
                asking[number] = runs[number].send(survey)
            except StopIteration as finished:
                fits[number] = finished.value
                del asking[number]
    return [fits[number] for number in range(len(runs))]


def _ask_all(questions: list[Question], block: Block) -> list[Survey]:
    return [question(block) for question in questions]


class _Run:
    """One fit. `steps` yields a question whenever it needs a pass."""

    def __init__(self, metric: Euclidean, options: FitOptions, allowance: Allowance) -> None:
        self._metric, self._options, self._allowance, self._history = metric, options, allowance, History()

    def steps(self, start: Start) -> Generator[Question, Survey, Fit]:
        question = self._first_question(start)
        survey = yield question
        while better := start.reconsider(survey.outliers):
            start, question = better, self._first_question(better)
            survey = yield question
        options, history, stats = self._options, self._history, survey.stats(question)
        for passes in count(1):
            if len(history) >= options.max_iter:
                break
            cost, steps_before = self._cost(stats), len(history)
            ahead, converged = self._step_ahead(question, survey)
            moves = np.linalg.norm(ahead.centers - stats.centers, axis=1)
            is_exact = question.slack is not None and (moves <= survey.frontier.reach * question.slack).all()
            if converged and is_exact and self._cost(ahead) > TRUSTED_FALL * cost:
                return self._fit(ahead, converged=True)
            first_gain, gain = cost - history.costs[steps_before], cost - self._cost(ahead)
            slowed = max(first_gain, gain / _STEPS_WORTH_A_PASS) <= options.tol * cost
            if slowed and not options.lloyd and (stats.sizes.all() or cost == 0):
                history.forget_after(steps_before)  # measuring so small a gain is not worth a pass
                history.record(stats.centers, cost)
                return self._fit(stats, converged=True)
            question = self._next_question(question, survey, ahead.centers, moves, passes)
            survey = yield question
            stats = survey.stats(question)
            if self._cost(stats) > self._cost(ahead) + _ROUNDING * cost + _rounding_in_centers(stats):
                raise InputError(INPUT_CHANGED)
            history.correct_last(self._cost(stats))
            _, settled, empty = stats.next_centers(self._metric.spherical)
            if (settled and not empty) or cost - self._cost(stats) <= options.tol * cost:
                return self._fit(stats, converged=True)
        return self._fit(stats, converged=False)

    def _first_question(self, start: Start) -> Question:
        question = Question(start.centers, self._metric.cost_per_square)
        if self._options.lloyd:
            return question
        question = replace(question, most_rows=self._allowance.most_rows)
        if start.sample is None:
            return replace(
                question, slack=np.full(len(start.centers), np.ptp(start.centers, axis=0).max() or 1)
            )
        sampled = Assignment(start.sample).update(start.centers)
        errors = np.sqrt(sampled.squares / np.maximum(sampled.weights * sampled.sizes, 1e-300))
        slack = np.maximum(errors, 0.1 * max(np.median(errors), errors.mean() / 10))
        found = Assignment(start.sample)
        found.update(start.centers, slack=slack, tally=False)
        affordable = reach_holding(count_leeways(found.margins), self._allowance.share)
        reach = _reach(_FIRST_REACH, affordable, start.sample.width)
        return replace(question, slack=slack, reach=reach)

    def _next_question(
        self, last: Question, survey: Survey, centers: np.ndarray, moves: np.ndarray, passes: int
    ) -> Question:
        if last.slack is None:
            return replace(last, centers=centers)
        allowance = self._allowance.times(min(2 ** (passes - 1), _FRONTIER_GROWTH))  # a long fit gets more
        wanted = 2 * float((moves / np.maximum(last.slack, 1e-150)).max())
        reach = _reach(wanted, reach_holding(survey.frontier.counts, allowance.share), centers.shape[1])
        return replace(last, centers=centers, reach=reach, most_rows=allowance.most_rows)

    def _step_ahead(self, question: Question, survey: Survey) -> tuple[Stats, bool]:
        """Takes the steps that one survey allows. Their cost is an upper bound unless they are exact."""
        metric, options, stats = self._metric, self._options, survey.stats(question)
        centers, _, empty = stats.next_centers(metric.spherical)
        if empty or question.slack is None:
            centers = relocate_empty(centers, stats.vacant, survey.outliers.block, survey.outliers.costs)
            stats = stats.about(centers)[0]
            self._history.record(centers, self._cost(stats))
            return stats, False
        frontier = survey.frontier.block
        assert frontier.labels is not None
        within = (stats, frontier.labels)
        descent = MeanDescent(frontier, stats.centers, metric.spherical, metric.cost_per_square, within)
        converged = descent.run(options.max_iter - len(self._history), options.tol, True, self._history)
        return descent.stats, converged

    def _cost(self, stats: Stats) -> float:
        return float(stats.squares.sum()) * self._metric.cost_per_square

    def _fit(self, stats: Stats, converged: bool) -> Fit:
        costs, history = np.maximum(stats.squares, 0) * self._metric.cost_per_square, self._history
        model = Model(stats.centers, self._metric)
        return Fit(model, stats.sizes, costs, history.costs, history.centers, converged)


def _reach(wanted: float, affordable: float, width: int) -> float:
    """Where exact steps are out of reach, the frontier need hold only the rows likely to move."""
    return min(affordable, wanted if affordable >= _WORTH_HOPING * wanted else wanted / np.sqrt(width))


def _rounding_in_centers(stats: Stats) -> float:
    return 1e-26 * float(stats.weights @ (stats.centers**2).sum(axis=1))
