"""Finds a table's header among the titles above it, from the first rows of a file."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_high

import numpy as np
import pyarrow as pa

from kmeans_spark.io.read.cells import BLANKS, distinct_names, name_key
from kmeans_spark.io.read.dates import read_dates
from kmeans_spark.io.read.numbers import UNITS, read_numbers

Row = list[str]
ROWS_STUDIED = 100
_LONGEST_NAME = 80
_UNIT_WORD = re.compile(
    r"(?i)[(（\[].*[)）\]]|#|k?[gm]|cm|l|h|min|s|pcs|(year|month|week|day|hour|unit|time|point)s?|count|qty"
    r"|int(eger)?\d*|float\d*|double|decimal|num(ber|eric)?|date|percent|[万千]?元|[岁次天个件年月人]"
)


@dataclass(frozen=True)
class Bounds:
    """`names` is by position in the row. `start` is the index of the first row below the header.

    `numeric` are the positions that mostly hold numbers or dates. `has_units` says that the row at `start`
    is a second line of the header.
    """

    names: dict[int, str]
    header: Row | None
    width: int
    start: int
    numeric: frozenset[int]
    has_units: bool = False


def find_bounds(rows: list[Row]) -> Bounds:
    """`rows` are trimmed cells from the top of a file, and at least one is filled."""
    return _Head(rows).bounds()


def kinds_of(cells: list[str]) -> dict[str, str | None]:
    """For each cell "number", "date", "text", or None if it is blank."""
    array = pa.array(cells, pa.string())
    is_number, is_date = ~np.isnan(read_numbers(array).with_point), ~np.isnan(read_dates(array).day_first)
    kinds = np.where(is_number, "number", np.where(is_date, "date", "text")).tolist()
    return {cell: None if cell.lower() in BLANKS else kind for cell, kind in zip(cells, kinds, strict=True)}


class _Head:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.top = [i for i, row in enumerate(rows) if any(row)][:ROWS_STUDIED]
        self.kind = kinds_of(list({cell for i in self.top for cell in rows[i]}))
        lower = [rows[i] for i in self.top[len(self.top) // 2 :]]
        self.usual = median_high(map(_filled, lower))
        self.kinds = self._column_kinds(lower[-20:])

    def bounds(self) -> Bounds:
        rows, header = self.rows, self._header()
        if header is None:  # Sparse rows of data may come first.
            start = next(i for i in self.top if 2 * _filled(rows[i]) > self.usual or self._is_data(rows[i]))
        else:
            start = header + 1
        labels = [] if header is None else rows[header]
        body = [row for row in rows[start:] if any(row) and row != labels]
        width = Counter(map(len, body)).most_common(1)[0][0] if body else len(labels)
        if labels and len(labels) == width - 1 and all(row[-1] for row in body):
            labels = ["", *labels]  # R writes no header cell above its row names.
        width = max([width, *(i + 1 for i, label in enumerate(labels) if label)])
        has_units = bool(labels) and start in self.top and self._is_units(rows[start], labels)
        names = _names(labels, width, body)
        return Bounds(names, labels or None, width, start, frozenset(self.kinds), has_units)

    def _column_kinds(self, rows: list[Row]) -> dict[int, str]:
        """The positions of columns that mostly hold numbers or dates."""
        kinds = {}
        for i in range(max(map(len, rows))):
            seen = Counter(kind for row in rows if i < len(row) and (kind := self.kind[row[i]]))
            for kind in ("number", "date"):
                if seen[kind] > seen.total() / 2:
                    kinds[i] = kind
        return kinds

    def _is_data(self, row: Row) -> bool:
        kinds = self.kinds
        fits = [kind == kinds[i] for i, cell in enumerate(row) if i in kinds and (kind := self.kind[cell])]
        return bool(fits) and 2 * sum(fits) > len(fits)

    def _header(self) -> int | None:
        """Of the rows above the data, the first that names the most columns."""
        rows, usual = self.rows, self.usual
        wide = [i for i in self.top if 2 * _filled(rows[i]) > usual or 0 < _filled(rows[i]) == usual - 1]
        first_data = next((i for i in wide if self._is_data(rows[i]) and not _is_aside(rows, i)), None)
        if first_data is not None and self._is_numbered_header(first_data):
            return first_data
        above = wide[:10] if first_data is None else [i for i in wide if i < first_data]
        if first_data is not None and usual > 2:
            above = [i for i in above if not rows[i][0].startswith("#") or _filled(rows[i]) >= usual]
        if not above:
            return None

        def names_given(i: int) -> tuple[int, bool]:
            distinct = len({cell for cell in rows[i] if self.kind[cell]})
            return min(distinct, usual - (not self.kinds and usual > 2)), not _is_aside(rows, i)

        best = max(above, key=names_given)
        below = [rows[i] for i in self.top if i > best]
        return None if not self.kinds and _is_text_data(rows[best], below) else best

    def _is_numbered_header(self, i: int) -> bool:
        """Columns named by year, or 0, 1, 2 as pandas names them."""

        def is_numbered(row: Row) -> bool:
            numbers = [cell for cell in row if self.kind.get(cell) == "number"]
            is_years = all(re.fullmatch("(19|20)[0-9]{2}", cell) for cell in numbers)
            is_range = len(numbers) == _filled(row) and numbers == [str(n) for n in range(len(numbers))]
            return len(set(numbers)) == len(numbers) > 1 and (is_years or (is_range and has_fractions))

        below = self.rows[i + 1 : i + 6]
        has_fractions = any("." in cell for row in below for cell in row)
        return is_numbered(self.rows[i]) and not any(map(is_numbered, below))

    def _is_units(self, row: Row, labels: Row) -> bool:
        """Words alone where numbers go, which are units or a translation, and not someone's "unknown"."""
        if all(re.fullmatch(r"[-=:]*", cell) for cell in row):
            return True
        in_place = [cell for i, cell in enumerate(row) if i in self.kinds and self.kind[cell]]
        if not in_place or any(self.kind[cell] != "text" for cell in in_place):
            return False
        names_nobody = not any(self.kind[cell] for i, cell in enumerate(row) if i not in self.kinds)
        is_translation = all(a.isascii() != b.isascii() for a, b in zip(row, labels, strict=False) if a and b)
        repeats_a_name = any(a and name_key(a) == name_key(b) for a, b in zip(row, labels, strict=False))
        has_unit = any(cell in UNITS or _UNIT_WORD.fullmatch(cell) for cell in in_place)
        return names_nobody or is_translation or repeats_a_name or has_unit


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_aside(rows: list[Row], i: int) -> bool:
    """A remark such as `Exported:, 2024-05-01`, or a line that an empty one sets apart from the rest."""
    is_followed = [any(row) for row in rows[i + 1 : i + 4]]
    return (
        rows[i][0].endswith((":", "："))
        or rows[i][0].startswith(("# ", "sep="))
        or is_followed == [False, True, True]
    )


def _is_text_data(row: Row, below: list[Row]) -> bool:
    """With only text to go by: names are short, and do not come again in their columns."""
    others = [other for other in below if other != row and len(other) == len(row)]
    if len(row) == 1 and others:
        return len(row[0]) > max(12, median_high(len(other[0]) for other in others) / 2)
    repeats = any(cell and cell == other[i] for other in others for i, cell in enumerate(row))
    return repeats or max(map(len, row)) > _LONGEST_NAME


def _names(labels: Row, width: int, body: list[Row]) -> dict[int, str]:
    """Columns with no name and no cells go."""
    names = {}
    for i in range(width):
        label = " ".join(labels[i].split()) if i < len(labels) else ""
        if label or any(i < len(row) and row[i] for row in body):
            names[i] = label or (f"Unnamed: {i}" if labels else f"column_{i + 1}")
    return dict(zip(names, distinct_names(names.values()), strict=True))
