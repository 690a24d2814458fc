"""K-medoids as a `pyspark.ml` estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyspark import keyword_only

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.medoids.directions import Directions, UnscaledCosine
from kmeans_spark.ml.estimator import ClusteringEstimator
from kmeans_spark.ml.model import ClusteringModel
from kmeans_spark.spark.datasets import open_dataset


class KMedoidsModel(ClusteringModel):
    """Centres found by `KMedoids`. Each is a row of the training data, as it was given."""


class KMedoids(ClusteringEstimator):
    """Picks k rows as centres, to lower the sum of plain distances. Outliers barely move them.

    Parameters
    ----------
    k : int
        The number of clusters. With fewer distinct rows there are fewer, and a warning.
    featuresCol : str
        The column of vectors or arrays.
    featuresCols : list of str, optional
        Plain number columns, instead of `featuresCol`.
    predictionCol : str
        The column of cluster numbers.
    weightCol : str, optional
        The column of row weights. A row of weight 2 counts as two rows.
    distanceCol : str, optional
        A column that `transform` adds for the distance to the row's centre.
    distanceMeasure : {"euclidean", "cosine", "manhattan"}
        How far a row is from a centre.
    seed : int
        The random seed.
    maxIter : int
        The most steps to take.
    tol : float
        Stop when a step lowers the cost by less than this share of it.
    handleInvalid : {"error", "keep"}
        "keep" fits without rows that hold a null, NaN or infinity, and predicts null for them.

    Examples
    --------
    >>> KMedoids(k=1).fit([[0.0], [1.0], [100.0]]).clusterCenters()
    [array([1.])]
    """

    _model_class = KMedoidsModel
    _algorithm = "medoids"

    @keyword_only
    def __init__(
        self,
        *,
        k: int = 2,
        featuresCol: str = "features",
        featuresCols: Sequence[str] | None = None,
        predictionCol: str = "prediction",
        weightCol: str | None = None,
        distanceCol: str | None = None,
        distanceMeasure: str = "euclidean",
        seed: int = 0,
        maxIter: int = 300,
        tol: float = 1e-4,
        handleInvalid: str = "error",
    ) -> None:
        super().__init__(**self._given())

    def _open(self, dataset: Any, values: dict[str, Any]) -> Dataset:
        if values["distanceMeasure"] != "cosine":
            return super()._open(dataset, values)
        skip_invalid = values["handleInvalid"] == "keep"
        return Directions(open_dataset(dataset, self._columns(values), UnscaledCosine(), skip_invalid))
