"""Exact figures of a table's columns, by group, from one pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.encoding import Category, Encoding, Number


@dataclass(frozen=True)
class NumberCensus:
    """Each array has a figure for each group, over the cells that are not blank.

    `offsets` and `squares` are of the values less the median, both logged or capped. So a filled blank
    adds nothing to them, and a column far from zero loses no digits.
    """

    present: np.ndarray
    sums: np.ndarray
    offsets: np.ndarray
    squares: np.ndarray

    @staticmethod
    def of(number: Number, cells: pa.ChunkedArray, groups: np.ndarray, k: int) -> NumberCensus:
        values = number.values(cells)
        blank = np.isnan(values)
        if blank.any():
            values, groups = values[~blank], groups[~blank]
        offsets = number.log_or_cap(values) - transformed_fill(number)
        return NumberCensus(*(np.bincount(groups, each, k) for each in (None, values, offsets, offsets**2)))

    def merge(self, other: NumberCensus) -> NumberCensus:
        return NumberCensus(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def spread(self, rows: int) -> tuple[float, float]:
        """The mean and standard deviation of the offsets, were there this many rows."""
        mean = self.offsets.sum() / rows
        return float(mean), float(np.sqrt(max(0.0, self.squares.sum() / rows - mean**2)))


@dataclass(frozen=True)
class CategoryCensus:
    counts: np.ndarray  # (groups, levels and one more for the unseen)

    @staticmethod
    def of(category: Category, cells: pa.ChunkedArray, groups: np.ndarray, k: int) -> CategoryCensus:
        width = len(category.levels) + 1
        return CategoryCensus(
            np.bincount(groups * width + category.codes(cells), None, k * width).reshape(k, -1)
        )

    def merge(self, other: CategoryCensus) -> CategoryCensus:
        return CategoryCensus(self.counts + other.counts)


Census = NumberCensus | CategoryCensus


def take_census(encodings: Sequence[Encoding], table: pa.Table, groups: np.ndarray, k: int) -> list[Census]:
    """The table has a column for each encoding, in order."""
    groups = groups.astype(np.intp)
    return [
        NumberCensus.of(encoding, cells, groups, k)
        if isinstance(encoding, Number)
        else CategoryCensus.of(encoding, cells, groups, k)
        for encoding, cells in zip(encodings, table.columns, strict=True)
    ]


def regrouped(census: Census, members: np.ndarray) -> Census:
    """`members` is (new groups, old groups), with a 1 where the old is a part of the new."""
    return type(census)(*(members @ figures for figures in vars(census).values()))


def to_json(census: Census) -> dict[str, list]:
    return {name: figures.tolist() for name, figures in vars(census).items()}


def from_json(values: Mapping[str, list]) -> Census:
    kind = CategoryCensus if "counts" in values else NumberCensus
    return kind(**{name: np.array(figures) for name, figures in values.items()})


def transformed_fill(number: Number) -> float:
    return float(number.log_or_cap(np.array([number.fill]))[0])
