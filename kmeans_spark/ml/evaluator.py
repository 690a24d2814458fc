"""One measure of a clustering as a `pyspark.ml` evaluator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyspark import keyword_only
from pyspark.ml.evaluation import Evaluator

from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.quality.measures import Clusterings
from kmeans_spark.ml.cluster_sums import summed_moments
from kmeans_spark.ml.params import P, choice
from kmeans_spark.ml.predictions import require_two_clusters, with_labels
from kmeans_spark.ml.shared_params import ColumnParams
from kmeans_spark.spark.datasets import open_dataset


class ClusteringEvaluator(ColumnParams, Evaluator):
    """MLlib's evaluator, with more measures. Rows whose prediction is null are left out.

    Parameters
    ----------
    metricName : {"silhouette", "wssse", "calinskiHarabasz", "daviesBouldin"}
        The measure.
    distanceMeasure : {"squaredEuclidean", "cosine", "euclidean", "manhattan"}
        The silhouette's distance. The last two compare all pairs of rows, so past 20,000 rows they are
        estimated from a sample.
    featuresCol : str
        The column of vectors or arrays.
    featuresCols : list of str, optional
        Plain number columns, instead of `featuresCol`.
    predictionCol : str
        The column of cluster numbers.
    weightCol : str, optional
        The column of row weights. A row of weight 2 counts as two rows.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"x": [0.0, 1.0, 10.0, 11.0], "prediction": [0, 0, 1, 1]})
    >>> ClusteringEvaluator(metricName="wssse").evaluate(rows)
    1.0
    """

    metricName = choice("the measure", "silhouette", "wssse", "calinskiHarabasz", "daviesBouldin")
    distanceMeasure = choice(
        "the silhouette's distance", "squaredEuclidean", "cosine", "euclidean", "manhattan"
    )

    @keyword_only
    def __init__(
        self,
        *,
        metricName: str = "silhouette",
        distanceMeasure: str = "squaredEuclidean",
        featuresCol: str = "features",
        featuresCols: Sequence[str] | None = None,
        predictionCol: str = "prediction",
        weightCol: str | None = None,
    ) -> None:
        super().__init__(**self._given())

    def getMetricName(self) -> str:
        return self.getOrDefault("metricName")

    def setMetricName(self: P, value: str) -> P:
        return self._set(metricName=value)

    def getDistanceMeasure(self) -> str:
        return self.getOrDefault("distanceMeasure")

    def setDistanceMeasure(self: P, value: str) -> P:
        return self._set(distanceMeasure=value)

    def isLargerBetter(self) -> bool:
        return self.getOrDefault("metricName") in ("silhouette", "calinskiHarabasz")

    def _evaluate(self, dataset: Any) -> float:
        values = self._checked()
        name = values["metricName"]
        distance = values["distanceMeasure"] if name == "silhouette" else None
        # Between unit rows, 1 - cosine is half the squared distance, and a silhouette has no scale.
        metric = METRICS["cosine" if distance == "cosine" else "euclidean"]
        table, columns = with_labels(dataset, self._columns(values), values["predictionCol"], None)
        with open_dataset(table, columns, metric) as data:
            clusterings = Clusterings(data)
            if distance in ("euclidean", "manhattan"):
                (moments,), (silhouette,) = clusterings.silhouettes(distance)
                require_two_clusters(moments.ids, name)
                return silhouette.mean
            second_pass = name in ("silhouette", "daviesBouldin")
            summed = summed_moments(table, columns, data) if second_pass else None
            moments = summed or clusterings.moments()[0]
            if name == "wssse":
                return float(moments.scatter.sum())
            require_two_clusters(moments.ids, name)
            if not second_pass:
                return moments.calinski_harabasz()
            (spread,) = clusterings.spreads([moments])
            return spread.silhouette() if name == "silhouette" else spread.davies_bouldin(moments)
