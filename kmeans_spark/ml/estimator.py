"""What all the estimators share. An algorithm adds its parameters, its model class and `_fit_all`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pyspark.ml import Estimator

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.ml.model import ClusteringModel, ClusteringParams
from kmeans_spark.ml.summary import ClusteringSummary
from kmeans_spark.spark.datasets import open_dataset
from kmeans_spark.spark.local import feature_names


class ClusteringEstimator(ClusteringParams, Estimator):
    """`fit` takes a Spark DataFrame or RDD, or an array, sparse matrix or pandas frame in this process."""

    _model_class: ClassVar[type[ClusteringModel]]

    @abstractmethod
    def _fit_all(self, data: Dataset, ks: Sequence[int], values: dict[str, Any]) -> list[Fit]:
        """A fit for each of `ks`. `values` holds every checked parameter by name."""

    def _options(self, values: dict[str, Any], **more: Any) -> FitOptions:
        return FitOptions(seed=values["seed"], max_iter=values["maxIter"], tol=values["tol"], **more)

    def _fit(self, dataset: Any) -> ClusteringModel:
        values = self._checked()
        with self._open(dataset, values) as data:
            (fit,) = self._fit_all(data, [values["k"]], values)
        return self._model(fit, data, dataset)

    def _open(self, dataset: Any, values: dict[str, Any]) -> Dataset:
        metric = METRICS[values["distanceMeasure"]]
        skip_invalid = values["handleInvalid"] == "keep"
        return open_dataset(dataset, self._columns(values), metric, skip_invalid=skip_invalid)

    def _model(self, fit: Fit, data: Dataset, dataset: Any) -> ClusteringModel:
        model = self._model_class(fit.model)._adopt(self.uid, self._chosen())
        names = feature_names(dataset, self._columns(model._checked()))
        if isinstance(names, tuple) and all(isinstance(name, str) for name in names):
            model.setParams(featuresCols=names)  # a later frame may hold them in another order
        model._summary = ClusteringSummary(fit, data.passes, model, dataset)
        return model
