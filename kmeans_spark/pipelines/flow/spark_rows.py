"""Rows that stay in Spark."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DoubleType, IntegerType, StructType

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Model
from kmeans_spark.io.store.runs import Run
from kmeans_spark.io.table import fault_kind
from kmeans_spark.pipelines.flow.rows import Encoder, Intake, Rows, T
from kmeans_spark.pipelines.flow.subject import CLUSTER, DISTANCE, FEATURES, KEY, REASON
from kmeans_spark.spark.assign import assign
from kmeans_spark.spark.columns import Columns, column
from kmeans_spark.spark.datasets import open_dataset
from kmeans_spark.spark.distributed import Distributed
from kmeans_spark.spark.passes import fold_batches
from kmeans_spark.spark.schema import collect
from kmeans_spark.spark.workers import Shipped

_BUCKETS = 1 << 30


@dataclass(frozen=True)
class SparkRows(Rows):
    """`count` is that of the usable rows, which encoding needs. `partitions` says how to merge a pass."""

    frame: DataFrame
    count: int = 0
    partitions: int = 1

    def usable(self) -> SparkRows:
        return replace(self, frame=self.frame.where(F.col(REASON).isNull()))

    def encoded(self, encoder: Encoder) -> Rows:
        return _EncodedRows(self.frame, self.count, self.partitions, encoder=encoder)

    def assign(self, model: Model) -> Rows:
        return replace(self, frame=assign(self.frame, model, Columns(FEATURES), CLUSTER, DISTANCE))

    def select(self, columns: Sequence[str]) -> DataFrame:
        return self.frame.select(*map(column, columns))

    def fold(self, columns: Sequence[str], function: Callable[[pa.Table], T]) -> T:
        return self.pass_over(columns, function)

    def pass_over(self, columns: Sequence[str], function: Callable[[pa.Table], T]) -> Any:
        return fold_batches(self.select(columns), function, self.partitions, _tables)

    def sample(self, columns: Sequence[str], share: float, seed: int = 0) -> pa.Table:
        is_drawn = F.pmod(F.xxhash64(KEY, F.lit(seed)), _BUCKETS) < share * _BUCKETS
        return collect(replace(self, frame=self.frame.where(is_drawn)).select([KEY, *columns])).sort_by(KEY)

    def dataset(self, metric: str) -> Dataset:
        return open_dataset(
            self.usable().select([KEY, FEATURES]), Columns(FEATURES, key=KEY), METRICS[metric]
        )

    def vectors(self, *columns: str) -> DataFrame:
        return self.select([KEY, FEATURES, *columns])

    def intake(self, columns: Sequence[str]) -> Intake:
        tally = self.frame.groupBy(fault_kind(F.col(REASON))).count().collect()
        return self.counted({row[0]: row[1] for row in tally}, columns)

    def counted(self, by_reason: Mapping[str | None, int], columns: Sequence[str]) -> Intake:
        # Where nothing was rejected, the input is not read again.
        is_rejected = F.col(REASON).isNotNull() if any(by_reason) else F.lit(False)
        return Intake.of(by_reason, SparkRows(self.frame.where(is_rejected)), columns)

    def write(self, run: Run, part: str, columns: Mapping[str, str]) -> None:
        frame = self.select(list(columns.values())).toDF(*columns)
        {"assignments": run.write_assignments, "rejected": run.write_rejected}[part](frame)


@dataclass(frozen=True, kw_only=True)
class _EncodedRows(SparkRows):
    """Features and clusters are worked out in the worker that needs them: a pass moves the rows once."""

    encoder: Encoder
    model: Model | None = None

    def assign(self, model: Model) -> Rows:
        return replace(self, model=model)

    def select(self, columns: Sequence[str]) -> DataFrame:
        stored, extend = self._plan(columns)
        added = StructType().add(CLUSTER, IntegerType()).add(DISTANCE, DoubleType())
        fields = [*self.frame.schema, *added.add(FEATURES, ArrayType(DoubleType()))]
        schema = StructType([next(field for field in fields if field.name == name) for name in columns])

        def batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            with single_threaded_blas():
                for table in filter(len, _tables(batches)):
                    yield from extend(table).to_batches()

        frame = super().select(stored)
        return frame if stored == list(columns) else frame.mapInArrow(Shipped(batches), schema)

    def pass_over(self, columns: Sequence[str], function: Callable[[pa.Table], T]) -> Any:
        stored, extend = self._plan(columns)
        return super().pass_over(stored, lambda table: function(extend(table)))

    def dataset(self, metric: str) -> Dataset:
        return Distributed(_EncodedSource(self.usable(), self.encoder), METRICS[metric])

    def _plan(self, columns: Sequence[str]) -> tuple[Sequence[str], Callable[[pa.Table], pa.Table]]:
        """The columns to read, and what turns a table of them into one of `columns`."""
        stored = [name for name in columns if name not in (FEATURES, CLUSTER, DISTANCE)]
        if len(stored) < len(columns):
            stored = list(dict.fromkeys([*stored, *self.encoder.columns]))
        return stored, partial(_extended, self.encoder, self.model, columns)


def _tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    return (pa.Table.from_batches([batch]) for batch in batches)


def _extended(encoder: Encoder, model: Model | None, columns: Sequence[str], table: pa.Table) -> pa.Table:
    if model and {CLUSTER, DISTANCE} & set(columns):
        table = encoder.assigned(table, model)
    if FEATURES in columns:
        vectors = pa.FixedSizeListArray.from_arrays(encoder(table).ravel(), encoder.width)
        table = table.append_column(FEATURES, vectors.cast(pa.list_(pa.float64())))
    return table.select(columns)


class _EncodedSource:
    def __init__(self, rows: SparkRows, encoder: Encoder) -> None:
        self._rows, self._encoder = rows, encoder
        self._drawn: dict[tuple[int, float], Block] = {}
        self.count, self.width, self.row_values = rows.count, encoder.width, float(encoder.width)

    def fold(self, function: Callable[[Block], T]) -> T | None:
        encoder = self._encoder
        return self._rows.pass_over(encoder.columns, lambda table: function(Block(encoder(table))))

    def close(self) -> None:
        pass

    def draw(self, seed: int, share: float) -> Block:
        if (seed, share) not in self._drawn:
            table = self._rows.sample(self._encoder.columns, share, seed)
            self._drawn[seed, share] = Block(self._encoder(table))
        return self._drawn[seed, share]
