"""What datasets on Spark share: when to collect, and how the results of tasks come together."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, merge
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.errors import InputError

T = TypeVar("T")

# An input no larger than a sample is its own sample.
COLLECT_ROWS = 200_000
COLLECT_VALUES = 8_000_000

# Past these, results are merged on the executors before they reach the driver.
_DRIVER_RESULTS = 256
_DRIVER_BYTES = 256 * 2**20
_RESULT_BYTES = 2**20  # besides what grows with the model


@dataclass
class Partial:
    """The result for some rows. Bad input travels as a value, so Spark neither retries nor logs it."""

    value: Any = None
    rows: int = 0
    error: InputError | None = None

    @staticmethod
    def of(function: Callable[[Block], Any], blocks: Iterable[Block]) -> Partial:
        result = Partial()
        try:
            with single_threaded_blas():
                for block in filter(len, blocks):
                    result = result.merge(Partial(function(block), len(block)))
        except InputError as error:
            return Partial(error=error)
        return result

    @staticmethod
    def of_pickles(pickles: Iterable[bytes]) -> Partial:
        result = Partial()
        for content in pickles:
            result = result.merge(pickle.loads(content))
        return result

    def merge(self, other: Partial) -> Partial:
        if self.error or (not other.rows and not other.error):
            return self
        if other.error or not self.rows:
            return other
        return Partial(merge(self.value, other.value), self.rows + other.rows)

    def pickled(self) -> bytes:
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)


class Distributed(Dataset):
    """Rows that stay on Spark."""

    partitions: int
    _valid_rows: int | None = None

    @property
    def is_small(self) -> bool:
        return self.count <= COLLECT_ROWS and self.count * self.row_values <= COLLECT_VALUES

    def _checked(self, result: Partial) -> Any:
        self.passes += 1
        if result.error:
            raise result.error
        if not result.rows:
            raise InputError("The input has no rows, or none that is valid.")
        if self._valid_rows not in (None, result.rows):
            raise InputError(
                f"The input changed between two passes over it, from {self._valid_rows:,} rows to "
                f"{result.rows:,}. Cache it or save it first."
            )
        self._valid_rows = result.rows
        return result.value


def merge_levels(partitions: int, function: Callable[[Any], Any]) -> list[int]:
    """How many results each round of merging on the executors leaves."""
    from pyspark import cloudpickle

    # A result is about as large as the centres that its function carries.
    result_bytes = _RESULT_BYTES + 2 * len(cloudpickle.dumps(function))
    fan_in = max(4, min(_DRIVER_RESULTS, _DRIVER_BYTES // result_bytes))
    levels = [partitions]
    while levels[-1] > fan_in:
        levels.append(-(-levels[-1] // fan_in))
    return levels[1:]
