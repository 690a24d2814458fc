"""Figures of each column over all usable rows, from which its treatment is chosen."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.encoding import BLANK_LEVEL, as_levels, doubles

_MOST_VALUES, _MOST_SPELLINGS = 50, 1000
_GLANCE = 2048


@dataclass(frozen=True)
class NumberStats:
    """`squares` are about the mean. `distinct` is None where the values are many."""

    count: int
    blanks: int
    least: float = np.inf
    most: float = -np.inf
    mean: float = 0.0
    squares: float = 0.0
    are_whole: bool = True
    are_dates: bool = True  # written as 19970101
    distinct: frozenset[float] | None = frozenset()

    @staticmethod
    def of(cells: pa.ChunkedArray) -> NumberStats:
        values = doubles(cells)
        if (blank := np.isnan(values)).any():
            values = values[~blank]
        if not len(values):
            return NumberStats(0, len(cells))
        least, most = float(values.min()), float(values.max())
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
            offsets = values - mean
            squares = float(np.einsum("i,i", offsets, offsets))
        distinct = np.unique(values[:_GLANCE])
        are_whole = not (distinct % 1).any() and bool((np.rint(values) == values).all())
        if len(distinct) <= _MOST_VALUES:
            distinct = pa.array(values).unique()
        few = frozenset(np.asarray(distinct).tolist()) if len(distinct) <= _MOST_VALUES else None
        are_dates = are_whole and least >= 19000101 and most <= 21001231 and _are_dates(values)
        return NumberStats(
            len(values), len(cells) - len(values), least, most, mean, squares, are_whole, are_dates, few
        )

    def merge(self, other: NumberStats) -> NumberStats:
        count, shift = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        distinct = None if self.distinct is None or other.distinct is None else self.distinct | other.distinct
        return NumberStats(
            count,
            self.blanks + other.blanks,
            min(self.least, other.least),
            max(self.most, other.most),
            self.mean + shift * share,
            self.squares + other.squares + shift * shift * self.count * share,  # Chan, Golub and LeVeque
            self.are_whole and other.are_whole,
            self.are_dates and other.are_dates,
            distinct if distinct is not None and len(distinct) <= _MOST_VALUES else None,
        )

    def spread_with_blanks_at(self, fill: float) -> tuple[float, float]:
        """The mean and the standard deviation."""
        filled = self.merge(NumberStats(self.blanks, 0, fill, fill, fill))
        return filled.mean, float(np.sqrt(filled.squares / filled.count))

    def levels(self) -> list[str]:
        """The few values, as a category spells them."""
        values = pa.chunked_array([[*(self.distinct or ()), *([None] if self.blanks else [])]], pa.float64())
        return sorted(as_levels(values).to_pylist())


@dataclass(frozen=True)
class TextStats:
    spellings: Counter[str]
    has_many: bool = False  # too many to count

    @property
    def blanks(self) -> int:
        return self.spellings[BLANK_LEVEL]

    @staticmethod
    def of(cells: pa.ChunkedArray) -> TextStats:
        if len(cells[:_GLANCE].unique()) <= _MOST_SPELLINGS:
            counts = as_levels(cells).value_counts()
            if len(counts) <= _MOST_SPELLINGS:
                return TextStats(
                    Counter(dict(zip(*(part.to_pylist() for part in counts.flatten()), strict=True)))
                )
        return TextStats(Counter(), has_many=True)

    def merge(self, other: TextStats) -> TextStats:
        spellings = self.spellings + other.spellings
        has_many = self.has_many or other.has_many or len(spellings) > _MOST_SPELLINGS
        return TextStats(Counter() if has_many else spellings, has_many)


Stats = NumberStats | TextStats


def column_stats(table: pa.Table) -> list[Stats]:
    return [(NumberStats if cells.type == pa.float64() else TextStats).of(cells) for cells in table.columns]


def _are_dates(values: np.ndarray) -> bool:
    return bool(
        np.isin(values // 100 % 100, range(1, 13)).all() and np.isin(values % 100, range(1, 32)).all()
    )
