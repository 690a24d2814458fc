"""Cells to values, by what the schema has decided."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.io.read.cells import FILE, array_of, as_text
from kmeans_spark.io.read.dates import read_dates
from kmeans_spark.io.read.numbers import read_numbers

_SECOND = 2  # numbers.COMMA and dates.DAY_FIRST
_SIGN_NAMES = {"number": ("decimal", [None, ".", ","]), "date": ("order", [None, "month first", "day first"])}


def parsed(name: str) -> str:
    """What rows call an input column once it is read as values."""
    return f"__value {name}"


@dataclass(frozen=True)
class ColumnFormat:
    """How to read a column as "number", "date", "text" or "flag". A blank or unreadable cell gives null.

    `sign` is the decimal mark or the date order, and 0 if no cell showed it. `by_file` holds exceptions.
    """

    kind: str
    sign: int = 0
    by_file: Mapping[int, int] = field(default_factory=dict)
    units: Sequence[str] = ()
    pattern: str | None = None

    @property
    def type(self) -> pa.DataType:
        return {"number": pa.float64(), "date": pa.date32(), "text": pa.string(), "flag": pa.bool_()}[
            self.kind
        ]

    def read(self, table: pa.Table, name: str) -> pa.Array:
        cells = array_of(table, name)
        if self.kind == "text":
            return as_text(cells)
        if self.kind == "flag":
            return cells.cast(pa.bool_())
        if self.kind == "number":
            numbers = read_numbers(cells, judges_points=_SECOND in (self.sign, *self.by_file.values()))
            return _doubles(self._chosen(table, numbers.with_point, numbers.with_comma))
        dates = read_dates(cells, self.pattern, is_asked_for=True)
        days = _doubles(self._chosen(table, dates.month_first, dates.day_first))
        return days.cast(pa.int32()).cast(pa.date32())

    def _chosen(self, table: pa.Table, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if first is second or not self.by_file:
            return second if self.sign == _SECOND else first
        files, places = np.unique(table[FILE].to_numpy(), return_inverse=True)
        signs = np.array([self.by_file.get(file, self.sign) for file in files.tolist()])
        return np.where(signs[places] == _SECOND, second, first)

    def to_json(self) -> dict[str, Any]:
        """What holds for the next input too, which has other files."""
        values: dict[str, Any] = {"kind": self.kind, "units": list(self.units), "pattern": self.pattern}
        if self.kind in _SIGN_NAMES:
            key, names = _SIGN_NAMES[self.kind]
            values[key] = names[self.sign]
        return {key: value for key, value in values.items() if value}

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> ColumnFormat:
        key, names = _SIGN_NAMES.get(values["kind"], ("", [None]))
        sign = names.index(values.get(key))
        return ColumnFormat(values["kind"], sign, {}, tuple(values.get("units", ())), values.get("pattern"))


def _doubles(values: np.ndarray) -> pa.Array:
    blank = np.isnan(values)
    return pa.array(values, mask=blank if blank.any() else None)
