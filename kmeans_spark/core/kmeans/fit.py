"""K-means: find centres on a sample, then finish on all rows."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory
from kmeans_spark.core.frontier import FrontierBudget
from kmeans_spark.core.history import History
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.kmeans.large_k import searches_large_k
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.lloyd_distributed import mean_steps
from kmeans_spark.core.kmeans.lloyd_large_k import large_k_steps
from kmeans_spark.core.kmeans.sampling import sample_rows, search_sample
from kmeans_spark.core.kmeans.starts import Start, find_centers, search_again
from kmeans_spark.core.medians.lloyd_distributed import median_steps
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.passes import share_passes
from kmeans_spark.core.screening import Screen
from kmeans_spark.core.sizing import check_size, warn_of_fewer
from kmeans_spark.core.used_columns import UsedColumns
from kmeans_spark.errors import InputError

_STEPS_ON_SAMPLE = 30  # tuned


def fit_kmeans(data: Dataset, ks: Sequence[int], options: FitOptions) -> list[Fit]:
    """A fit for each of `ks`, in shared passes. None depends on the other ks."""
    check_size(ks, data)
    with single_threaded_blas():
        if options.initial_centers is not None:
            centers = _checked_centers(options.initial_centers, data)
            return finish(data, [Start(centers, len(centers), data.metric, options)])
        fits = _fit_each(data, sorted(set(ks)), options)
    for k, fit in fits.items():
        warn_of_fewer(fit.model.k, k)
    return [fits[k] for k in ks]


def _checked_centers(centers: np.ndarray, data: Dataset) -> np.ndarray:
    if centers.shape[1] != data.width:
        raise InputError(f"initialCenters has width {centers.shape[1]}, but the rows have {data.width}.")
    usable = Screen(data.metric, skip_invalid=True)(Block(np.array(centers, np.float64))).rows
    if len(usable) < len(centers):
        raise InputError("initialCenters holds a NaN, an infinity or, for cosine, a zero vector.")
    return usable


def _fit_each(data: Dataset, ks: list[int], options: FitOptions) -> dict[int, Fit]:
    if data.whole is not None and (used := UsedColumns(data.whole)).block is not data.whole:
        fits = _fit_each(InMemory(used.block, data.metric), ks, options)
        return {k: used.widen_fit(fit) for k, fit in fits.items()}
    starts = []
    for k in ks:
        sample = search_sample(data, k, options)
        for restart in range(options.restarts):
            reseeded = replace(options, seed=options.seed + 7919 * restart, restarts=1)
            starts.append(_start(data, sample, k, reseeded))
    best: dict[int, Fit] = {}
    for start, fit in zip(starts, finish(data, starts), strict=True):
        if start.k not in best or fit.cost < best[start.k].cost:
            best[start.k] = fit.without_empty()
    return best


def _start(data: Dataset, sample: Block, k: int, options: FitOptions) -> Start:
    metric = data.metric
    plain = options.init != "search" and (options.lloyd or not options.max_iter)
    if sample is data.whole or plain or searches_large_k(k, options):
        centers = find_centers(sample, metric, k, options)
        return Start(centers, k, metric, options, None if sample is data.whole else sample)
    # The sample is fitted like any input, so a large one is sampled in its turn.
    rough = replace(options, lloyd=False, max_iter=min(options.max_iter, _STEPS_ON_SAMPLE))
    inner = InMemory(sample, metric)
    centers = _fit_each(inner, [k], rough)[k].model.centers
    if options.init == "search" and sample_rows(inner, k, options) < inner.count:
        centers = search_again(sample, metric, centers)
    return Start(centers, k, metric, options, sample)


def finish(data: Dataset, starts: list[Start]) -> list[Fit]:
    """Lloyd iterations over all rows from each start, in shared passes."""
    return share_passes(data, [_steps(data, start) for start in starts])


def _steps(data: Dataset, start: Start) -> Generator[Any, Any, Fit]:
    metric, options = start.metric, start.options
    if (
        searches_large_k(start.k, options)
        and isinstance(metric, Euclidean)
        and options.tol
        and not options.lloyd
    ):
        return (yield from large_k_steps(start, metric))
    if data.whole is not None:
        return _finish_here(data.whole, start)
    budget = FrontierBudget.of(data, start.k)
    if isinstance(metric, Euclidean):
        return (yield from mean_steps(start, metric, budget))
    return (yield from median_steps(start, budget))


def _finish_here(block: Block, start: Start) -> Fit:
    metric, options, history = start.metric, start.options, History()
    descent = start_descent(block, metric, start.centers)
    while start.sample is not None and (better := start.reconsider(Outliers.of(block, descent.own_costs()))):
        start, descent = better, start_descent(block, metric, better.centers)
    converged = descent.run(options.max_iter, options.tol, not options.lloyd, history)
    model = Model(descent.centers, metric)
    return Fit(model, descent.sizes, descent.cluster_costs, history.costs, history.centers, converged)
