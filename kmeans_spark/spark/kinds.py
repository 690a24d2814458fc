"""Tells Spark's objects from others, and classic Spark from Spark Connect, without importing PySpark."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark import SparkContext


def is_spark_frame(data: Any) -> bool:
    # Asked of the type, since a Connect frame has any attribute.
    return hasattr(type(data), "mapInArrow")


def is_rdd(data: Any) -> bool:
    return hasattr(type(data), "mapPartitions")


def session_of(data: Any) -> Any:
    """The session of a DataFrame. A session is its own."""
    return data.sparkSession if is_spark_frame(data) else data


def spark_context(data: Any) -> SparkContext | None:
    """Of a session, DataFrame or RDD. None under Spark Connect, whose client has no JVM."""
    if is_rdd(data):
        return data.context
    session = session_of(data)
    return session.sparkContext if "_jsparkSession" in vars(session) else None
