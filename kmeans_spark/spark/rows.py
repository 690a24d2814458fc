"""A table's rows as Arrow batches, in this process or in Spark.

Work on rows is a function of an Arrow table, written once. A loop maps it over a small input, and Spark over
a large one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from kmeans_spark.core.dataset import merge
from kmeans_spark.errors import InputError

T = TypeVar("T")
Tables = Iterable[pa.Table]
Step = Callable[[Tables], Tables]


class Rows(ABC):
    """Lazy: steps run when a result is asked for. A step never sees a table of no rows."""

    @abstractmethod
    def map_partitions(self, step: Step) -> Rows: ...

    @abstractmethod
    def fold(self, function: Callable[[pa.Table], T]) -> T | None:
        """One pass: applies `function` to each table, and merges the results. None if there are no rows."""

    @abstractmethod
    def cached(self, cleanup: ExitStack, size: int = 0) -> Rows:
        """The same rows, computed once and kept until `cleanup` ends. `size` is about their bytes."""

    @abstractmethod
    def grouped(self, keys: Callable[[pa.Table], np.ndarray], *others: Rows) -> Rows:
        """These rows and the `others`, in tables such that all rows with one key are in the same.

        `keys` gives each row's hash. A column that only some rows have is null in the rest.
        """

    def map(self, function: Callable[[pa.Table], pa.Table]) -> Rows:
        return self.map_partitions(partial(map, function))

    def select(self, columns: Sequence[str]) -> Rows:
        return self.map(lambda table: table.select(columns))

    def total(self, function: Callable[[pa.Table], Any]) -> Any:
        """`fold`, where there are known to be rows."""
        if (result := self.fold(function)) is None:
            raise InputError("the input changed while it was being read, and has no rows now")
        return result

    def collect(self) -> list[pa.Table]:
        gathered = self.fold(Gathered.of)
        return gathered.parts if gathered else []


@dataclass
class Gathered:
    """The result of a fold that keeps every part."""

    parts: list[Any]

    @staticmethod
    def of(part: object) -> Gathered:
        return Gathered([part])

    def merge(self, other: Gathered) -> Gathered:
        return Gathered(self.parts + other.parts)


class LocalRows(Rows):
    def __init__(self, tables: Sequence[pa.Table], steps: Sequence[Step] = ()) -> None:
        self._tables, self._steps = tables, steps

    def __iter__(self) -> Iterator[pa.Table]:
        return run_steps(self._steps, self._tables)

    def map_partitions(self, step: Step) -> LocalRows:
        return LocalRows(self._tables, (*self._steps, step))

    def fold(self, function: Callable[[pa.Table], T]) -> T | None:
        results = _in_threads(function, self) if len(self._tables) > 1 else map(function, self)
        first = next(results, None)
        return None if first is None else reduce(merge, results, first)

    def cached(self, cleanup: ExitStack, size: int = 0) -> LocalRows:
        return LocalRows(list(self))

    def grouped(self, keys: Callable[[pa.Table], np.ndarray], *others: Rows) -> Rows:
        for other in others:
            if not isinstance(other, LocalRows):
                return other.grouped(keys, self, *(each for each in others if each is not other))
        return LocalRows(list(as_one_table(table for rows in (self, *others) for table in rows.collect())))


def _in_threads(function: Callable[[pa.Table], T], tables: Tables) -> Iterator[T]:
    """`map`, on every core: Arrow and NumPy release the GIL. Only a few results wait at a time."""
    from kmeans_spark.core.kernels.threads import single_threaded_blas, thread_count

    with single_threaded_blas(), ThreadPoolExecutor(thread_count()) as pool:
        waiting: deque[Future[T]] = deque()
        for table in tables:
            waiting.append(pool.submit(function, table))
            if len(waiting) > thread_count():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def run_steps(steps: Sequence[Step], tables: Tables) -> Iterator[pa.Table]:
    for step in steps:
        tables = step(filter(len, tables))
    return filter(len, tables)


def as_one_table(tables: Tables) -> Iterator[pa.Table]:
    if parts := list(tables):
        yield pa.concat_tables(parts, promote_options="permissive").combine_chunks()
