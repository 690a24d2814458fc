"""Counts of the values in Arrow columns."""

from __future__ import annotations

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def count_values(cells: pa.Array | pa.ChunkedArray) -> Counter[Any]:
    values, counts = cells.value_counts().flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def count_combinations(*columns: Any) -> Counter[Any]:
    """The rows that have each tuple of values."""
    table = pa.table(list(columns), list(map(str, range(len(columns)))))
    tally = table.group_by(table.column_names, use_threads=False).aggregate([([], "count_all")])
    values = zip(*(tally[name].to_pylist() for name in table.column_names), strict=True)
    return Counter(dict(zip(values, tally["count_all"].to_pylist(), strict=True)))


def repeated_id(ids: pa.Array | pa.ChunkedArray) -> str | None:
    """Words for an error about the first id that several rows have, if there is one."""
    counts = ids.value_counts()
    for each in counts.filter(pc.greater(counts.field("counts"), 1))[:1].to_pylist():
        return f"{each['values']!r} is in {each['counts']} rows"
    return None
