"""What all the estimators share. One adds its parameters, its model class and its algorithm's name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from pyspark.ml import Estimator

from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.errors import InputError
from kmeans_spark.ml.model import ClusteringModel
from kmeans_spark.ml.shared_params import ClusteringParams
from kmeans_spark.spark.datasets import open_dataset
from kmeans_spark.spark.local import feature_names


class ClusteringEstimator(ClusteringParams, Estimator):
    """`fit` takes a Spark DataFrame or RDD, or an array, sparse matrix or pandas frame in this process."""

    _model_class: ClassVar[type[ClusteringModel]]
    _algorithm: ClassVar[str]  # in `ALGORITHMS`

    def _fit_all(self, data: Dataset, ks: Sequence[int], values: dict[str, Any]) -> list[Fit]:
        """A fit for each of `ks`. `values` holds every checked parameter by name."""
        return ALGORITHMS[self._algorithm].fit(data, ks, self._options(values, ks))

    def _options(self, values: dict[str, Any], ks: Sequence[int]) -> FitOptions:
        return FitOptions(seed=values["seed"], max_iter=values["maxIter"], tol=values["tol"])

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
        chosen = self._chosen()
        names = feature_names(dataset, self._columns(chosen | {"featuresCol": self.getFeaturesCol()}))
        if isinstance(names, tuple):  # a later frame may hold them in another order
            chosen["featuresCols"] = list(map(str, names))
            if len(set(chosen["featuresCols"])) < len(names):
                raise InputError(f"Two feature columns have one name: {', '.join(map(repr, names[:20]))}.")
        model = self._model_class(fit.model)._adopt(self.uid, chosen)
        model._summarise(fit, data.passes, dataset)
        return model
