"""The rows of a DataFrame as a source. It also runs over Spark Connect."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import functions as F

from kmeans_spark.core.block import Block
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark import schema
from kmeans_spark.spark.actions import collect, spark_action
from kmeans_spark.spark.batches import fitted_batches
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.kinds import refuse_stream, spark_context
from kmeans_spark.spark.packed import count_rows, pack
from kmeans_spark.spark.passes import fold_batches
from kmeans_spark.spark.unpacking import UnknownLayout, unpack

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

T = TypeVar("T")

_FIRST_ROWS = 16
_NARROW = 64  # sparse rows this short are planned for as dense, which spares reading them all
# Starting a Python task costs about as much as reading this many values.
_TASK_VALUES = 500_000
_FEW_PARTITIONS = 64


class FrameSource:
    """Rows cross packed where Spark allows it, and otherwise as Arrow lists."""

    def __init__(self, frame: DataFrame, columns: Columns, screen: Screen) -> None:
        refuse_stream(frame)
        self._frame, self._key = frame, columns.key
        self._projection = schema.project(frame, columns, screen)
        self._layout = self._projection.layout
        self._packed: DataFrame | None = None
        with spark_action(frame):
            self._measure()

    def fold(self, function: Callable[[Block], T]) -> T | None:
        useful = max(_FEW_PARTITIONS, int(self.count * self.row_values // _TASK_VALUES))

        def fold(rows: DataFrame) -> T | None:
            rows, tasks = (rows.coalesce(useful), useful) if self._tasks > 2 * useful else (rows, self._tasks)
            return fold_batches(rows, function, tasks, self._layout.blocks)

        with fitted_batches(self._frame, self.width, self.row_values):
            return self._on_rows(fold)

    def draw(self, seed: int, share: float) -> Block:
        frame, seed = self._frame, seed % 2**63
        if self._key is None:
            return self._on_rows(lambda rows: self._collect(rows.sample(share, seed) if share < 1 else rows))
        order = F.xxhash64(F.lit(seed), schema.resolved(frame, self._key))
        drawn = frame.filter(order < int((share - 0.5) * 2**64)) if share < 1 else frame
        columns = [*self._projection.lists(), *self._projection.others, order]
        return self._collect(schema.select(drawn, columns), by_last=True)

    def close(self) -> None:
        pass

    def _on_rows(self, work: Callable[[DataFrame], T]) -> T:
        if self._packed is not None:
            with suppress(UnknownLayout):
                return work(self._packed)
            self._packed = None
        return work(self._as_lists())

    def _as_lists(self) -> DataFrame:
        return schema.select(self._frame, [*self._projection.lists(), *self._projection.others])

    def _collect(self, frame: DataFrame, by_last: bool = False) -> Block:
        with spark_action(frame):
            table = collect(frame)
        if not table.num_rows:
            return Block(np.empty((0, self.width)))
        block = Block.concat([self._layout.block(b.columns) for b in table.to_batches() if b.num_rows])
        if by_last:
            block = block.take(np.argsort(table.columns[-1].to_numpy(), kind="stable"))
        return self._layout.screen(block)

    def _measure(self) -> None:
        """Finds the rows, partitions and width. It reads all the features only if they are sparse."""
        self._pack_and_count()
        if not self.count:
            raise InputError("The input has no rows.")
        known = self._layout.width
        self.width, is_dense = (known, True) if known else self._on_rows(self._width)
        self._layout = replace(self._layout, width=self.width)
        self.row_values = float(self.width)
        if not is_dense and self.width > _NARROW:  # the first rows say nothing of the others
            ((stored,),) = self._as_lists().selectExpr("sum(size(c0))").collect()
            self.row_values = max(1.0, (stored or 0) / self.count)

    def _pack_and_count(self) -> None:
        frame = self._frame
        if spark_context(frame):
            try:
                self.count, self._tasks = count_rows(frame)
                columns = [self._projection.features, *self._projection.others]
                self._packed = pack(schema.select(frame, columns))
                return
            except Py4JJavaError:
                raise
            except Py4JError:  # this Spark lacks the methods, or hides them
                pass
        numbered = frame.select(F.spark_partition_id().alias("task"))
        self.count, last = numbered.agg(F.count("*"), F.max("task")).collect()[0]
        self._tasks = (last or 0) + 1

    def _width(self, rows: DataFrame) -> tuple[int, bool]:
        """That of the first rows, and whether they are all dense."""
        layout = self._layout
        if rows is self._packed:
            cells = pa.array([bytes(row[0]) for row in rows.take(_FIRST_ROWS) if row[0]], pa.binary())
            _, stored, _, sizes = unpack(cells, layout.vectors, layout.dtype)
            if not (widths := np.maximum(stored, sizes)).any():
                return self._width(self._as_lists())
        else:
            lengths = rows.selectExpr("size(c0) as stored", "c2 as size" if layout.vectors else "-1 as size")
            first = lengths.where("stored > 0 or size > 0").take(_FIRST_ROWS)
            if not first:
                raise InputError(f"{layout.screen.subject} is null or empty in all rows.")
            stored, sizes = np.array(first).T
            widths = np.maximum(stored, sizes)
        return int(widths[widths > 0][0]), bool((sizes < 0).all())
