"""What all the fitted models share: parameters, prediction and saving."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from pyspark.ml import Model as SparkModel
from pyspark.ml.param import TypeConverters

from kmeans_spark.core.model import Model
from kmeans_spark.errors import InputError
from kmeans_spark.ml.folders import Folder
from kmeans_spark.ml.local_predictions import (
    INVALID,
    assign_here,
    is_one_vector,
    rdd_as_frame,
    transform_here,
)
from kmeans_spark.ml.params import Setting, choice, integer, number, text
from kmeans_spark.ml.persistence import S, Stage
from kmeans_spark.ml.serialization import model_from_bytes, model_to_bytes
from kmeans_spark.ml.summary import ClusteringSummary
from kmeans_spark.spark.assign import assign
from kmeans_spark.spark.columns import Columns

M = TypeVar("M", bound="ClusteringModel")


class ColumnParams(Stage):
    """Where rows, weights and cluster numbers are."""

    featuresCol = text("the column of vectors or arrays", "features")
    featuresCols = Setting(
        "plain number columns, instead of featuresCol", TypeConverters.toListString, None, bool, "some names"
    )
    predictionCol = text("the column of cluster numbers", "prediction")
    weightCol = text("the column of row weights")

    def setFeaturesCol(self: S, value: str) -> S:
        """Sets featuresCol, and clears featuresCols, which would hide it."""
        return self.setParams(featuresCol=value, featuresCols=None)

    @staticmethod
    def _columns(values: dict[str, Any]) -> Columns:
        features = tuple(values["featuresCols"] or ()) or values["featuresCol"]
        return Columns(features, values["weightCol"] or None)


class ClusteringParams(ColumnParams):
    """An algorithm declares a parameter again to change its default or its choices."""

    k = integer("the number of clusters", 2, least=1)
    seed = Setting("the random seed", TypeConverters.toInt, 0)
    maxIter = integer("the most steps to take", 300, least=0)
    tol = number("stop when a step lowers the cost by less than this share of it", 1e-4, least=0)
    distanceMeasure = choice("how far a row is from a centre", "euclidean", "cosine", "manhattan")
    distanceCol = text("the column that transform adds for the distance to the row's centre")
    handleInvalid = choice("what a row with a null, NaN or infinity causes", "error", "keep")


class ClusteringModel(ClusteringParams, SparkModel):
    """Wraps `core`, the centres and the rule that assigns rows to them."""

    def __init__(self, core: Model, **params: Any) -> None:
        super().__init__(**params)
        self.core = core
        self._summary: ClusteringSummary | None = None

    def clusterCenters(self) -> list[np.ndarray]:
        return list(self.core.centers.copy())

    @property
    def numFeatures(self) -> int:
        return self.core.centers.shape[1]

    @property
    def hasSummary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> ClusteringSummary:
        if self._summary is None:
            raise RuntimeError(f"this {type(self).__name__} has no summary: only a model from fit has one")
        return self._summary

    def predict(self, value: Any) -> Any:
        """The cluster of one vector as an int, or of each row of a table in this process as an array.

        Where `handleInvalid` is "keep", an invalid vector gives None, and an invalid row of a table -1.
        """
        if hasattr(type(value), "persist"):
            raise InputError("predict takes rows in this process. For a DataFrame or RDD, use transform.")
        values, single = self._checked(), is_one_vector(value)
        features, keep = self._columns(values).features, values["handleInvalid"] == "keep"
        labels, _ = assign_here([value] if single else value, self.core, features, keep)
        if not single:
            return labels
        return None if labels[0] == INVALID else int(labels[0])

    def _transform(self, dataset: Any) -> Any:
        """Gives a Spark DataFrame for a Spark input, and a pandas DataFrame for any other."""
        values = self._checked()
        features, keep = self._columns(values).features, values["handleInvalid"] == "keep"
        added = values["predictionCol"], values["distanceCol"] or None
        if hasattr(type(dataset), "mapPartitions"):
            features = values["featuresCol"]
            dataset = rdd_as_frame(dataset, features)
        if hasattr(type(dataset), "mapInArrow"):
            return assign(dataset, self.core, Columns(features), *added, keep)
        return transform_here(dataset, self.core, features, *added, keep)

    def _with_core(self: M, core: Model) -> M:
        """A model with these parameters and other centres, such as a cut of a tree."""
        return type(self)(core, **(self._chosen() | {"k": len(core.centers)}))

    def _content(self) -> bytes:
        return model_to_bytes(self.core)

    @classmethod
    def _from_content(cls: type[M], content: bytes) -> M:
        return cls(model_from_bytes(content))

    @classmethod
    def _from_mllib(cls: type[M], params: dict[str, Any], folder: Folder) -> M:
        raise InputError(f"a {cls.__name__} that MLlib saved does not load here; fit it again")

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}: uid={self.uid}, k={len(self.core.centers)}, "
            f"distanceMeasure={self.core.metric.name}, numFeatures={self.numFeatures}"
        )
