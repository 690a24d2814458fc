"""The parameters that all estimators and models have. Spark's mixins bring the getters that they know."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import (
    HasDistanceMeasure,
    HasFeaturesCol,
    HasHandleInvalid,
    HasMaxIter,
    HasPredictionCol,
    HasSeed,
    HasTol,
    HasWeightCol,
)

from kmeans_spark.ml.params import P, Setting, choice, integer, number, text
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.spark.columns import Columns


class ColumnParams(Stage, HasFeaturesCol, HasPredictionCol, HasWeightCol):
    """Where rows, weights and cluster numbers are."""

    featuresCol = text("the column of vectors or arrays", "features")
    featuresCols = Setting(
        "plain number columns, instead of featuresCol", TypeConverters.toListString, None, bool, "some names"
    )
    predictionCol = text("the column of cluster numbers", "prediction")
    weightCol = text("the column of row weights")

    def setFeaturesCol(self: P, value: str) -> P:
        """Sets featuresCol, and clears featuresCols, which would hide it."""
        return self.setParams(featuresCol=value, featuresCols=None)

    def getFeaturesCols(self) -> list[str]:
        return self.getOrDefault("featuresCols")

    def setFeaturesCols(self: P, value: Sequence[str] | None) -> P:
        return self._set(featuresCols=value)

    def setPredictionCol(self: P, value: str) -> P:
        return self._set(predictionCol=value)

    def setWeightCol(self: P, value: str | None) -> P:
        return self._set(weightCol=value)

    @staticmethod
    def _columns(values: dict[str, Any]) -> Columns:
        features = tuple(values.get("featuresCols") or ()) or values["featuresCol"]
        return Columns(features, values.get("weightCol") or None)


class ClusteringParams(ColumnParams, HasSeed, HasMaxIter, HasTol, HasDistanceMeasure, HasHandleInvalid):
    """An algorithm declares a parameter again to change its default or its choices."""

    k = integer("the number of clusters", 2, least=1)
    seed = Setting("the random seed", TypeConverters.toInt, 0)
    maxIter = integer("the most steps to take", 300, least=0)
    tol = number("stop when a step lowers the cost by less than this share of it", 1e-4, least=0)
    distanceMeasure = choice("how far a row is from a centre", "euclidean", "cosine", "manhattan")
    distanceCol = text("the column that transform adds for the distance to the row's centre")
    handleInvalid = choice("what a row with a null, NaN or infinity causes", "error", "keep")

    def getK(self) -> int:
        return self.getOrDefault("k")

    def setK(self: P, value: int) -> P:
        return self._set(k=value)

    def setSeed(self: P, value: int) -> P:
        return self._set(seed=value)

    def setMaxIter(self: P, value: int) -> P:
        return self._set(maxIter=value)

    def setTol(self: P, value: float) -> P:
        return self._set(tol=value)

    def setDistanceMeasure(self: P, value: str) -> P:
        return self._set(distanceMeasure=value)

    def getDistanceCol(self) -> str:
        return self.getOrDefault("distanceCol")

    def setDistanceCol(self: P, value: str | None) -> P:
        return self._set(distanceCol=value)

    def setHandleInvalid(self: P, value: str) -> P:
        return self._set(handleInvalid=value)
