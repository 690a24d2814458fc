"""Tells a row of totals or averages from a customer or brand, by whether it sums up the other rows."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import FILE, REASON, array_of, mask_of
from kmeans_spark.io.read.margins import FOOTER, NAMES_OR_TOTALS, TOTALS, first_filled
from kmeans_spark.io.read.numbers import read_numbers
from kmeans_spark.io.read.table import Table
from kmeans_spark.spark.rows import Gathered

_CLOSE = 0.005  # totals are rounded, or count a broken row
_FEWEST_SUMMED = 5  # rows; among fewer, one may be the sum of the rest by chance


@dataclass(frozen=True)
class _Sums:
    """Of some rows, for each column under each decimal mark. `filled` counts the cells that are not 0."""

    sums: np.ndarray
    filled: np.ndarray
    largest: np.ndarray

    @staticmethod
    def of(values: np.ndarray) -> _Sums:
        return _Sums(values.sum(axis=1), np.count_nonzero(values, axis=1), values.max(axis=1, initial=0))

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(
            self.sums + other.sums, self.filled + other.filled, np.maximum(self.largest, other.largest)
        )

    def are_totals_of(self, rest: _Sums) -> bool:
        """A row of totals may also hold averages. A brand with half of all rows has half of each sum too."""
        fits = np.isclose(self.sums, rest.sums, rtol=_CLOSE, atol=0) & (rest.filled >= 2 * self.filled)
        columns = np.count_nonzero((fits & (self.filled > 0)).reshape(-1, 2).any(axis=1))
        return bool(3 * columns >= np.count_nonzero(self.filled[::2]))

    def largest_is_total_of(self, rest: _Sums) -> bool:
        one = _Sums(self.largest, np.minimum(self.filled, 1), self.largest)
        return one.are_totals_of(
            rest.merge(_Sums(self.sums - one.sums, self.filled - one.filled, self.largest))
        )


@dataclass(frozen=True)
class _FileSums:
    by_file: dict[int, tuple[_Sums, _Sums]]  # of the rows that are named so, and of the rest

    @staticmethod
    def of(columns: list[str], numeric: list[str], table: pa.Table) -> _FileSums:
        is_named = mask_of(pc.is_in(pc.ascii_lower(first_filled(table, columns)), pa.array(NAMES_OR_TOTALS)))
        is_named &= mask_of(pc.equal(array_of(table, REASON), TOTALS))
        is_usable, files = mask_of(array_of(table, REASON).is_null()), table[FILE].to_numpy()
        values = np.nan_to_num(_values(numeric, table))

        def sums(file: int, chosen: np.ndarray) -> _Sums:
            return _Sums.of(values[:, chosen & (files == file)])

        return _FileSums(
            {file: (sums(file, is_named), sums(file, is_usable)) for file in np.unique(files).tolist()}
        )

    def merge(self, other: _FileSums) -> _FileSums:
        both = {
            file: (named.merge(other.by_file[file][0]), rest.merge(other.by_file[file][1]))
            for file, (named, rest) in self.by_file.items()
            if file in other.by_file
        }
        return _FileSums(self.by_file | other.by_file | both)


def files_with_total_as_name(table: Table) -> dict[int, bool]:
    """Each such file, and whether it also ends in a row of totals."""
    if not (numeric := _numeric(table)):
        return {}
    by_file = table.rows.total(partial(_FileSums.of, table.columns, numeric)).by_file
    everything = reduce(_Sums.merge, (rest for _, rest in by_file.values()))
    return {
        file: named.largest_is_total_of(rest)
        for file, (named, rest) in by_file.items()
        if not (named.are_totals_of(rest) or named.are_totals_of(everything))
    }


def files_ending_in_data(table: Table) -> frozenset[int]:
    """Those with a row that was taken for a footer, and holds neither the sums nor the means of the rest."""
    footers: list[tuple[int, np.ndarray]] = []
    by_file: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(()))
    for file, rows, figures in table.rows.total(partial(_footers_and_sums, _numeric(table))).parts:
        footers += [(file, row) for row in rows.T]
        by_file[file] = by_file[file] + figures
    everything = np.sum(list(by_file.values()), axis=0)
    return frozenset(
        file for file, row in footers if not (_sums_up(row, *by_file[file]) or _sums_up(row, *everything))
    )


def _footers_and_sums(numeric: list[str], table: pa.Table) -> Gathered:
    """For each file: its number, its footers' values, and the sums and counts of its usable values."""
    values, files, reasons = _values(numeric, table), table[FILE].to_numpy(), array_of(table, REASON)
    is_footer, is_usable = mask_of(pc.equal(reasons, FOOTER)), mask_of(reasons.is_null())
    parts = []
    for file in np.unique(files).tolist():
        rest = values[:, is_usable & (files == file)]
        figures = np.array([np.nansum(rest, axis=1), np.isfinite(rest).sum(axis=1)])
        parts.append((file, values[:, is_footer & (files == file)], figures))
    return Gathered(parts)


def _sums_up(row: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> bool:
    """Whether half of its numbers are sums, or all are means: a plain row can be at a mean or two."""
    is_sum = np.isclose(row, sums, rtol=_CLOSE, atol=0) & (row != 0)
    means = sums / np.maximum(counts, 1)
    is_mean = np.any([np.isclose(row, np.round(means, digits), _CLOSE, 0) for digits in (1, 2, 9)], axis=0)
    summed, averaged = (
        np.count_nonzero((fits & (counts >= _FEWEST_SUMMED)).reshape(-1, 2).any(axis=1))
        for fits in (is_sum, is_mean)
    )
    filled = np.count_nonzero(np.isfinite(row[::2]))
    return bool(filled and (2 * summed >= filled or averaged == filled))


def _numeric(table: Table) -> list[str]:
    return [name for name in table.columns if table.schema.column(name).numbers]


def _values(numeric: list[str], table: pa.Table) -> np.ndarray:
    """Two rows for each column, one under each decimal mark. NaN where a cell is no number."""
    numbers = [read_numbers(array_of(table, name)) for name in numeric]
    both = [each for read in numbers for each in (read.with_point, read.with_comma)]
    return np.reshape(both, (len(both), len(table)))
