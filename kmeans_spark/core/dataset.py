"""Blocks of rows somewhere. Algorithms see no more of where than this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.metrics import Metric
from kmeans_spark.errors import InputError

T = TypeVar("T")
D = TypeVar("D", bound="Dataset")

SAMPLE_ROWS, SAMPLE_VALUES = 100_000, 2_500_000  # tuned: what a sample holds unless more rows are asked for
MAX_SAMPLE_VALUES = 16_000_000  # 128 MB, which Spark's default driver of 1 GB can collect


def merge(left: Any, right: Any) -> Any:
    """Merges two results of a pass. Lists merge item by item."""
    if isinstance(left, list):
        return [merge(*pair) for pair in zip(left, right, strict=True)]
    return left.merge(right)


class Dataset(ABC):
    """Its blocks hold valid rows only, prepared for `metric`. Leaving `with` frees what it holds.

    `count` may include invalid rows that are skipped. `row_values` is the mean of the values stored for
    a row. `whole` is every row, if they are in this process. `passes` counts reads of all rows.
    """

    metric: Metric
    count: int
    width: int
    row_values: float
    whole: Block | None = None
    passes: int = 0
    _last_sample: tuple[int, int, Block] | None = None

    @abstractmethod
    def fold(self, function: Callable[[Block], T]) -> T:
        """One pass: applies `function` to each block that has rows, and merges the results."""

    @abstractmethod
    def _draw(self, seed: int, share: float) -> Block:
        """About this share of the rows, each as likely as any other."""

    @property
    def usual_sample_rows(self) -> int:
        return max(1, int(min(SAMPLE_ROWS, SAMPLE_VALUES / self.row_values)))

    @property
    def most_sample_rows(self) -> int:
        return max(1, int(MAX_SAMPLE_VALUES / self.row_values))

    def sample(self, seed: int, rows: int | None = None, least: int = 0) -> Block:
        """About `rows` rows, weighted to stand for all. Small data in memory comes back as `whole`.

        There are at most `most_sample_rows`, unless that is under `least`. The last sample is kept.
        """
        rows = max(rows or self.usual_sample_rows, least)
        if self.whole is not None and rows >= self.count:
            return self.whole
        rows = min(rows, max(self.most_sample_rows, least), self.count)
        if self._last_sample is not None and self._last_sample[:2] == (seed, rows):
            return self._last_sample[2]
        share = rows / self.count
        block = self._draw(seed, share)
        if not block.row_weights.any():  # nearly every row is invalid or weighs nothing
            block, share = self.fold(lambda block: _FirstRows.of(block, rows)).block, 1.0
        if not block.row_weights.any():
            raise InputError("Every row has a weight of zero.")
        self._last_sample = seed, rows, block.with_weights(block.row_weights / share)
        return self._last_sample[2]

    def any_sample(self, seed: int, least: int) -> Block:
        """The last sample if it has `least` rows, or half as many as are usual: a draw scans all the data."""
        if self.whole is None and self._last_sample is not None:
            last_seed, _, block = self._last_sample
            if last_seed == seed and len(block) >= min(least, self.usual_sample_rows / 2):
                return block
        return self.sample(seed)

    def close(self) -> None:  # noqa: B027  most datasets hold nothing
        pass

    def __enter__(self: D) -> D:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class InMemory(Dataset):
    """Rows in this process. The block is already screened, which was the one read of the input."""

    passes = 1

    def __init__(self, block: Block, metric: Metric) -> None:
        if not len(block):
            raise InputError("The input has no rows, or none that is valid.")
        if block.weights is not None and not block.weights.any():
            raise InputError("Every row has a weight of zero.")
        if not block.width:
            raise InputError("The rows have no columns.")
        self.whole = self._block = block
        self.metric, self.count, self.width = metric, len(block), block.width
        self.row_values = max(1.0, block.stored_values / len(block))

    def fold(self, function: Callable[[Block], T]) -> T:
        return function(self._block)

    def _draw(self, seed: int, share: float) -> Block:
        size = max(1, round(share * self.count))
        chosen = random_source(seed).choice(self.count, size, replace=False, shuffle=False)
        return self._block.take(np.sort(chosen))


def random_source(seed: int, *stream: int) -> np.random.Generator:
    """Takes negative seeds too, as MLlib does."""
    return np.random.default_rng([seed % 2**64, *stream])


@dataclass
class _FirstRows:
    block: Block
    limit: int

    @staticmethod
    def of(block: Block, limit: int) -> _FirstRows:
        return _FirstRows(block.take(np.flatnonzero(block.row_weights)[:limit]), limit)

    def merge(self, other: _FirstRows) -> _FirstRows:
        return _FirstRows.of(Block.concat([self.block, other.block]), self.limit)
