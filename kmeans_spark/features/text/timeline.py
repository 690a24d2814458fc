"""How many articles each topic has over time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from kmeans_spark.features.tallies import count_combinations
from kmeans_spark.report.content import Timeline

if TYPE_CHECKING:
    import pandas as pd

_PERIODS = {"day": "D", "week": "W", "month": "M", "year": "Y"}
_MOST_PERIODS = 92


@dataclass(frozen=True)
class DayCounts:
    """By topic and `datetime.date`, which is None for an article without one."""

    counts: Counter

    @staticmethod
    def of(topics: pa.Array, days: pa.Array) -> DayCounts:
        return DayCounts(count_combinations(topics, days))

    def merge(self, other: DayCounts) -> DayCounts:
        return DayCounts(self.counts + other.counts)

    def table(self, numbers: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
        """A row for each topic on each day that has articles. `share` is of that day's."""
        import pandas as pd

        days = sorted({day for _, day in self.counts if day})
        topics = list(zip(numbers, names, strict=True))
        rows = [(day, number, name, self.counts[number, day]) for day in days for number, name in topics]
        table = pd.DataFrame(rows, columns=["date", "cluster", "name", "size"])
        return table.assign(share=table["size"] / table.groupby("date")["size"].transform("sum"))

    def timeline(self, numbers: Sequence[int]) -> Timeline | None:
        """By the shortest period that keeps the chart legible."""
        import pandas as pd

        table = self.table(numbers, [""] * len(numbers))
        if table.empty:
            return None
        first, last = table.date.iloc[[0, -1]]
        for period, code in _PERIODS.items():  # noqa: B007
            periods = pd.period_range(first, last, freq=code)
            if len(periods) <= _MOST_PERIODS:
                break
        table["period"] = pd.PeriodIndex(table.date, freq=code)
        sizes = table.pivot_table("size", "period", "cluster", "sum").reindex(periods, fill_value=0)
        return Timeline(
            period=period,
            starts=[str(each) for each in periods.asfreq("D", "start")],
            sizes={number: sizes[number].tolist() for number in numbers},
            undated=sum(count for (_, day), count in self.counts.items() if day is None),
        )
