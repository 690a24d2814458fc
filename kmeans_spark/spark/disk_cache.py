"""Keeps rows in files that tasks map into memory, where all tasks run on this machine.

A pass over Spark's own cache copies every byte several times on its way to Python, and takes twice as long.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import pyarrow as pa

from kmeans_spark.spark.passes import Batches
from kmeans_spark.spark.rows import Tables
from kmeans_spark.spark.spark_rows import SparkRows


def cached_on_disk(rows: SparkRows, cleanup: ExitStack) -> SparkRows:
    """The files lie in Spark's own temporary folder, which its JVM removes even if this process is killed."""
    from pyspark import SparkFiles

    folder = cleanup.enter_context(tempfile.TemporaryDirectory(dir=SparkFiles.getRootDirectory()))
    paths = [
        path.as_py()
        for part in rows.map_partitions(partial(_write, folder)).collect()
        for path in part["path"]
    ]
    spark = rows.frame.sparkSession
    tasks = spark.sparkContext.defaultParallelism
    return SparkRows(spark.range(tasks, numPartitions=tasks), tasks, partial(_read, paths, tasks))


def _write(folder: str, tables: Tables) -> Iterator[pa.Table]:
    for table in tables:
        handle, path = tempfile.mkstemp(".arrow", dir=folder)
        with os.fdopen(handle, "wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
        yield pa.table({"path": [path]})


def _read(paths: list[str], tasks: int, batches: Batches) -> Iterator[pa.Table]:
    for task in (task for batch in batches for task in batch["id"].to_pylist()):
        yield from (pa.ipc.open_stream(pa.memory_map(path)).read_all() for path in paths[task::tasks])
