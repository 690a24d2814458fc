"""What all the fitted models share: prediction and saving."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from pyspark.ml import Model as SparkModel

from kmeans_spark.core.model import Fit, Model
from kmeans_spark.errors import InputError
from kmeans_spark.ml.folders import Folder
from kmeans_spark.ml.local_predictions import (
    INVALID,
    as_one_row,
    assign_here,
    rdd_as_frame,
    transform_here,
)
from kmeans_spark.ml.serialization import model_from_bytes, model_to_bytes
from kmeans_spark.ml.shared_params import ClusteringParams
from kmeans_spark.ml.summary import ClusteringSummary
from kmeans_spark.spark.assign import assign
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.kinds import is_rdd, is_spark_frame

M = TypeVar("M", bound="ClusteringModel")


class ClusteringModel(ClusteringParams, SparkModel):
    """Wraps `core`, the centres and the rule that assigns rows to them."""

    _summary_class: ClassVar[type[ClusteringSummary]] = ClusteringSummary

    def __init__(self, core: Model, **params: Any) -> None:
        super().__init__(**params)
        self.core = core
        self._summary: ClusteringSummary | None = None

    def clusterCenters(self) -> list[np.ndarray]:
        """An array of `numFeatures` values for each cluster, in the order of their numbers."""
        return list(self.core.centers.copy())

    @property
    def numFeatures(self) -> int:
        """The length of a row."""
        return self.core.centers.shape[1]

    @property
    def hasSummary(self) -> bool:
        """True for a model that `fit` returned, and False for one that was loaded."""
        return self._summary is not None

    @property
    def summary(self) -> ClusteringSummary:
        """The sizes, costs and steps of the fit."""
        if self._summary is None:
            raise RuntimeError(f"this {type(self).__name__} has no summary: only a model from fit has one")
        return self._summary

    def predict(self, value: Any) -> Any:
        """The cluster of one vector as an int, or of each row of a table in this process as an array.

        `value` is a Spark vector, list or array; a 2-D array or sparse matrix; or a pandas frame, or one
        row of it, whose columns are found by label.

        Where `handleInvalid` is "keep", an invalid vector gives None, and an invalid row of a table -1.
        """
        if is_spark_frame(value) or is_rdd(value):
            raise InputError("predict takes rows in this process. For a DataFrame or RDD, use transform.")
        values = self._checked()
        features, keep = self._features(values, value), values["handleInvalid"] == "keep"
        single = as_one_row(value, features)
        labels, _ = assign_here(value if single is None else single, self.core, features, keep)
        if single is None:
            return labels
        return None if labels[0] == INVALID else int(labels[0])

    def _transform(self, dataset: Any) -> Any:
        """Gives a Spark DataFrame for a Spark input, and a pandas DataFrame for any other."""
        values = self._checked()
        features, keep = self._features(values, dataset), values["handleInvalid"] == "keep"
        added = values["predictionCol"], values["distanceCol"] or None
        if is_rdd(dataset):
            features = values["featuresCol"]
            dataset = rdd_as_frame(dataset, features)
        if is_spark_frame(dataset):
            return assign(dataset, self.core, Columns(features), *added, keep)
        return transform_here(dataset, self.core, features, *added, keep)

    def _features(self, values: dict[str, Any], data: Any) -> str | tuple[str, ...]:
        """pandas labels unnamed columns 0, 1, 2. An input that lacks those is read as if none were named."""
        features = self._columns(values).features
        if features != tuple(map(str, range(len(features)))):
            return features
        labels = data.index if isinstance(data, pd.Series) else getattr(data, "columns", ())
        return features if set(features) <= set(map(str, labels)) else values["featuresCol"]

    def _summarise(self, fit: Fit, passes: int, training: Any) -> None:
        # The setters may be called before the summary's predictions are first read.
        as_fitted = partial(type(self), self.core, **self._chosen())
        columns = self.getFeaturesCol(), self.getPredictionCol()
        self._summary = self._summary_class(fit, passes, *columns, as_fitted, training)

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
