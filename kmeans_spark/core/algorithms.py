"""The one registry of clustering algorithms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.medoids.fit import fit_medoids
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.core.trees.bisecting import fit_bisecting
from kmeans_spark.core.trees.ward import fit_ward


@dataclass(frozen=True)
class Algorithm:
    """`fit(data, ks, options)` gives a fit for each of `ks`, in shared passes.

    Where `metric` names one of `METRICS`, open the dataset with it instead of the metric that the rows
    would otherwise have. `starts_from_centers` says whether `fit` heeds `FitOptions.initial_centers`.
    """

    fit: Callable[[Dataset, Sequence[int], FitOptions], list[Fit]]
    metric: str | None = None
    starts_from_centers: bool = False


ALGORITHMS: dict[str, Algorithm] = {
    "kmeans": Algorithm(fit_kmeans, starts_from_centers=True),
    "bisecting": Algorithm(fit_bisecting),
    "medians": Algorithm(fit_kmeans, "manhattan", starts_from_centers=True),
    "medoids": Algorithm(fit_medoids),
    "ward": Algorithm(fit_ward),
}
