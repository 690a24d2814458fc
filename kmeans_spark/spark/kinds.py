"""Tells Spark's objects from others, and one kind of Spark from another. Importing this loads no PySpark."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from kmeans_spark.errors import InputError

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame, SparkSession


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


def running_session() -> SparkSession | None:
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def is_local_master(master: str) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master))


def refuse_stream(frame: DataFrame) -> None:
    if frame.isStreaming:
        raise InputError("A stream cannot be fitted. Fit on a batch; transform then works on the stream.")
