"""What a table's cells look like, counted over all rows. Counts merge, so any order gives the same."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read import cells as cell
from kmeans_spark.io.read.cells import FILE, REASON, array_of, name_key
from kmeans_spark.io.read.dates import read_dates
from kmeans_spark.io.read.delimited import PADDED, SEPARATOR
from kmeans_spark.io.read.numbers import read_numbers

STORED_AS_NUMBERS = b"stored as numbers"  # in a table's metadata: columns whose fractions we printed
MOST_SPELLINGS = 64  # of a column's numbers or of its words; past this they are only "many"


@dataclass
class Signs:
    """How many cells of each file show each decimal mark, or each order of day and month."""

    counts: Counter[tuple[int, int]] = field(default_factory=Counter)  # by file and sign
    examples: dict[int, str] = field(default_factory=dict)

    @staticmethod
    def of(signs: np.ndarray | None, cells: pa.Array, files: np.ndarray | int) -> Signs:
        found = Signs()
        for sign in () if signs is None else (1, 2, 3):
            shows = np.asarray(signs == sign)
            if total := int(np.count_nonzero(shows)):
                found.examples[sign] = cells[int(shows.argmax())].as_py()
                by_file = {files: total} if isinstance(files, int) else Counter(files[shows].tolist())
                found.counts.update({(file, sign): count for file, count in by_file.items()})
        return found

    def merge(self, other: Signs) -> Signs:
        self.counts.update(other.counts)
        return Signs(self.counts, other.examples | self.examples)


@dataclass
class ColumnCounts:
    """Over the rows with no REASON. `words` are the filled cells that are not numbers."""

    name: str
    place: tuple[int, int]  # the first file that has it, and its position there
    types: set[pa.DataType]
    nulls: int = 0
    filled: int = 0
    numbers: int = 0
    dates: int = 0
    number_spellings: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    words_but_dates: set[str] = field(default_factory=set)
    marks: Signs = field(default_factory=Signs)
    orders: Signs = field(default_factory=Signs)
    units: dict[str, str] = field(default_factory=dict)  # each with an example
    largest_bare: float = 0.0  # of the numbers with no unit
    is_zero_padded: bool = False
    lengths: set[int] = field(default_factory=set)  # the least and the most, of numbers written as text
    stored_in: set[int] = field(default_factory=set)  # see STORED_AS_NUMBERS
    bytes: int = 0
    shapes: frozenset[str] = frozenset()  # see `Numbers`
    is_padded: bool = False  # a cell was written with spaces around it; not sought in free text

    def count(self, cells: pa.Array, files: np.ndarray | int, date_format: str | None) -> None:
        self.nulls, self.bytes = cells.null_count, cells.nbytes
        if cell.is_text(cells):
            return self._count_text(cells, files, date_format)
        self.filled = len(cells) - int(cell.is_blank(cells).sum())
        if is_number_type(cells.type):
            self.numbers = self.filled
            self.number_spellings = _some(cells)
        elif is_date_type(cells.type):
            self.dates = self.filled

    def _count_text(self, cells: pa.Array, files: np.ndarray | int, date_format: str | None) -> None:
        numbers = read_numbers(cells)
        is_number = ~np.isnan(numbers.with_point)
        self.filled = self.numbers = int(np.count_nonzero(is_number))
        if self.numbers + self.nulls < len(cells):
            is_word = ~(is_number | cell.is_blank(cells))
            self.filled += int(np.count_nonzero(is_word))
            self.words = _some(cells if is_word.all() else cells.filter(is_word))
            dates = read_dates(cells, date_format)
            is_date = is_word & ~np.isnan(dates.day_first)
            self.dates = int(np.count_nonzero(is_date))
            self.words_but_dates = _some(cells.filter(is_word & ~is_date)) if self.dates else self.words
            self.orders = Signs.of(dates.orders, cells, files)
        if not self.numbers:
            return
        self.marks, self.shapes = Signs.of(numbers.marks, cells, files), numbers.shapes
        is_bare = is_number
        if numbers.units is not None:
            is_bare = is_number & cell.mask_of(numbers.units.is_null())
            for unit in numbers.units.drop_null().unique():
                self.units[unit.as_py()] = cells[pc.index(numbers.units, unit).as_py()].as_py()
        self.largest_bare = float(np.abs(numbers.with_point).max(where=is_bare, initial=0))
        written = cells if self.numbers == len(cells) else cells.filter(is_number)
        self.number_spellings = _some(written)
        offsets, content = cell.offsets_of(written), cell.content_of(written)
        lengths = np.diff(offsets)
        self.lengths = {int(lengths.min()), int(lengths.max())}
        starts = offsets[:-1] - offsets[0]
        padded = starts[(content[starts] == ord("0")) & (lengths > 1)]
        self.is_zero_padded = bool(
            ((content[padded + 1] >= ord("0")) & (content[padded + 1] <= ord("9"))).any()
        )

    def merge(self, other: ColumnCounts) -> ColumnCounts:
        first = min(self, other, key=lambda counts: counts.place)
        return ColumnCounts(
            first.name,
            first.place,
            self.types | other.types,
            self.nulls + other.nulls,
            self.filled + other.filled,
            self.numbers + other.numbers,
            self.dates + other.dates,
            _first_few(self.number_spellings | other.number_spellings),
            _first_few(self.words | other.words),
            _first_few(self.words_but_dates | other.words_but_dates),
            self.marks.merge(other.marks),
            self.orders.merge(other.orders),
            other.units | self.units,
            max(self.largest_bare, other.largest_bare),
            self.is_zero_padded or other.is_zero_padded,
            self.lengths | other.lengths,
            self.stored_in | other.stored_in,
            self.bytes + other.bytes,
            self.shapes | other.shapes,
            self.is_padded or other.is_padded,
        )


@dataclass
class TableCounts:
    reasons: Counter[str | None]  # the rows by REASON, without the line that it quotes
    columns: dict[str, ColumnCounts]  # by `name_key`
    separators: dict[int, str]  # by file
    headers: dict[frozenset[str], int]  # each set of columns, and the first file that has it

    @staticmethod
    def of(date_format: str | None, table: pa.Table) -> TableCounts:
        metadata = table.schema.metadata or {}
        numbers = np.unique(table[FILE].to_numpy()).tolist()
        stored = json.loads(metadata.get(STORED_AS_NUMBERS, "[]"))
        padded = json.loads(metadata.get(PADDED, "null"))
        rows, columns = cell.usable(table), {}
        files = numbers[0] if len(numbers) == 1 else rows[FILE].to_numpy()
        for position, name in enumerate(table.column_names):
            if name not in (FILE, REASON):
                cells = array_of(rows, name)
                counts = columns[name_key(name)] = ColumnCounts(name, (numbers[0], position), {cells.type})
                counts.stored_in = set(numbers if name in stored else ())
                if len(cells):
                    counts.count(cells, files, date_format)
                if padded is not None:
                    counts.is_padded = name in padded
                elif cell.is_text(cells) and len(counts.words) <= MOST_SPELLINGS:
                    trimmed = pc.utf8_trim_whitespace(cells)
                    counts.is_padded = len(cell.content_of(trimmed)) < len(cell.content_of(cells))
        separators = dict.fromkeys(numbers, metadata[SEPARATOR].decode()) if SEPARATOR in metadata else {}
        return TableCounts(count_reasons(table), columns, separators, {frozenset(columns): numbers[0]})

    def merge(self, other: TableCounts) -> TableCounts:
        return TableCounts(
            self.reasons + other.reasons,
            _merged(self.columns, other.columns, ColumnCounts.merge),
            self.separators | other.separators,
            _merged(self.headers, other.headers, min),
        )


def count_reasons(table: pa.Table) -> Counter[str | None]:
    reasons = array_of(table, REASON)
    counts = Counter[str | None]({None: reasons.null_count})
    if reasons.null_count < len(reasons):
        kinds = pc.list_element(pc.split_pattern(reasons.drop_null(), ": ", max_splits=1), 0)
        counts.update({each["values"]: each["counts"] for each in kinds.value_counts().to_pylist()})
    return counts


def is_number_type(found: pa.DataType) -> bool:
    types = pa.types
    return (
        types.is_integer(found) or types.is_floating(found) or types.is_decimal(found) or found == pa.bool_()
    )


def is_date_type(found: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(found) or pa.types.is_date(found))


def _some(cells: pa.Array) -> set[str]:
    """The different cells, or enough of them to show that they are many."""
    distinct = cells[: 4 * MOST_SPELLINGS].unique()
    if len(distinct) <= MOST_SPELLINGS + 1:
        distinct = cells.unique()
    return set(cell.as_text(distinct.drop_null()[: MOST_SPELLINGS + 1]).drop_null().to_pylist())


def _first_few(spellings: set[str]) -> set[str]:
    return set(sorted(spellings)[: MOST_SPELLINGS + 1])


def _merged(left: dict, right: dict, merge: Any) -> dict:
    return left | {key: merge(left[key], value) if key in left else value for key, value in right.items()}
