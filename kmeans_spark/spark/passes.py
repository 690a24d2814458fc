"""One pass over the partitions of a DataFrame or RDD, with the results of its tasks merged."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from kmeans_spark.core.dataset import merge
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.errors import InputError
from kmeans_spark.spark.actions import collect, spark_action
from kmeans_spark.spark.artifacts import ship_package
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.warm_up import note_workers_used
from kmeans_spark.spark.workers import Shipped, temporary_broadcast

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType

T = TypeVar("T")
Batches = Iterable[pa.RecordBatch]

# Past these, results are merged on the executors before they reach the driver.
_DRIVER_RESULTS = 256
_DRIVER_BYTES = 256 * 2**20
_RESULT_BYTES = 2**20  # besides what grows with the model


def fold_batches(
    frame: DataFrame,
    function: Callable[[Any], T],
    partitions: int,
    parts: Callable[[Batches], Iterable[Any]] | None = None,
) -> T | None:
    """Applies `function` to each Arrow batch that has rows, and merges the results. None if none has.

    `parts` turns a task's batches into whatever else `function` takes. `partitions` is about how many the
    frame has, and only shapes the tree that merges the results.
    """

    def task(batches: Batches) -> Iterator[pa.RecordBatch]:
        from pyspark import TaskContext

        context = TaskContext.get()
        assert context is not None
        result = _TaskResult.of(function, parts(batches) if parts else batches)
        yield _result_batch(context.partitionId(), result)

    from pyspark.sql.types import StructType

    shipped, schema = Shipped(task), StructType().add("task", "integer").add("result", "binary")
    with spark_action(frame), temporary_broadcast(shipped, spark_context(frame)) as sent:
        ship_package(frame)
        results = frame.mapInArrow(sent, schema)
        for groups in _merge_levels(partitions, shipped):
            grouped = results.repartition(groups, "task").sortWithinPartitions("task")
            results = grouped.mapInArrow(_merge_batches, schema)
        table = collect(results)
    note_workers_used(frame)
    return _TaskResult.merged(cell.as_buffer() for cell in table["result"]).unwrap() if len(table) else None


def fold_partitions(
    rows: RDD, function: Callable[[Any], T], parts: Callable[[Iterable[Any]], Iterable[Any]]
) -> T | None:
    """`fold_batches` for an RDD: `parts` turns a partition into what `function` takes."""
    shipped = Shipped(lambda partition: [_TaskResult.of(function, parts(partition)).pickled()])
    with spark_action(rows), temporary_broadcast(shipped, rows.context) as sent:
        results = rows.mapPartitions(sent)
        for groups in _merge_levels(rows.getNumPartitions(), shipped):
            results = results.repartition(groups).mapPartitions(
                lambda pickles: [_TaskResult.merged(pickles).pickled()]
            )
        return _TaskResult.merged(results.collect()).unwrap()


def map_batches(
    frame: DataFrame, function: Callable[[Batches], Batches], schema: StructType | str
) -> DataFrame:
    """A lazy `mapInArrow`, whose workers say what they lack."""

    def task(batches: Batches) -> Iterator[pa.RecordBatch]:
        with single_threaded_blas():
            yield from function(batches)

    ship_package(frame)
    return frame.mapInArrow(Shipped(task), schema)


@dataclass
class _TaskResult:
    """Bad input travels as a value, so Spark neither retries nor logs it."""

    value: Any = None
    error: InputError | None = None

    @staticmethod
    def of(function: Callable[[Any], Any], parts: Iterable[Any]) -> _TaskResult:
        result = _TaskResult()
        try:
            with single_threaded_blas():
                for part in filter(len, parts):
                    result = result.merge(_TaskResult(function(part)))
        except InputError as error:
            return _TaskResult(error=error)
        return result

    @staticmethod
    def merged(pickles: Iterable[bytes]) -> _TaskResult:
        result = _TaskResult()
        for content in pickles:
            result = result.merge(pickle.loads(content))
        return result

    def merge(self, other: _TaskResult) -> _TaskResult:
        if self.error or (other.value is None and not other.error):
            return self
        if other.error or self.value is None:
            return other
        return _TaskResult(merge(self.value, other.value))

    def pickled(self) -> bytes:
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def _merge_levels(partitions: int, task: Shipped) -> list[int]:
    """How many results each round of merging on the executors leaves."""
    # A result is about as large as the centres that its function carries.
    result_bytes = _RESULT_BYTES + 2 * len(task.pickled)
    fan_in = max(4, min(_DRIVER_RESULTS, _DRIVER_BYTES // result_bytes))
    levels = [partitions]
    while levels[-1] > fan_in:
        levels.append(-(-levels[-1] // fan_in))
    return levels[1:]


def _result_batch(task: int, result: _TaskResult) -> pa.RecordBatch:
    """Made of buffers, since `pa.array` imports pandas, which is a third of a new worker's start."""
    content = result.pickled()
    number, offsets = (pa.py_buffer(np.array(each, np.int32)) for each in ([task], [0, len(content)]))
    tasks = pa.Array.from_buffers(pa.int32(), 1, [None, number])
    results = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(content)])
    return pa.RecordBatch.from_arrays([tasks, results], ["task", "result"])


def _merge_batches(batches: Batches) -> Iterator[pa.RecordBatch]:
    first, merged = None, _TaskResult()
    for batch in batches:
        first = batch["task"][0].as_py() if first is None else first
        merged = merged.merge(_TaskResult.merged(batch["result"].to_pylist()))
    if first is not None:
        yield _result_batch(first, merged)
