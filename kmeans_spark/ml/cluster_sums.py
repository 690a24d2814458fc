"""Each cluster's mean and scatter, summed by Spark SQL.

The silhouette needs them before it can score a row. Summing short rows in the JVM is cheaper than
sending them to Python twice.
"""

from __future__ import annotations

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kmeans_spark.core.block import squared_lengths
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.quality.moments import Moments
from kmeans_spark.core.screening import Screen
from kmeans_spark.spark import schema
from kmeans_spark.spark.actions import spark_action
from kmeans_spark.spark.columns import Columns

_WIDEST = 48  # Spark generates no code for a much longer list of sums
_LEAST_ROWS = 1_000_000  # fewer do not repay compiling the query
_MOST_CANCELLED = 1e5  # of the sum of squares, over the scatter that is left


def summed_moments(frame: DataFrame, columns: Columns, data: Dataset) -> Moments | None:
    """By the first label column. None where a pass in Python is quicker or more precise."""
    unsuited = data.width > _WIDEST or data.row_values < data.width or data.metric.spherical
    if unsuited or data.whole is not None or data.count < _LEAST_ROWS:
        return None
    sent = schema.project(frame, columns, Screen(data.metric))
    expressions = [*sent.lists(), *sent.others]
    cluster = len(expressions) - len(columns.labels)
    weight = f"c{cluster - 1}" if columns.weight else "1d"
    times = f"{weight} * " if columns.weight else ""
    values = [f"double(get(c0, {position}))" for position in range(data.width)]
    squares = " + ".join(f"{value} * {value}" for value in values)
    sums = [
        f"count_if({weight} > 0)",
        f"sum({weight})",
        # A sparse, null or otherwise odd row spoils the sum, which shows below.
        f"sum(if(size(c0) = {data.width}, {times}({squares}), double('NaN')))",
        *(f"sum({times}{value})" for value in values),
    ]
    with spark_action(frame):
        rows = schema.select(frame, expressions).groupBy(f"c{cluster}").agg(*map(F.expr, sums)).collect()
    rows = sorted(row for row in rows if row[1])
    table = np.array([row[1:] for row in rows], float)
    if not rows or not np.isfinite(table).all() or (table[:, 1] <= 0).any():
        return None
    sizes, weights, total = table[:, :3].T
    means = table[:, 3:] / weights[:, None]
    scatter = np.where(sizes > 1, total - weights * squared_lengths(means), 0)
    if ((total > _MOST_CANCELLED * scatter) & (sizes > 1)).any():
        return None
    return Moments(np.array([row[0] for row in rows]), sizes.astype(np.int64), weights, means, scatter)
