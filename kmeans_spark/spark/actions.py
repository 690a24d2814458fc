"""Surrounds the library's Spark actions: Ctrl-C cancels them, and what the workers lack is explained."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from kmeans_spark.spark.artifacts import ship_package
from kmeans_spark.spark.kinds import session_of, spark_context
from kmeans_spark.spark.workers import explained_worker_errors

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame


@contextmanager
def spark_action(data: Any) -> Iterator[None]:
    """For actions on a session, DataFrame or RDD. Ctrl-C cancels this thread's jobs, and no others.

    PySpark's own Ctrl-C handler fails while an action holds its connection to the JVM, and under
    Connect there is none, so the jobs would run on.
    """
    add, cancel, remove = _tagging(data)
    tag = f"kmeans-spark-{uuid.uuid4().hex}"
    add(tag)
    try:
        with explained_worker_errors():
            if session_of(data) is data:  # a whole job, whose workers are sure to be needed
                ship_package(data)
            yield
    except BaseException as error:
        if not _is_interrupt(error):
            raise
        with suppress(Exception):
            cancel(tag)
        raise KeyboardInterrupt from None
    finally:
        with suppress(Exception):  # a JVM that died must not hide why
            remove(tag)


def _is_interrupt(error: BaseException | None) -> bool:
    """py4j drops its connections on Ctrl-C, so PySpark's own tidying up may fail and hide the cause."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__context__))


def collect(frame: DataFrame) -> pa.Table:
    """The rows in order. A table of no rows may have no columns."""
    import pyarrow as pa

    if hasattr(type(frame), "toArrow"):  # Spark 4
        return frame.toArrow()
    if spark_context(frame) is None:
        return frame._to_table()[0]  # type: ignore[operator]
    batches = frame._collect_as_arrow()  # type: ignore[operator]
    return pa.Table.from_batches(batches) if batches else pa.table({})


def _tagging(data: Any) -> tuple[Callable[[str], Any], ...]:
    if context := spark_context(data):
        return context.addJobTag, context.cancelJobsWithTag, context.removeJobTag
    session = session_of(data)
    return session.addTag, session.interruptTag, session.removeTag
