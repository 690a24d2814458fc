"""Rows that stay in Spark.

Where Spark must hold them (a cache, a shuffle), a whole Arrow table travels as one binary cell. The JVM
then copies bytes, where it would convert each value twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from kmeans_spark.spark.passes import Batches, fold_batches, map_batches
from kmeans_spark.spark.rows import Rows, Step, T, Tables, as_one_table, run_steps

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PACKED = "part int, content binary"
_PARTITION_BYTES = 1 << 28


@dataclass(frozen=True)
class SparkRows(Rows):
    """`unpack` turns a task's batches of `frame` into tables. `partitions` is about how many it has."""

    frame: DataFrame
    partitions: int
    unpack: Callable[[Batches], Tables]
    steps: Sequence[Step] = ()

    @staticmethod
    def of_frame(frame: DataFrame, partitions: int | None = None) -> SparkRows:
        names = frame.columns
        plain = frame.toDF(*_plain_names(len(names)))
        return SparkRows(plain, partitions or partitions_of(frame), partial(_as_tables, names))

    @staticmethod
    def of(rows: Rows, spark: SparkSession) -> SparkRows:
        if isinstance(rows, SparkRows):
            return rows
        tables = rows.collect()
        frame = spark.createDataFrame([(0, bytearray(_serialized(table))) for table in tables], _PACKED)
        return SparkRows(frame, 1, _unpacked)

    def map_partitions(self, step: Step) -> SparkRows:
        return replace(self, steps=(*self.steps, step))

    def fold(self, function: Callable[[pa.Table], T]) -> T | None:
        return fold_batches(self.frame, function, self.partitions, self._tables())

    def cached(self, cleanup: ExitStack, size: int = 0) -> SparkRows:
        from pyspark.errors import PySparkException

        frame, partitions = self._packed(enumerate), self.partitions
        if size > partitions * _PARTITION_BYTES:  # as from one compressed file
            partitions = 2 * size // _PARTITION_BYTES
            frame = frame.repartition(partitions)
        with suppress(PySparkException):  # serverless Spark has no cache, so each pass reads the input
            frame = frame.persist()
            cleanup.callback(frame.unpersist)
            return SparkRows(frame, partitions, _unpacked)
        return self

    def spread(self, partitions: int) -> SparkRows:
        """The same tables, dealt out to this many tasks."""
        return SparkRows(self._packed(enumerate).repartition(partitions), partitions, _unpacked)

    def grouped(self, keys: Callable[[pa.Table], np.ndarray], *others: Rows) -> SparkRows:
        sides = [self, *(SparkRows.of(rows, self.frame.sparkSession) for rows in others)]
        partitions = max(2, *(side.partitions for side in sides))
        # Several groups to a partition even out the tasks, but each group cuts every table once more.
        groups = max(partitions, min(8 * partitions, 256))
        frames = [side._packed(partial(_by_group, keys, groups)) for side in sides]
        frame = reduce(lambda left, right: left.union(right), frames)
        return SparkRows(
            frame.repartition(partitions, "part").sortWithinPartitions("part"), partitions, _groups
        )

    def to_frame(self, schema: pa.Schema) -> DataFrame:
        from pyspark.sql.pandas.types import from_arrow_schema

        tables, names = self._tables(), _plain_names(len(schema))

        def batches(batches: Batches) -> Iterator[pa.RecordBatch]:
            for table in tables(batches):
                yield from table.select(schema.names).cast(schema).rename_columns(names).to_batches()

        plain = pa.schema(zip(names, schema.types, strict=True))
        return map_batches(self.frame, batches, from_arrow_schema(plain, True)).toDF(*schema.names)

    def _tables(self) -> Callable[[Batches], Tables]:
        unpack, steps = self.unpack, self.steps  # and not the frame, which cannot go to a worker
        return lambda batches: run_steps(steps, unpack(batches))

    def _packed(self, parts: Callable[[Tables], Iterable[tuple[int, pa.Table]]]) -> DataFrame:
        tables = self._tables()

        def batches(batches: Batches) -> Iterator[pa.RecordBatch]:
            for part, table in parts(tables(batches)):
                content = _serialized(table)
                offsets = pa.py_buffer(np.array([0, content.size], np.int32))
                cell = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, content])
                yield pa.record_batch([pa.array([part], pa.int32()), cell], ["part", "content"])

        return map_batches(self.frame, batches, _PACKED)


def partitions_of(frame: DataFrame) -> int:
    """Without running a shuffle. It only shapes merges and shuffles, so a guess is harmless."""
    configured = frame.sparkSession.conf.get("spark.sql.shuffle.partitions") or ""
    return int(configured) if configured.isdigit() else 200


def _plain_names(count: int) -> list[str]:
    """`mapInArrow` takes a dot in a name for a field of a struct."""
    return [f"c{i}" for i in range(count)]


def _as_tables(names: list[str], batches: Batches) -> Iterator[pa.Table]:
    return (pa.table(batch.columns, names) for batch in batches)


def _serialized(table: pa.Table) -> Any:
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _parts(batches: Batches) -> Iterator[tuple[int, pa.Table]]:
    for batch in batches:
        for part, cell in zip(batch["part"].to_pylist(), batch["content"], strict=True):
            yield part, pa.ipc.open_stream(cell.as_buffer()).read_all()


def _unpacked(batches: Batches) -> Iterator[pa.Table]:
    return (table for _, table in _parts(batches))


def _groups(batches: Batches) -> Iterator[pa.Table]:
    for _, parts in groupby(_parts(batches), lambda part: part[0]):
        yield from as_one_table(table for _, table in parts)


def _by_group(
    keys: Callable[[pa.Table], np.ndarray], groups: int, tables: Tables
) -> Iterator[tuple[int, pa.Table]]:
    for table in tables:
        numbers = (keys(table) % np.uint64(groups)).astype(np.int32)
        table, sizes = table.take(np.argsort(numbers, kind="stable")), np.bincount(numbers)
        for group, (end, size) in enumerate(zip(np.cumsum(sizes), sizes, strict=True)):
            if size:
                yield group, table.slice(end - size, size)
