"""The rows of a job, in Spark or, when they are few, in this process.

Each Spark job costs a small input more than all its arithmetic. So the flow is written against `Rows`, and
work on rows is a function of an Arrow table, which runs in either place.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.pipelines.flow.subject import CLUSTER, DISTANCE

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from kmeans_spark.core.dataset import Dataset
    from kmeans_spark.core.model import Model
    from kmeans_spark.io.store.runs import Run

T = TypeVar("T")


@dataclass(frozen=True)
class Encoder:
    """Makes (rows, width) features from a table of `columns`, so that they need never be stored."""

    columns: Sequence[str]
    width: int
    function: Callable[[pa.Table], np.ndarray]

    def __call__(self, table: pa.Table) -> np.ndarray:
        return self.function(table.select(self.columns))

    def assigned(self, table: pa.Table, model: Model) -> pa.Table:
        labels, costs = model.assign(self(table))
        table = table.append_column(CLUSTER, pa.array(labels, pa.int32()))
        return table.append_column(DISTANCE, pa.array(model.metric.distances(costs), pa.float64()))


class Rows(ABC):
    """They have KEY, and either FEATURES or an encoder."""

    @abstractmethod
    def usable(self) -> Rows:
        """Those with no REASON."""

    @abstractmethod
    def encoded(self, encoder: Encoder) -> Rows: ...

    @abstractmethod
    def assign(self, model: Model) -> Rows:
        """With CLUSTER and DISTANCE."""

    @abstractmethod
    def fold(self, columns: Sequence[str], function: Callable[[pa.Table], T]) -> T:
        """One pass: applies `function` to tables of these columns, and merges the results."""

    @abstractmethod
    def sample(self, columns: Sequence[str], share: float, seed: int = 0) -> pa.Table:
        """KEY and these columns of about this share of the rows or more, chosen and sorted by KEY."""

    @abstractmethod
    def dataset(self, metric: str) -> Dataset:
        """The features of the usable rows, for the engine."""

    @abstractmethod
    def vectors(self, *columns: str) -> DataFrame:
        """KEY, FEATURES and these columns."""

    @abstractmethod
    def intake(self, columns: Sequence[str]) -> Intake:
        """Counts the rows by REASON. `columns` are the input's."""

    @abstractmethod
    def write(self, run: Run, part: str, columns: Mapping[str, str]) -> None:
        """As the run's "assignments" or "rejected". `columns` maps each name to write to a column here."""


@dataclass(frozen=True)
class Intake:
    """What became of the rows that were read. `rejected` has the input's `columns` and REASON."""

    rows_read: int
    reasons: Mapping[str, int]
    rejected: Rows
    columns: Sequence[str]

    @staticmethod
    def of(by_reason: Mapping[str | None, int], rejected: Rows, columns: Sequence[str]) -> Intake:
        reasons = sorted((reason, rows) for reason, rows in by_reason.items() if reason is not None)
        return Intake(sum(by_reason.values()), dict(reasons), rejected, columns)

    @property
    def rows_used(self) -> int:
        return self.rows_read - sum(self.reasons.values())

    def require_rows(self) -> None:
        if not self.rows_read:
            raise InputError("the input has no rows")
        if not self.rows_used:
            commonest = max(self.reasons, key=self.reasons.__getitem__)
            raise InputError(f"none of the input's {self.rows_read:,} rows can be used: {commonest}")
