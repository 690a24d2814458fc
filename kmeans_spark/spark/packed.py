"""Sends vectors and arrays to Python as the bytes that Spark holds them in.

Spark writes an array to Arrow one value at a time, and a binary cell with one copy. In an UnsafeRow both
are an offset and a length, so the same rows under a schema that says "binary" cross about twice as fast.
`spark.unpacking` reads those bytes. This rests on classic Spark's internals, so callers keep a plain way.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def pack(frame: DataFrame) -> DataFrame:
    """The frame with its first column as bytes. Runs any shuffle that the frame needs."""
    from pyspark.sql.types import BinaryType, StructField, StructType

    first, *others = frame.schema.fields
    schema = StructType([StructField(first.name, BinaryType()), *others])
    session, query = frame.sparkSession._jsparkSession, frame._jdf.queryExecution()
    rows = _as_action(frame, query, query, "toRdd")
    packed = session.internalCreateDataFrame(rows, session.parseDataType(schema.json()), False)
    return type(frame)(packed, frame.sparkSession)


def count_rows(frame: DataFrame) -> tuple[int, int]:
    """The rows and partitions, in a third of the time that a query takes over its shuffle."""
    query = frame.select()._jdf.queryExecution()
    rows = _as_action(frame, query, query, "toRdd")
    return _as_action(frame, query, rows, "count"), rows.getNumPartitions()


def _as_action(frame: DataFrame, query: Any, target: Any, method: str) -> Any:
    """Calls `target.method()` inside a SQL execution, as Spark's own actions run.

    Outside one, tasks do not get the session's settings, and may read other rows (SPARK-47193).
    """
    from py4j.protocol import Py4JJavaError
    from pyspark.errors.exceptions.captured import UnknownException, convert_exception

    jvm: Any = frame.sparkSession._jvm
    # The JDK's way to make a function of a method, as Py4J would need a server to call back.
    call = jvm.java.beans.EventHandler.create(
        getattr(jvm, "scala.Function0")._java_lang_class, target, method
    )
    execution = getattr(jvm, "org.apache.spark.sql.execution.SQLExecution")
    try:
        return execution.withNewExecutionId(query, getattr(jvm, "scala.Option").empty(), call)
    except Py4JJavaError as error:
        if (
            error.java_exception.getClass().getName() == "java.lang.RuntimeException"
        ):  # the handler's wrapping
            cause = convert_exception(error.java_exception.getCause() or error.java_exception)
            if not isinstance(cause, UnknownException):
                raise cause from None
        raise
