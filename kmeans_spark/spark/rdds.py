"""An RDD of vectors, arrays or lists as a source."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from kmeans_spark.core.block import Block, block_values
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.actions import spark_action
from kmeans_spark.spark.local import vector_rows
from kmeans_spark.spark.passes import fold_partitions
from kmeans_spark.spark.workers import Shipped

if TYPE_CHECKING:
    from pyspark import RDD

T = TypeVar("T")

_FIRST_BLOCK_ROWS = 256


class RddSource:
    """Unpickling rows one by one is the slow part, so it is done once, into cached blocks."""

    def __init__(self, rows: RDD, screen: Screen) -> None:
        from pyspark import StorageLevel

        self._blocks = rows.mapPartitions(Shipped(lambda part: _as_blocks(part, screen)))
        self._blocks.persist(StorageLevel.MEMORY_AND_DISK)
        try:
            shape = self.fold(lambda block: _Shape(len(block), block.stored_values, {block.width}))
            if shape is None:
                raise InputError("The input has no rows, or none that is valid.")
            screen.check_width(max(shape.widths), min(shape.widths))
        except BaseException:
            self.close()
            raise
        self.count, self.width = shape.rows, min(shape.widths)
        self.row_values = max(1.0, shape.values / shape.rows)

    def fold(self, function: Callable[[Block], T]) -> T | None:
        return fold_partitions(self._blocks, function, _raising)

    def draw(self, seed: int, share: float) -> Block:
        def sample(partition: int, blocks: Iterable[Any]) -> Iterator[Block]:
            random = random_source(seed, partition)
            for block in _raising(blocks):
                yield block.take(np.flatnonzero(random.random(len(block)) < share))

        with spark_action(self._blocks):
            return Block.concat(self._blocks.mapPartitionsWithIndex(sample).collect())

    def close(self) -> None:
        self._blocks.unpersist()


@dataclass
class _Shape:
    rows: int
    values: int
    widths: set[int]

    def merge(self, other: _Shape) -> _Shape:
        return _Shape(self.rows + other.rows, self.values + other.values, self.widths | other.widths)


def _as_blocks(rows: Iterable[Any], screen: Screen) -> Iterator[Block | InputError]:
    rows, size = iter(rows), _FIRST_BLOCK_ROWS
    try:
        while chunk := list(islice(rows, size)):
            block = screen(Block(vector_rows(chunk)))
            if len(block):
                size = 1 + block_values(block.width) * len(block) // (block.stored_values + 8 * len(block))
                yield block
    except InputError as error:
        yield error


def _raising(blocks: Iterable[Any]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, InputError):
            raise block
        yield block
