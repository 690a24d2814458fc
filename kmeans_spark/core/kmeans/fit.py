"""K-means: find centres on a sample, then finish on all rows."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory, random_source
from kmeans_spark.core.history import History
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.lloyd_distributed import finish_means
from kmeans_spark.core.kmeans.seeding import add_seeds
from kmeans_spark.core.kmeans.starts import Start, find_centers, search_again
from kmeans_spark.core.medians.lloyd_distributed import finish_medians
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.outliers import Outliers
from kmeans_spark.core.screening import Screen
from kmeans_spark.core.used_columns import UsedColumns
from kmeans_spark.errors import InputError

MAX_K = 100_000
MAX_CENTER_BYTES = 2**29
_SEARCH_ROWS = 5000
_ROWS_EACH, _LEAST_ROWS_EACH = 300, 60  # sampled rows for each cluster
_SAMPLE_SHARE = 0.05
_STEPS_ON_SAMPLE = 30


def fit_kmeans(data: Dataset, ks: Sequence[int], options: FitOptions) -> list[Fit]:
    """A fit for each of `ks`, in shared passes. The cost never rises with k."""
    check_size(ks, data)
    with single_threaded_blas():
        if options.initial_centers is not None:
            centers = _checked_centers(options.initial_centers, data)
            return finish(data, [Start(centers, len(centers), data.metric, options)], options)
        fits = _fit_each(data, sorted(set(ks)), options)
    warn_of_fewer(fits)
    return [fits[k] for k in ks]


def warn_of_fewer(fits: dict[int, Fit]) -> None:
    for k, fit in fits.items():
        if fit.model.k < k:
            warnings.warn(f"Found {fit.model.k} clusters, not {k}: too few distinct rows.", stacklevel=3)


def check_size(ks: Sequence[int], data: Dataset) -> None:
    if not ks or min(ks) < 1 or max(ks) > MAX_K:
        raise InputError(f"k must be from 1 to {MAX_K:,}, not {', '.join(map(str, ks))}.")
    size = 8 * data.width * sum(min(k, data.count) for k in ks)
    if size > MAX_CENTER_BYTES:
        raise InputError(
            f"The centres of {sum(ks):,} clusters in {data.width:,} dimensions take {size / 2**30:.1f} GiB; "
            f"the limit is {MAX_CENTER_BYTES / 2**30:g} GiB. Use fewer clusters or fewer dimensions."
        )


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
    sample = data.sample(options.seed, _sample_rows(data, ks[-1]))
    restarts = [replace(options, seed=options.seed + 7919 * n, restarts=1) for n in range(options.restarts)]
    starts = [start for restart in restarts for start in _starts(data, sample, ks, restart)]
    best: dict[int, Fit] = {}
    for start, fit in zip(starts, finish(data, starts, options), strict=True):
        if start.k not in best or fit.cost < best[start.k].cost:
            best[start.k] = without_empty(fit)
    for fewer, k in pairwise(ks):
        if best[k].cost > best[fewer].cost:
            random = random_source(options.seed)
            centers = add_seeds(sample, data.metric, best[fewer].model.centers, k, random)
            best[k] = without_empty(finish(data, [Start(centers, k, data.metric, options)], options)[0])
    return best


def _sample_rows(data: Dataset, k: int) -> int:
    """Enough rows to show every cluster; more of a large input, as closer centres spare steps on all."""
    rows = min(max(_SEARCH_ROWS, _ROWS_EACH * k, int(_SAMPLE_SHARE * data.count)), data.usual_sample_rows)
    least_each = int(np.clip(data.row_values / 2, _LEAST_ROWS_EACH, _ROWS_EACH))  # wide rows make noisy means
    rows = max(rows, least_each * k, _SEARCH_ROWS // 4)
    rows = min(rows, data.most_sample_rows)
    return data.count if 2 * rows >= data.count and data.whole is not None else rows


def _starts(data: Dataset, sample: Block, ks: list[int], options: FitOptions) -> list[Start]:
    metric, starts = data.metric, list[Start]()
    if sample is data.whole or (options.init != "search" and (options.lloyd or not options.max_iter)):
        for k in ks:
            centers = find_centers(sample, metric, k, options, starts[-1].centers if starts else None)
            starts.append(Start(centers, k, metric, options, None if sample is data.whole else sample))
        return starts
    # The sample is fitted like any input, so a large one is sampled in its turn.
    rough = replace(options, lloyd=False, max_iter=min(options.max_iter, _STEPS_ON_SAMPLE))
    inner = InMemory(sample, metric)
    for k, fit in _fit_each(inner, ks, rough).items():
        centers = fit.model.centers
        if options.init == "search" and _sample_rows(inner, ks[-1]) < inner.count:
            centers = search_again(sample, metric, centers)
        starts.append(Start(centers, k, metric, options, sample))
    return starts


def finish(data: Dataset, starts: list[Start], options: FitOptions) -> list[Fit]:
    """Lloyd iterations over all rows from each start."""
    if data.whole is not None:
        return [_finish_here(data.whole, start) for start in starts]
    if isinstance(data.metric, Euclidean):
        return finish_means(data, data.metric, starts, options)
    return finish_medians(data, starts, options)


def _finish_here(block: Block, start: Start) -> Fit:
    metric, options, history = start.metric, start.options, History()
    descent = start_descent(block, metric, start.centers)
    while start.sample is not None and (better := start.reconsider(Outliers.of(block, descent.own_costs()))):
        start, descent = better, start_descent(block, metric, better.centers)
    converged = descent.run(options.max_iter, options.tol, not options.lloyd, history)
    model = Model(descent.centers, metric)
    return Fit(model, descent.sizes, descent.cluster_costs, history.costs, history.centers, converged)


def without_empty(fit: Fit) -> Fit:
    used = fit.sizes > 0
    if used.all():
        return fit
    return replace(
        fit,
        model=replace(fit.model, centers=fit.model.centers[used]),
        sizes=fit.sizes[used],
        cluster_costs=fit.cluster_costs[used],
        center_history=[centers[used] for centers in fit.center_history],
    )
