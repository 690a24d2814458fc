"""Sizes the Arrow batches of one thread's jobs, and leaves the session's settings alone.

Since 4.0, Spark adds up a batch's bytes after every row, to keep within a limit. For short cells that takes
from a third to two thirds of the transfer, and the limit on rows is enough. Long vectors cross faster in
small batches.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from kmeans_spark.spark.kinds import spark_context

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_MOST_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_MOST_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_UNLIMITED, _SMALL = str(2**31 - 1), "2m"
_LONG_CELL = 128
_SAFE_BATCH_VALUES = 4_000_000
# A limit holds for the whole job, so also for Python functions in the plan, or hidden behind an RDD.
_MAY_RUN_PYTHON = re.compile("Python|Pandas|Arrow|RDD")


@contextmanager
def fitted_batches(frame: DataFrame, width: int, cell_values: float = 1) -> Iterator[None]:
    """For jobs on `frame`, with rows of at most `width` values, about `cell_values` to a cell.

    The session's own limit wins, and so does its default where `frame` calls the user's Python.
    """
    context = spark_context(frame)
    limit = _limit(frame, width, cell_values) if context else None
    if not context or limit is None:
        yield
        return
    before = context.getLocalProperty(_MOST_BYTES)
    context.setLocalProperty(_MOST_BYTES, limit)
    try:
        yield
    finally:
        with suppress(Exception):  # a JVM that died must not hide why
            context.setLocalProperty(_MOST_BYTES, before)  # type: ignore[arg-type]


def _limit(frame: DataFrame, width: int, cell_values: float) -> str | None:
    plan = frame._jdf.queryExecution().optimizedPlan().toString()
    if _MAY_RUN_PYTHON.search(plan):
        return None
    if cell_values >= _LONG_CELL:
        return _SMALL
    rows = int(frame.sparkSession.conf.get(_MOST_ROWS) or 0)
    return _UNLIMITED if 0 < rows * width <= _SAFE_BATCH_VALUES else None
