"""K-medoids: centres are rows of the input, and the cost is the sum of plain distances.

Medoids are searched for on a sample. One pass then brings back each cluster's most central rows and the
rows that cost most, the search goes on with those, and a second pass measures the result.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.history import History
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.medoids.candidates import Shortlist, middles
from kmeans_spark.core.medoids.directions import Directions
from kmeans_spark.core.medoids.search import Attempt, MedoidSearch
from kmeans_spark.core.medoids.swaps import Swaps
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.passes import share_passes
from kmeans_spark.core.sizing import check_size, least_sample_rows, warn_of_fewer

# All tuned, to trade the cost reached against swaps and passes.
_SAMPLE_ROWS, _SAMPLE_ROWS_EACH = 60_000, 200
_OFFERED_EACH, _OFFERED_FAR = 4, 32  # central rows of each cluster, and costly rows, tried after a pass
_MOST_PASSES = 4
_WORTH_A_PASS = 0.005  # of the cost, after the second


@dataclass(frozen=True, eq=False)
class MedoidModel(Model):
    """`centers` are rows as they were given, also where the metric rescales rows."""

    def assign(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        return self.metric.nearest(rows, self.metric.prepare(self.centers))


def fit_medoids(data: Dataset, ks: Sequence[int], options: FitOptions) -> list[Fit]:
    """A fit for each of `ks`, in shared passes."""
    check_size(ks, data)
    metric, data = data.metric, data.given if isinstance(data, Directions) else data
    rising, runs = sorted(set(ks)), []
    with single_threaded_blas():
        for k in rising:
            rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_EACH * k)
            sample = data.sample(options.seed, rows, least_sample_rows(k))
            runs.append(_finish(data, sample, k, MedoidSearch(sample, metric, options).best(k), options))
        fits = {k: fit.without_empty() for k, fit in zip(rising, share_passes(data, runs), strict=True)}
    for k, fit in fits.items():
        warn_of_fewer(fit.model.k, k)
    return [fits[k] for k in ks]


@dataclass(frozen=True)
class _PassResult:
    """`totals` (2, k) holds each cluster's rows and cost."""

    totals: np.ndarray
    central: Shortlist
    outliers: Outliers

    @property
    def cost(self) -> float:
        return float(self.totals[1].sum())

    def merge(self, other: _PassResult) -> _PassResult:
        central, outliers = self.central.merge(other.central), self.outliers.merge(other.outliers)
        return _PassResult(self.totals + other.totals, central, outliers)


@dataclass(frozen=True)
class _PassRequest:
    """Asks for the `length` rows of each cluster that are nearest its middle."""

    model: MedoidModel
    middles: np.ndarray
    length: int

    def __call__(self, block: Block) -> _PassResult:
        metric, k = self.model.metric, self.model.k
        rows = metric.prepare(block.rows)
        labels, costs = self.model.assign(rows)
        distances = metric.distances(costs)
        return _PassResult(
            np.array([np.bincount(labels, amount, k) for amount in (None, distances * block.row_weights)]),
            Shortlist.of(block, labels, metric.costs_to(rows, self.middles, labels), self.length),
            Outliers.of(block, distances),
        )


def _finish(
    data: Dataset, sample: Block, k: int, found: Attempt, options: FitOptions
) -> Generator[_PassRequest, _PassResult, Fit]:
    swaps, history, converged = found
    metric, length = swaps.metric, Shortlist.length_for(k, data.width)
    result = yield _PassRequest(MedoidModel(swaps.medoids, metric), middles(swaps), length)
    if sample is not data.whole and options.max_iter:
        history = History()  # the sample's costs were estimates
        history.record(swaps.medoids, result.cost)
        while len(history) < min(_MOST_PASSES, options.max_iter) and result.cost > 0:
            trial, gain = _reconsider(sample, swaps.medoids, k, result, metric, options)
            if gain <= (options.tol if len(history) == 1 else _WORTH_A_PASS):
                break
            measured = yield _PassRequest(MedoidModel(trial.medoids, metric), middles(trial), length)
            if measured.cost >= result.cost:
                break
            swaps, result = trial, measured
            history.record(swaps.medoids, result.cost)
    history.correct_last(result.cost)
    sizes, costs = result.totals[0].astype(np.int64), result.totals[1]
    return Fit(MedoidModel(swaps.medoids, metric), sizes, costs, history.costs, history.centers, converged)


def _reconsider(
    sample: Block, medoids: np.ndarray, k: int, result: _PassResult, metric: Metric, options: FitOptions
) -> tuple[Swaps, float]:
    """Tries the rows that a pass brought back. Returns the share of the cost that this seems to save."""
    costs = MedoidModel(medoids, metric).assign(metric.prepare(sample.rows))[1]
    search = MedoidSearch(result.outliers.enrich(sample, metric.distances(costs)), metric, options)
    swaps = Swaps(search.points, metric, medoids)
    before = swaps.cost
    swaps.offer(result.central.best(swaps, _OFFERED_EACH))
    swaps.offer(result.outliers.block.take(np.argsort(-result.outliers.costs, kind="stable")[:_OFFERED_FAR]))
    if len(medoids) < k or swaps.cost < (1 - _WORTH_A_PASS) * before:
        swaps = search.improve(swaps.medoids, k).swaps
    return swaps, 1 - swaps.cost / before
