"""Prepares a table of rows and their clusters for the measures."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from kmeans_spark.core.quality.agreement import NO_CLASS
from kmeans_spark.errors import InputError
from kmeans_spark.ml.local_predictions import FEATURES_USED
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.kinds import is_spark_frame
from kmeans_spark.spark.local import feature_names, named_column
from kmeans_spark.spark.schema import data_type, resolved

_CLUSTER, _CLASS = "__cluster", "__class"


def with_labels(
    table: Any, columns: Columns, prediction_col: str, label_col: str | None
) -> tuple[Any, Columns]:
    """Label column 0 is the cluster, and 1 the known class. Rows with no prediction are left out."""
    if isinstance(table, pd.DataFrame):
        table, columns = _number_pandas(table, columns, prediction_col, label_col)
    elif is_spark_frame(table):
        table = _number_spark(table, prediction_col, label_col)
    else:
        raise InputError(f"Expected what transform returns, a Spark or pandas DataFrame: {type(table)}.")
    labels = (_CLUSTER, _CLASS) if label_col else (_CLUSTER,)
    return table, replace(columns, labels=labels)


def require_two_clusters(clusters: np.ndarray, measure: str) -> None:
    if len(clusters) < 2:
        raise InputError(f"The {measure} needs at least two clusters, and all rows are in one.")


def class_numbers(frame: DataFrame, label_col: str) -> Column:
    """Known classes of any type as a label column."""
    hashed = F.xxhash64(resolved(frame, label_col))
    return F.when(_present(frame, label_col), hashed).otherwise(int(NO_CLASS))


def _number_spark(frame: DataFrame, prediction_col: str, label_col: str | None) -> DataFrame:
    kind, clusters = data_type(frame, prediction_col), resolved(frame, prediction_col)
    if not isinstance(kind, T.NumericType | T.BooleanType):
        raise InputError(f"Column {prediction_col!r} must hold cluster numbers, not {kind.simpleString()}.")
    numbers = clusters.cast("long")
    if isinstance(kind, T.FractionalType):  # a cast would put 0.2 and 0.7 in one cluster
        numbers = F.when(clusters % 1 == 0, numbers).otherwise(F.xxhash64(clusters))
    added = {_CLUSTER: numbers}
    if label_col:
        added[_CLASS] = class_numbers(frame, label_col)
    return frame.filter(_present(frame, prediction_col)).withColumns(added)


def _present(frame: DataFrame, name: str) -> Column:
    values, floating = resolved(frame, name), isinstance(data_type(frame, name), T.FloatType | T.DoubleType)
    return values.isNotNull() & ~F.isnan(values) if floating else values.isNotNull()


def _number_pandas(
    frame: pd.DataFrame, columns: Columns, prediction_col: str, label_col: str | None
) -> tuple[pd.DataFrame, Columns]:
    if columns.features == Columns.features:
        others = replace(columns, labels=(prediction_col, label_col or prediction_col))
        names: Any = frame.attrs.get(FEATURES_USED) or feature_names(frame, others)
        columns = replace(columns, features=names)
    present = named_column(frame, prediction_col).notna()
    frame = (frame if present.all() else frame[present]).copy(deep=False)
    clusters = frame[prediction_col].to_numpy()
    if clusters.dtype.kind not in "biuf":
        raise InputError(f"Column {prediction_col!r} must hold cluster numbers, not {clusters.dtype}.")
    frame[_CLUSTER] = pd.factorize(clusters, sort=True)[0] if (clusters % 1).any() else clusters
    if label_col:
        classes = pd.factorize(named_column(frame, label_col))[0]
        frame[_CLASS] = np.where(classes < 0, NO_CLASS, classes)
    return frame, columns
