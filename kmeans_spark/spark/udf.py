"""Columns that the executors compute a batch at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from kmeans_spark.spark.artifacts import ship_package
from kmeans_spark.spark.workers import Shipped


def arrow_column(function: Callable[..., pa.Array], kind: str, *columns: Column) -> Column:
    """From an Arrow array of each of `columns`. Before Spark 4.1 they go by way of pandas."""
    if hasattr(F, "arrow_udf"):
        return _computed(F.arrow_udf, function, kind, columns)

    def through_pandas(*series: Any) -> Any:
        result = function(*(pa.array(part, from_pandas=False) for part in series))
        return (pa.Table.from_struct_array(result) if pa.types.is_struct(result.type) else result).to_pandas()

    return pandas_column(through_pandas, kind, *columns)


def pandas_column(function: Callable[..., Any], kind: DataType | str, *columns: Column) -> Column:
    """From a pandas Series of each of `columns`."""
    return _computed(F.pandas_udf, function, kind, columns)


def _computed(udf: Any, function: Callable[..., Any], kind: Any, columns: tuple[Column, ...]) -> Column:
    ship_package(SparkSession.active())
    shipped = Shipped(function)
    return udf(lambda *parts: shipped(*parts), kind)(*columns)  # a lambda, as Spark reads annotations
