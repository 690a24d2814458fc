"""Tells a row of totals from a customer or brand named Total, by whether it holds the sums of the rest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import FILE, REASON, array_of, mask_of
from kmeans_spark.io.read.margins import NAME_OR_TOTALS, TOTALS, first_filled
from kmeans_spark.io.read.numbers import read_numbers
from kmeans_spark.io.read.table import Table

_CLOSE = 0.005  # totals are rounded, or count a broken row


@dataclass(frozen=True)
class _Sums:
    """By file: (other rows, those named Total) x (sum, cells that are not 0) x (column and decimal mark)."""

    by_file: dict[int, np.ndarray]

    @staticmethod
    def of(columns: list[str], numeric: list[str], table: pa.Table) -> _Sums:
        is_named = mask_of(pc.equal(pc.ascii_lower(first_filled(table, columns)), NAME_OR_TOTALS))
        is_named &= mask_of(pc.equal(array_of(table, REASON), TOTALS))
        is_counted = is_named | mask_of(array_of(table, REASON).is_null())
        files, places = np.unique(table[FILE].to_numpy(), return_inverse=True)
        groups, sums = (2 * places + is_named)[is_counted], []
        for numbers in (read_numbers(array_of(table, name)) for name in numeric):
            for values in (numbers.with_point, numbers.with_comma):
                values = np.nan_to_num(values[is_counted])
                sums.append([np.bincount(groups, each, 2 * len(files)) for each in (values, values != 0)])
        return _Sums(dict(zip(files.tolist(), np.array(sums).T.reshape(len(files), 2, 2, -1), strict=True)))

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(
            self.by_file | {file: each + self.by_file.get(file, 0) for file, each in other.by_file.items()}
        )


def files_with_total_as_name(table: Table) -> frozenset[int]:
    numeric = [name for name in table.columns if table.schema.column(name).numbers]
    sums = table.rows.fold(partial(_Sums.of, table.columns, numeric)) if numeric else None
    by_file = sums.by_file if sums else {}
    everything = np.sum([each[0] for each in by_file.values()], axis=0)
    return frozenset(
        file
        for file, (rest, named) in by_file.items()
        if named[1].any() and not (_are_sums(named, rest) or _are_sums(named, everything))
    )


def _are_sums(named: np.ndarray, rest: np.ndarray) -> bool:
    """A row of totals may also hold averages. A brand with half of all rows has half of each sum too."""
    fits = np.isclose(named[0], rest[0], rtol=_CLOSE, atol=0) & (rest[1] >= 2 * named[1]) & (named[1] > 0)
    return bool(3 * fits.reshape(-1, 2).any(axis=1).sum() >= np.count_nonzero(named[1][::2]) and fits.any())
