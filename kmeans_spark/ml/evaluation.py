"""Every measure of a clustering at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.quality.measures import measure
from kmeans_spark.ml.predictions import require_two_clusters, with_labels
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.datasets import open_dataset


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`silhouette` is the textbook one, on Euclidean distance; `silhouette_squared` is MLlib's.

    `silhouette_error` is the standard error of `silhouette`, 0 where that is exact. `clusters` has a
    row per cluster. `nmi`, `ari` and `purity` are None without labels.
    """

    wssse: float
    silhouette: float
    silhouette_error: float
    silhouette_squared: float
    calinski_harabasz: float
    davies_bouldin: float
    nmi: float | None
    ari: float | None
    purity: float | None
    clusters: pd.DataFrame = field(repr=False)


def evaluate(
    predictions: Any,
    featuresCol: str = "features",
    predictionCol: str = "prediction",
    labelCol: str | None = None,
    *,
    featuresCols: Sequence[str] | None = None,
    weightCol: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Scores a Spark or pandas DataFrame of rows and their clusters, in two passes.

    Parameters
    ----------
    predictions : DataFrame
        What `transform` returns. Rows whose prediction is null are left out.
    featuresCol, featuresCols, predictionCol, weightCol
        As for the estimators.
    labelCol : str, optional
        Known classes of any type, which add `nmi`, `ari` and `purity`.
    seed : int
        Of the sample that estimates the textbook silhouette past 20,000 rows.
    """
    columns = Columns(tuple(featuresCols or ()) or featuresCol, weightCol)
    table, columns = with_labels(predictions, columns, predictionCol, labelCol)
    with open_dataset(table, columns, METRICS["euclidean"]) as data:
        (quality,) = measure(data, classes=labelCol is not None, seed=seed)
    require_two_clusters(quality.clusters, "silhouette")
    clusters = pd.DataFrame(
        {
            "cluster": quality.clusters,
            "size": quality.sizes,
            "share": quality.weights / quality.weights.sum(),
            "wssse": quality.cluster_wssse,
            "silhouette": quality.cluster_silhouettes,
            "silhouette_squared": quality.cluster_silhouettes_squared,
        }
    )
    measures: dict[str, Any] = {each.name: getattr(quality, each.name) for each in fields(Evaluation)}
    return Evaluation(**measures | {"clusters": clusters})
