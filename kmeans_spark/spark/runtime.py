"""Where work on rows runs. Spark starts only when something asks for it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pyarrow as pa

from kmeans_spark.spark.disk_cache import cached_on_disk
from kmeans_spark.spark.distributed import is_small
from kmeans_spark.spark.kinds import is_local_master, spark_context
from kmeans_spark.spark.rows import LocalRows, Rows
from kmeans_spark.spark.spark_rows import SparkRows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Runtime(ExitStack):
    """Leaving `with` frees what was cached. `running` is the session, once there is one."""

    def __init__(self, start: Callable[[], SparkSession], running: SparkSession | None = None) -> None:
        super().__init__()
        self._start = start
        self.running = running
        self.reads_articles = False

    @property
    def is_this_machine(self) -> bool:
        """Whether Spark has, or would have, just the cores that this process has."""
        return self.running is None or getattr(spark_context(self.running), "master", None) == "local[*]"

    @property
    def spark(self) -> SparkSession:
        if self.running is None:
            self.running = self._start()
        return self.running

    def hold(self, rows: Rows, count: int, width: int) -> Rows:
        """For rows that are read many times: here if the engine would collect as many, and else in Spark."""
        if is_small(count, width):
            return LocalRows(rows.collect())
        master = getattr(self.running and spark_context(self.running), "master", "")
        if isinstance(rows, SparkRows) and is_local_master(master):
            return cached_on_disk(rows, self)
        return rows.cached(self, size=8 * count * width)

    def frame(self, rows: Rows, schema: pa.Schema) -> DataFrame:
        return SparkRows.of(rows, self.spark).to_frame(schema)
