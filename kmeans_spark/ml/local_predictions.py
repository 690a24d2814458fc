"""`predict` and `transform` for what is not a Spark DataFrame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml.linalg import Vector, Vectors, VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType
from scipy import sparse

from kmeans_spark.core.model import Model
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.assign import assign_block
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.local import feature_names, local_block

# In `DataFrame.attrs`: tells `evaluate` which of a pandas frame's columns were clustered.
FEATURES_USED = "kmeans_spark.features"
INVALID = -1


def as_one_row(value: Any, features: str | tuple[str, ...]) -> Any:
    """A table of the one row that `value` is, or None where it is a table already."""
    if isinstance(value, pd.Series):
        has_labels = not value.index.equals(pd.RangeIndex(len(value)))
        if isinstance(features, str):
            if has_labels and features in value.index:
                return [value[features]]
        else:
            scalars = {str(label) for label, cell in value.items() if pd.api.types.is_scalar(cell)}
            if scalars.issuperset(features) or (has_labels and scalars):
                return pd.DataFrame([value.tolist()], columns=value.index)
    if isinstance(value, list | tuple | pd.Series):
        return [value] if len(value) and np.isscalar(next(iter(value))) else None
    return [value] if isinstance(value, Vector) or np.ndim(value) == 1 else None


def assign_here(data: Any, model: Model, features: Any, keep_invalid: bool) -> tuple[np.ndarray, np.ndarray]:
    """Labels and distances. An invalid row that is kept gets `INVALID` and NaN."""
    columns = Columns(features) if isinstance(data, pd.DataFrame) else Columns()
    screen = Screen(model.metric, keep_invalid, feature_names(data, columns))
    block = local_block(data, columns)
    screen.check_width(block.width, model.width)
    labels, distances, nulls = assign_block(model, screen, block)
    if nulls is not None:
        labels[nulls], distances[nulls] = INVALID, np.nan
    return labels, distances


def transform_here(
    data: Any, model: Model, features: Any, prediction_col: str, distance_col: str | None, keep_invalid: bool
) -> pd.DataFrame:
    labels, distances = assign_here(data, model, features, keep_invalid)
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
    else:
        rows, features = local_block(data, Columns()).rows, Columns.features
        frame = pd.DataFrame({features: _sparse_vectors(rows)} if sparse.issparse(rows) else rows)
    frame.attrs[FEATURES_USED] = feature_names(frame, Columns(features))
    for name in filter(None, (prediction_col, distance_col)):
        if name in frame:
            raise InputError(f"Column {name!r} already exists.")
    below = [""] * (frame.columns.nlevels - 1)  # pandas wants a label for each level
    prediction, distance = ((name, *below) if below else name for name in (prediction_col, distance_col))
    frame[prediction] = pd.arrays.IntegerArray(labels, labels == INVALID) if keep_invalid else labels
    if distance_col:
        frame[distance] = distances
    return frame


def _sparse_vectors(rows: sparse.csr_matrix) -> pd.Series:
    parts = (np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data))
    return pd.Series([Vectors.sparse(rows.shape[1], *entries) for entries in zip(*parts, strict=True)])


def rdd_as_frame(rows: Any, name: str) -> DataFrame:
    """An RDD of vectors, arrays or lists, as a column of vectors."""
    records = rows.map(lambda row: (row if row is None or isinstance(row, Vector) else Vectors.dense(row),))
    return SparkSession(rows.context).createDataFrame(records, StructType().add(name, VectorUDT()))
