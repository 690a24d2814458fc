"""The rows of a DataFrame as a source. It also runs over Spark Connect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from pyspark.sql import functions as F

from kmeans_spark.core.block import Block
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark import schema
from kmeans_spark.spark.actions import collect, spark_action
from kmeans_spark.spark.batches import fitted_batches
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.packed import count_rows, pack
from kmeans_spark.spark.passes import fold_batches

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

T = TypeVar("T")

_FIRST_ROWS = 16
# Starting a Python task costs about as much as reading this many values.
_TASK_VALUES = 500_000
_FEW_PARTITIONS = 64


class FrameSource:
    def __init__(self, frame: DataFrame, columns: Columns, screen: Screen) -> None:
        if frame.isStreaming:
            raise InputError("A stream cannot be fitted. Fit on a batch; transform then works on the stream.")
        self._frame, self._key = frame, columns.key
        self._projection = schema.project(frame, columns, screen)
        self._layout = self._projection.layout
        self._expressions = [*self._projection.lists(), *self._projection.others]
        self._can_pack = spark_context(frame) is not None
        with spark_action(frame):
            self._measure()
        self.width = self._layout.width

    def fold(self, function: Callable[[Block], T]) -> T | None:
        frame, partitions = self._all_rows
        with fitted_batches(self._frame.sparkSession, self.width, self.row_values):
            return fold_batches(frame, function, partitions, self._layout.blocks)

    def draw(self, seed: int, share: float) -> Block:
        frame, seed = self._frame, seed % 2**63
        if self._key is None:
            drawn = frame.sample(share, seed) if share < 1 else frame
            return self._collect(schema.select(drawn, self._expressions))
        order = F.xxhash64(F.lit(seed), schema.resolved(frame, self._key))
        drawn = frame.filter(order < int((share - 0.5) * 2**64)) if share < 1 else frame
        return self._collect(schema.select(drawn, [*self._expressions, order]), by_last=True)

    def close(self) -> None:
        pass

    @cached_property
    def _all_rows(self) -> tuple[DataFrame, int]:
        """What a pass reads, and in how many partitions."""
        frame, partitions = self._frame, self._partitions
        if self._can_pack:
            with spark_action(frame):
                frame = pack(schema.select(frame, [self._projection.features, *self._projection.others]))
        else:
            frame = schema.select(frame, self._expressions)
        useful = max(_FEW_PARTITIONS, int(self.count * self.row_values // _TASK_VALUES))
        return (frame.coalesce(useful), useful) if partitions > 2 * useful else (frame, partitions)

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
        """Finds the rows, partitions and width, reading hardly any features."""
        self.row_values: float = self._layout.width
        if not self._layout.width:
            self._measure_first_rows()
        count = count_rows if self._can_pack else _count_by_query
        self.count, self._partitions = count(self._frame)
        if not self.count:
            raise InputError("The input has no rows.")

    def _measure_first_rows(self) -> None:
        layout = self._layout
        sizes = schema.select(self._frame, self._expressions).selectExpr(
            "size(c0) as stored", "c2 as size" if layout.vectors else "-1 as size"
        )
        first = sizes.where("stored > 0 or size > 0").take(_FIRST_ROWS)
        if not first:
            raise InputError(f"The input has no rows, or {layout.screen.features!r} is null or empty in all.")
        stored, size = first[0]
        self.row_values = max(1.0, float(np.mean([row[0] for row in first])))
        self._layout = replace(layout, width=stored if size < 0 else size)


def _count_by_query(frame: DataFrame) -> tuple[int, int]:
    numbered = frame.select(F.spark_partition_id().alias("task"))
    count, last = numbered.agg(F.count("*"), F.max("task")).collect()[0]
    return count, (last or 0) + 1


def fold_frame(frame: DataFrame, partitions: int, parts: Callable, function: Callable):  # type: ignore[no-untyped-def]
    """Being replaced by `fold_batches`."""
    from types import SimpleNamespace

    return SimpleNamespace(value=fold_batches(frame, function, partitions, parts), error=None)
