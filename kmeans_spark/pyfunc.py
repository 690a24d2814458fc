"""Opens saved segments for MLflow: give `loader_module="kmeans_spark.pyfunc"` and the model's `data_path`."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import ColumnNames
from kmeans_spark.io.store.locations import locate
from kmeans_spark.ml.clustering.saved import SavedModel, find_model
from kmeans_spark.ml.segmenter_model import SegmenterModel


class SegmentScorer:
    def __init__(self, model: SegmenterModel) -> None:
        self._model = model

    def get_raw_model(self) -> SegmenterModel:
        return self._model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """`cluster`, `cluster_name` and `distance` for each row of a DataFrame, or for each record."""
        is_record = isinstance(model_input, dict) and all(map(pd.api.types.is_scalar, model_input.values()))
        rows = pd.DataFrame([model_input] if is_record else model_input)
        # MLflow cuts its input into batches, which would cut a customer's transactions apart.
        if self._model._saved.state.values["rfm"] and not ColumnNames(list(map(str, rows))).get("recency"):
            raise InputError(
                "Through MLflow an RFM model takes customers, not transactions: call rfm() first."
            )
        return self._model.transform(rows)[["cluster", "cluster_name", "distance"]]


def _load_pyfunc(path: str) -> SegmentScorer:
    """MLflow calls this with a local path, on executors too, so it must not ask Spark what the path means."""
    if folder := find_model(locate(path, None)):
        return SegmentScorer(SegmenterModel(SavedModel.read(folder)))
    return SegmentScorer(SegmenterModel.read().load(f"file://{os.path.abspath(path)}"))
