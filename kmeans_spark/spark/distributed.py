"""The Dataset whose rows stay on Spark, and the rule for when they are collected instead."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory, merge
from kmeans_spark.core.metrics import Metric
from kmeans_spark.errors import InputError

T = TypeVar("T")

# An input no larger than a sample is its own sample.
COLLECT_ROWS = 200_000
COLLECT_VALUES = 8_000_000


class RowSource(Protocol):
    """Rows on Spark. Its blocks hold valid rows only, prepared for the metric.

    `count` may include invalid rows that are skipped. `row_values` is the mean of the values stored for a
    row, or more: the driver's memory is planned by it.
    """

    count: int
    width: int
    row_values: float

    def fold(self, function: Callable[[Block], T]) -> T | None:
        """One pass: applies `function` to each block that has rows, and merges the results, if any."""

    def draw(self, seed: int, share: float) -> Block:
        """About this share of the rows, each as likely as any other. A share of 1 is all of them."""

    def close(self) -> None:
        """Frees what the source holds on the cluster."""


def is_small(count: int, row_values: float) -> bool:
    return count <= COLLECT_ROWS and count * row_values <= COLLECT_VALUES


def open_source(source: RowSource, metric: Metric) -> Dataset:
    """A source no larger than a sample is read once, and is then in memory."""
    if not is_small(source.count, source.row_values):
        return Distributed(source, metric)
    with closing(source):
        return InMemory(source.draw(0, 1.0), metric)


class Distributed(Dataset):
    """Counts the passes over a source, and refuses one that is empty or that changes between them."""

    def __init__(self, source: RowSource, metric: Metric) -> None:
        self.source, self.metric = source, metric
        self.count, self.width, self.row_values = source.count, source.width, source.row_values
        self._valid_rows: int | None = None

    def fold(self, function: Callable[[Block], T]) -> T:
        self.passes += 1
        result = self.source.fold(lambda block: _Counted(function(block), len(block)))
        if result is None:
            raise InputError("The input has no rows, or none that is valid.")
        if self._valid_rows not in (None, result.rows):
            raise InputError(
                f"The input changed between two passes over it, from {self._valid_rows:,} rows to "
                f"{result.rows:,}. Cache it or save it first."
            )
        self._valid_rows = result.rows
        return result.value

    def _draw(self, seed: int, share: float) -> Block:
        self.passes += 1
        return self.source.draw(seed, share)

    def close(self) -> None:
        self.source.close()


@dataclass
class _Counted:
    value: Any
    rows: int

    def merge(self, other: _Counted) -> _Counted:
        return _Counted(merge(self.value, other.value), self.rows + other.rows)
