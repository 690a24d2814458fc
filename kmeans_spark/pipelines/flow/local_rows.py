"""Rows so few that they are held in this process, as one Arrow table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Model
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.runs import Run
from kmeans_spark.pipelines.flow.rows import Encoder, Intake, Rows, T
from kmeans_spark.pipelines.flow.spark_rows import SparkRows
from kmeans_spark.pipelines.flow.subject import FEATURES, KEY, REASON


@dataclass(frozen=True)
class LocalRows(Rows):
    table: pa.Table
    spark: SparkSession
    encoder: Encoder | None = None

    def usable(self) -> LocalRows:
        return replace(self, table=self.table.filter(self.table[REASON].is_null()))

    def encoded(self, encoder: Encoder) -> Rows:
        return replace(self, encoder=encoder)

    def assign(self, model: Model) -> Rows:
        assert self.encoder
        return replace(self, table=self.encoder.assigned(self.table, model))

    def fold(self, columns: Sequence[str], function: Callable[[pa.Table], T]) -> T:
        return function(self.table.select(columns))

    def sample(self, columns: Sequence[str], share: float, seed: int = 0) -> pa.Table:
        return self.table.select([KEY, *columns]).sort_by(KEY)

    def dataset(self, metric: str) -> Dataset:
        assert self.encoder
        return InMemory(Block(self.encoder(self.usable().sample(self.encoder.columns, 1.0))), METRICS[metric])

    def vectors(self, *columns: str) -> DataFrame:
        assert self.encoder
        features = pa.array(list(self.encoder(self.table)), pa.list_(pa.float64()))
        table = self.table.select([KEY, *columns]).add_column(1, FEATURES, features)
        cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return self.spark.createDataFrame(list(cells), from_arrow_schema(table.schema))

    def intake(self, columns: Sequence[str]) -> Intake:
        rejected = self.table.filter(self.table[REASON].is_valid())
        # What follows a colon quotes the row: see `fault_kind`.
        reasons = Counter(reason.partition(": ")[0] for reason in rejected[REASON].to_pylist())
        by_reason = {None: len(self.table) - len(rejected), **reasons}
        return Intake.of(by_reason, LocalRows(rejected, self.spark), columns)

    def write(self, run: Run, part: str, columns: Mapping[str, str]) -> None:
        table = pa.table({name: self.table[source] for name, source in columns.items()})
        if run.format == "parquet":
            return _write_parquet(table, run.folder / part)
        # By way of Spark, so that a cell is spelled in CSV as it is for a large input.
        staged = run.folder / f"{part}.staged"
        _write_parquet(table, staged)
        frame = self.spark.read.schema(from_arrow_schema(table.schema, True)).parquet(staged.pattern)
        SparkRows(frame).write(run, part, {name: name for name in columns})
        staged.remove()


def _write_parquet(table: pa.Table, folder: Location) -> None:
    pq.write_table(table, content := pa.BufferOutputStream())
    (folder / "part-00000.parquet").write_bytes(content.getvalue().to_pybytes())
    (folder / "_SUCCESS").write_bytes(b"")
