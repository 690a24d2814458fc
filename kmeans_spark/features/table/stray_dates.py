"""Finds the days that a table of transactions covers, without the slips such as 2204 for 2024."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kmeans_spark.features.tallies import count_values
from kmeans_spark.io.read.cells import usable

_FAR_DAYS, _FAR_SHARE = 3 * 365, 0.25  # placeholders such as 9999-12-31 may be many
_NEAR_DAYS, _NEAR_SHARE = 45, 0.01
_ROWS_TO_SHOW_A_PACE = 30


@dataclass(frozen=True)
class DayCounts:
    """Rows by day since 1970: all that have one, and those that can be used."""

    all_rows: Counter[int]
    usable_rows: Counter[int]

    @staticmethod
    def of(name: str, table: pa.Table) -> DayCounts:
        return DayCounts(*(count_values(rows[name].drop_null()) for rows in (table, usable(table))))

    def merge(self, other: DayCounts) -> DayCounts:
        return DayCounts(self.all_rows + other.all_rows, self.usable_rows + other.usable_rows)


def usual_days(rows_by_day: Mapping[int, int]) -> tuple[int, int]:
    """The first and last day that is not stray.

    Stray days are those beyond a gap of years that is longer than all the rest. At the end, where they would
    set the as-of date, so are a very few rows beyond a gap that is far longer than those before it.
    """
    days, rows = np.array(sorted(rows_by_day.items())).T
    first = len(days) - 1 - _last_usual(-days[::-1], rows[::-1], is_end=False)
    return int(days[first]), int(days[first + _last_usual(days[first:], rows[first:], is_end=True)])


def _last_usual(days: np.ndarray, rows: np.ndarray, is_end: bool) -> int:
    gaps, later, total = np.diff(days), rows.sum() - np.cumsum(rows)[:-1], rows.sum()
    middle = days[np.searchsorted(np.cumsum(rows), total / 2)]
    for i in np.flatnonzero((later <= _FAR_SHARE * total) & (gaps > _NEAR_DAYS)):
        if gaps[i] > max(_FAR_DAYS, 4 * (days[i] - middle)):
            return int(i)
        is_few = is_end and total >= _ROWS_TO_SHOW_A_PACE and later[i] <= max(2, _NEAR_SHARE * total)
        if is_few and i and gaps[i] > 5 * np.quantile(gaps[:i], 0.95):
            return int(i)
    return len(days) - 1
