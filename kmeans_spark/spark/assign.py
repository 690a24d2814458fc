"""Adds each row's cluster to a DataFrame, lazily."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.model import Model
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.arrow import Layout
from kmeans_spark.spark.artifacts import ship_package
from kmeans_spark.spark.assign_in_jvm import assign_in_jvm
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.schema import project
from kmeans_spark.spark.udf import arrow_column


def assign(
    frame: DataFrame,
    model: Model,
    columns: Columns,
    prediction_col: str,
    distance_col: str | None = None,
    keep_invalid: bool = False,
) -> DataFrame:
    """At most the features cross to Python. With `keep_invalid`, an invalid row gets nulls."""
    for name in filter(None, (prediction_col, distance_col)):
        if name.lower() in map(str.lower, frame.columns):
            raise InputError(f"Column {name!r} already exists.")
    screen = Screen(model.metric, keep_invalid, columns.features)
    sent = project(frame, Columns(columns.features), screen)
    screen.check_width(sent.layout.width or model.width, model.width)
    nominal = {"ml_attr": {"type": "nominal", "num_vals": model.k}}  # as MLlib, for OneHotEncoder and trees
    in_jvm = None if distance_col else assign_in_jvm(frame, model, sent, prediction_col, nominal)
    if in_jvm is not None:
        return in_jvm
    ship_package(frame)
    features, assigner = sent.lists(), _Assigner(model, replace(sent.layout, width=model.width))
    if distance_col is None:
        labels = arrow_column(lambda *columns: assigner(columns)[0], "int", *features)
        return frame.withColumn(prediction_col, labels.alias(prediction_col, metadata=nominal))
    both = arrow_column(
        lambda *columns: pa.StructArray.from_arrays(assigner(columns), ["label", "distance"]),
        "label int, distance double",
        *features,
    )
    labels = both["label"].alias(prediction_col, metadata=nominal)
    return frame.withColumns({prediction_col: labels, distance_col: both["distance"]})


@dataclass(frozen=True)
class _Assigner:
    model: Model
    layout: Layout

    def __call__(self, columns: Sequence[pa.Array]) -> tuple[pa.Array, pa.Array]:
        labels, distances, nulls = assign_block(self.model, self.layout.screen, self.layout.block(columns))
        return pa.array(labels, mask=nulls), pa.array(distances, mask=nulls)


def assign_block(
    model: Model, screen: Screen, block: Block
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The labels and distances of unscreened rows, and a mask of the invalid ones if there are any."""
    valid = screen.valid(block)
    labels, costs = np.zeros(len(block), np.int32), np.zeros(len(block))
    if len(block) if valid is None else valid.any():
        which, rows = (slice(None), block.rows) if valid is None else (valid, block.rows[valid])
        with single_threaded_blas():
            labels[which], costs[which] = model.assign(model.metric.prepare(rows))
    return labels, model.metric.distances(costs), None if valid is None else ~valid
