"""Ward's clustering as a `pyspark.ml` estimator."""

from __future__ import annotations

from collections.abc import Sequence

from pyspark import keyword_only

from kmeans_spark.ml.estimator import ClusteringEstimator
from kmeans_spark.ml.tree import TreeClusteringModel, TreeParams


class WardClusteringModel(TreeClusteringModel):
    """A row takes the leaf of the nearest training row or, after a large fit, the nearest micro-cluster."""


class WardClustering(TreeParams, ClusteringEstimator):
    """Merges two clusters at a time, always the merge that adds the least cost.

    Exact up to 10,000 rows. More rows are first gathered into weighted micro-clusters.

    Parameters
    ----------
    k : int
        The number of leaves.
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
    distanceMeasure : {"euclidean", "cosine"}
        How far a row is from a centre.
    seed : int
        The random seed.
    maxIter, tol
        Apply to the k-means steps that place the micro-clusters.
    handleInvalid : {"error", "keep"}
        "keep" fits without rows that hold a null, NaN or infinity, and predicts null for them.

    References
    ----------
    Ward (1963), Hierarchical grouping to optimize an objective function.

    Examples
    --------
    >>> model = WardClustering(k=3).fit([[0.0], [1.0], [10.0], [12.0]])
    >>> model.cut(2).summary.clusterSizes
    [2, 2]
    """

    _model_class = WardClusteringModel
    _algorithm = "ward"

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
