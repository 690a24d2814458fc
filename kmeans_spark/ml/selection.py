"""Fits a range of k, and picks one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import pandas as pd

from kmeans_spark.core.quality.selection import select
from kmeans_spark.errors import InputError
from kmeans_spark.ml.estimator import ClusteringEstimator
from kmeans_spark.ml.kmeans import KMeans
from kmeans_spark.ml.model import ClusteringModel

_MEASURES = ("silhouette", "silhouette_error", "silhouette_squared", "calinski_harabasz", "davies_bouldin")


@dataclass(frozen=True, eq=False)
class KSelection:
    """`table` has a row per k, and `models` a model per k.

    `alternatives` are up to two other k that are about as good. `structured` is False where evenly
    spread rows would cluster as well. `stability` is the mean adjusted Rand index between fits of the
    chosen k on resampled rows.
    """

    k: int
    reason: str
    alternatives: list[int]
    structured: bool
    stability: float
    model: ClusteringModel = field(repr=False)
    models: dict[int, ClusteringModel] = field(repr=False)
    table: pd.DataFrame = field(repr=False)


def select_k(
    data: Any, ks: Iterable[int] = range(2, 11), estimator: ClusteringEstimator | None = None
) -> KSelection:
    """Tries every k in the passes that one fit takes.

    Parameters
    ----------
    data
        Anything that `estimator.fit` takes.
    ks : iterable of int
        The numbers of clusters to try.
    estimator : optional
        Names the algorithm, the columns and the seed. `KMeans()` by default.
    """
    estimator = estimator or KMeans()
    if not isinstance(estimator, ClusteringEstimator):
        raise InputError(f"estimator must be one of kmeans_spark's, not {type(estimator).__name__}.")
    ks = list(ks) if isinstance(ks, Iterable) else [ks]
    if not ks or not all(isinstance(k, Integral) and k >= 1 for k in ks):
        raise InputError(f"ks must be whole numbers of at least 1, not {ks}.")
    values = estimator._checked()
    with estimator._open(data, values) as dataset:
        found = select(
            dataset, list(map(int, ks)), lambda rows, ks: estimator._fit_all(rows, ks, values), values["seed"]
        )
    models = {
        k: estimator._model(fit, dataset, data).setParams(k=k)
        for k, fit in zip(found.ks, found.fits, strict=True)
    }
    table = pd.DataFrame(
        {
            "k": found.ks,
            "wssse": [fit.cost for fit in found.fits],
            **{name: [getattr(quality, name) for quality in found.qualities] for name in _MEASURES},
        }
    )
    alternatives = [found.ks[position] for position in found.alternatives]
    return KSelection(
        found.k, found.reason, alternatives, found.structured, found.stability, models[found.k], models, table
    )
