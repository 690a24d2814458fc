"""Bisecting k-means as a `pyspark.ml` estimator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pyspark import keyword_only
from pyspark.ml.param import TypeConverters

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.model import Fit
from kmeans_spark.core.screening import Screen
from kmeans_spark.core.trees.bisecting import fit_bisecting
from kmeans_spark.ml.estimator import ClusteringEstimator
from kmeans_spark.ml.params import P, Setting, flag, integer
from kmeans_spark.ml.summary import ClusteringSummary
from kmeans_spark.ml.tree import TreeClusteringModel, TreeParams
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.datasets import open_dataset


class _BisectingParams(TreeParams):
    k = integer("the number of leaves", 4, least=1)
    minDivisibleClusterSize = Setting(
        "the fewest rows that a cluster needs to be split; below 1, a share of all rows",
        TypeConverters.toFloat,
        1.0,
        lambda value: 0 < value < math.inf,
        "a number above 0",
    )
    refine = flag("finish with k-means steps from the leaves, and predict by the nearest centre", False)

    def getMinDivisibleClusterSize(self) -> float:
        return self.getOrDefault("minDivisibleClusterSize")

    def setMinDivisibleClusterSize(self: P, value: float) -> P:
        return self._set(minDivisibleClusterSize=value)

    def getRefine(self) -> bool:
        return self.getOrDefault("refine")

    def setRefine(self: P, value: bool) -> P:
        return self._set(refine=value)


class BisectingKMeansSummary(ClusteringSummary):
    """The `summary` of a `BisectingKMeansModel`. A step is one split."""


class BisectingKMeansModel(_BisectingParams, TreeClusteringModel):
    """A row descends the tree to its leaf. In a refined model it takes the nearest leaf."""

    _summary_class = BisectingKMeansSummary

    def computeCost(self, dataset: Any) -> float:
        """The summed cost of any rows at their clusters' centres. As in MLlib, weights do not count."""
        values, metric = self._checked(), self.core.metric
        columns = Columns(self._features(values, dataset))
        with open_dataset(dataset, columns, metric, skip_invalid=values["handleInvalid"] == "keep") as data:
            Screen(metric, features=columns.features).check_width(data.width, self.core.width)
            return self.core.cost_over(data)


class BisectingKMeans(_BisectingParams, ClusteringEstimator):
    """Splits one cluster in two at a time, always the split that leaves the lowest total cost.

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
    maxIter : int
        The most steps to take.
    tol : float
        Stop when a step lowers the cost by less than this share of it.
    handleInvalid : {"error", "keep"}
        "keep" fits without rows that hold a null, NaN or infinity, and predicts null for them.
    minDivisibleClusterSize : float
        The fewest rows that a cluster needs to be split. Below 1, a share of all rows.
    refine : bool
        Finish with k-means steps from the leaves, and predict by the nearest centre.

    References
    ----------
    Steinbach, Karypis and Kumar (2000), A comparison of document clustering techniques.

    Examples
    --------
    >>> model = BisectingKMeans(k=3).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.cut(2).summary.clusterSizes
    [2, 2]
    """

    _model_class = BisectingKMeansModel

    @keyword_only
    def __init__(
        self,
        *,
        k: int = 4,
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
        minDivisibleClusterSize: float = 1.0,
        refine: bool = False,
    ) -> None:
        super().__init__(**self._given())

    def _fit_all(self, data: Dataset, ks: Sequence[int], values: dict[str, Any]) -> list[Fit]:
        options = self._options(values, ks)
        return fit_bisecting(data, ks, options, values["minDivisibleClusterSize"], values["refine"])
