"""Decides from the counts what each column holds and how to read it.

A column is judged only when it is asked for, so one that is not used cannot stop a job.
"""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import name_key
from kmeans_spark.io.read.counts import (
    MOST_SPELLINGS,
    ColumnCounts,
    Signs,
    TableCounts,
    is_date_type,
    is_number_type,
)
from kmeans_spark.io.read.dates import DAY_FIRST, MONTH_FIRST
from kmeans_spark.io.read.numbers import COMMA, EITHER, POINT, UNITS
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.values import ColumnFormat

log = logging.getLogger(__name__)

Kind = Literal["number", "date", "text", "other"]

UNREADABLE_SHARE = 0.05
_SLIPS = 2
_MOST_CODES = 20
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")


@dataclass
class Schema:
    """`files` names each file, by number."""

    counts: TableCounts
    options: ReadOptions
    files: Sequence[str] = ()
    _announced: set[str] = field(default_factory=set)

    def column(self, name: str) -> ColumnCounts:
        return self.counts.columns[name_key(name)]

    def kind(self, name: str) -> Kind:
        """A column of mostly numbers holds numbers, even where too many other cells will stop the job."""
        column = self.column(name)
        if not all(
            pa.types.is_string(each) or is_number_type(each) or is_date_type(each) for each in column.types
        ):
            return "other"
        if 2 * column.dates > column.filled or all(map(is_date_type, column.types)):
            return "date"
        if column.types == {pa.bool_()}:  # as true and false would be in a text file
            return "text"
        if not column.filled:
            return "number" if any(map(is_number_type, column.types)) else "text"
        return "number" if 2 * column.numbers > column.filled and not _are_labels(column) else "text"

    def with_column(self, name: str, found: pa.DataType) -> Schema:
        """A column that is computed needs no counts: its type says what it holds."""
        columns = self.counts.columns | {name_key(name): ColumnCounts(name, (0, 0), {found})}
        return replace(self, counts=replace(self.counts, columns=columns))

    def holds_codes(self, name: str) -> bool:
        """Digits of one length with leading zeros are not a quantity, and 0501 is not 501."""
        column = self.column(name)
        spellings = column.number_spellings
        are_twins = len({each.lstrip("0") for each in spellings}) < len(spellings) <= MOST_SPELLINGS
        return column.is_zero_padded and not column.marks.counts and (len(column.lengths) == 1 or are_twins)

    def holds_compact_dates(self, name: str) -> bool:
        """Written as 19970101."""
        spellings = self.column(name).number_spellings
        return bool(spellings) and all(map(_COMPACT_DATE.fullmatch, spellings))

    def numbers(self, name: str, earlier: ColumnFormat | None = None) -> ColumnFormat:
        column = self.column(name)
        if odd := [each for each in column.types if not (pa.types.is_string(each) or is_number_type(each))]:
            raise InputError(f"column {name!r} holds {odd[0]}, not numbers")
        units = _units(column, earlier.units if earlier else ())
        if self.options.decimal:
            given = COMMA if self.options.decimal == "," else POINT
            return ColumnFormat("number", given, dict.fromkeys(column.stored_in, POINT), units)

        def unshown(file: int) -> int:
            example, separator = column.marks.examples[EITHER], self.counts.separators.get(file)
            if earlier and earlier.sign and not self._mark_evidence.differs:
                return earlier.sign
            if separator == "," or ("," not in example and separator != ";"):
                return POINT
            raise InputError(
                f"column {name!r}{self._in(file)}: {example!r} may have a decimal mark or a thousands mark; "
                "pass --decimal . or --decimal ,"
            )

        def mixed(file: int) -> str:
            point, comma, either = (column.marks.examples[mark] for mark in (POINT, COMMA, EITHER))
            return (
                f"column {name!r}{self._in(file)} has both {point!r} and {comma!r}, so {either!r} may have a "
                "decimal mark or a thousands mark; pass --decimal . or --decimal ,"
            )

        sign, by_file = self._mark_evidence.decide(name, column.marks, unshown, mixed, column.stored_in)
        if COMMA in (sign, *by_file.values()) and column.marks.counts:
            self._announce(f"Column {name!r} has decimal commas")
        by_file |= dict.fromkeys(column.stored_in, POINT)
        return ColumnFormat("number", sign or (earlier.sign if earlier else 0), by_file, units)

    def dates(self, name: str, earlier: ColumnFormat | None = None) -> ColumnFormat:
        column = self.column(name)
        if self.kind(name) == "other":
            raise InputError(f"column {name!r} holds {next(iter(column.types))}, not dates")
        if self.options.date_format:
            return ColumnFormat("date", pattern=self.options.date_format)
        examples, advice = column.orders.examples, "pass --date-format d/M/yyyy or M/d/yyyy"
        if earlier and earlier.pattern and not (examples.keys() - {EITHER}):
            return earlier

        def unshown(file: int) -> int:
            if earlier and earlier.sign and not self._order_evidence.differs:
                return earlier.sign
            raise InputError(
                f"column {name!r}{self._in(file)}: {examples[EITHER]!r} may have the day or the month "
                f"first; {advice}"
            )

        def mixed(file: int) -> str:
            return (
                f"column {name!r}{self._in(file)} has the day first in {examples[DAY_FIRST]!r} and the month "
                f"first in {examples[MONTH_FIRST]!r}; {advice} to reject the other kind"
            )

        sign, by_file = self._order_evidence.decide(name, column.orders, unshown, mixed)
        if sign and examples:
            self._announce(f"Column {name!r} has the {'day' if sign == DAY_FIRST else 'month'} first")
        return ColumnFormat("date", sign or (earlier.sign if earlier else 0), by_file)

    def format(self, name: str, kind: str, earlier: ColumnFormat | None = None) -> ColumnFormat:
        earlier = earlier if earlier and earlier.kind == kind else None
        if kind in ("text", "flag"):
            return ColumnFormat(kind)
        return self.numbers(name, earlier) if kind == "number" else self.dates(name, earlier)

    def require_readable(
        self, name: str, kind: str, advice: str, few: int = 1, outcome: str = "they count as blanks"
    ) -> None:
        """Names the cells that are not of this kind. More than `few`, and a small share, stop the job."""
        column = self.column(name)
        unreadable = column.filled - column.numbers - (column.dates if kind == "date" else 0)
        if not unreadable or kind not in ("number", "date"):
            return
        words = column.words if kind == "number" else column.words_but_dates
        example = f", such as {min(words)!r}" if words else ""
        fact = f"column {name!r}: {unreadable:,} of {column.filled:,} filled cells are not {kind}s{example}"
        if unreadable > max(few, UNREADABLE_SHARE * column.filled):
            raise InputError(f"{fact}; {advice}")
        self._announce(f"In {fact}; {outcome}", logging.WARNING)

    @cached_property
    def _mark_evidence(self) -> _Evidence:
        columns = [each for each in self.counts.columns.values() if self.kind(each.name) == "number"]
        return _Evidence(
            [(each.name, each.marks, each.stored_in) for each in columns], self.counts.separators
        )

    @cached_property
    def _order_evidence(self) -> _Evidence:
        return _Evidence(
            [(each.name, each.orders, set()) for each in self.counts.columns.values()], self.counts.separators
        )

    def _in(self, file: int) -> str:
        return f" of {self.files[file]}" if len(self.files) > 1 else ""

    def _announce(self, message: str, level: int = logging.INFO) -> None:
        if message not in self._announced:
            self._announced.add(message)
            log.log(level, "%s", message)


class _Evidence:
    """Which of two conventions the files follow: decimal points or commas, the month or the day first.

    Files with one separator are judged together, as if they were one, unless a column shows that files
    differ. A column's own cells decide, and failing those the other columns do.
    """

    def __init__(self, columns: list[tuple[str, Signs, set[int]]], separators: Mapping[int, str]) -> None:
        self._separators = separators
        shown = [
            (name, file, sign, count)
            for name, signs, ignored in columns
            for (file, sign), count in signs.counts.items()
            if sign != EITHER and file not in ignored
        ]
        by_file = _tally(((name, file), sign, count) for name, file, sign, count in shown)
        winners = _tally((name, _most(signs), 1) for (name, _), signs in by_file.items())
        self.differs = any(len(signs.keys() - {0}) > 1 for signs in winners.values())
        self._own = _tally(((name, self._group(file)), sign, count) for name, file, sign, count in shown)
        self._all = _tally((group, _most(signs), 1) for (_, group), signs in self._own.items())

    def decide(
        self,
        name: str,
        signs: Signs,
        unshown: Callable[[int], int],
        mixed: Callable[[int], str],
        ignored: Any = (),
    ) -> tuple[int, dict[int, int]]:
        """The convention that all files are seen to follow, or 0; and the files that follow another."""
        by_file = {}
        for file in sorted(file for file, sign in signs.counts if sign == EITHER and file not in ignored):
            group = self._group(file)
            if (own := self._own.get((name, group))) and not _most(own):
                raise InputError(mixed(file))
            by_file[file] = self._shown(name, group) or unshown(file)
        seen = {self._shown(name, group) for group in self._all} - {0}
        common = seen.pop() if len(seen) == 1 else 0
        return common, {
            file: sign for file, sign in by_file.items() if sign != (common or POINT) or common == 0
        }

    def _shown(self, name: str, group: object) -> int:
        if own := self._own.get((name, group)):
            return _most(own)
        others = self._all.get(group, Counter())
        return next(iter(others)) if len(others) == 1 else 0

    def _group(self, file: int) -> object:
        return file if self.differs else self._separators.get(file)


def _tally(entries: Any) -> dict[Any, Counter[int]]:
    tally: dict[Any, Counter[int]] = defaultdict(Counter)
    for key, sign, count in entries:
        tally[key][sign] += count
    return dict(tally)


def _most(signs: Counter[int]) -> int:
    """The sign that all cells show but for a few slips, or 0."""
    [(sign, count)] = signs.most_common(1)
    return sign if signs.total() - count <= min(_SLIPS, UNREADABLE_SHARE * count) else 0


def _are_labels(column: ColumnCounts) -> bool:
    """Whether numbers beside words are names too, as in 1, 2, gold; or tickets, as in 1734 and A/5 2117."""
    words, distinct = column.filled - column.numbers, len(column.number_spellings)
    if not words:
        return False
    are_few = distinct <= min(_MOST_CODES, column.numbers / 2)
    if words <= max(1, UNREADABLE_SHARE * column.filled):
        return are_few and distinct <= 2
    starts_as_numbers = np.mean([word.lstrip("<>~$-")[:1].isdigit() for word in column.words or [""]]) > 0.5
    return are_few or (
        len(column.words) > MOST_SPELLINGS and not column.marks.counts and not starts_as_numbers
    )


def _units(column: ColumnCounts, earlier: Sequence[str]) -> tuple[str, ...]:
    """The units that the column shows. They must all be able to mean one thing."""
    examples = {unit: repr(example) for unit, example in sorted(column.units.items())}
    examples = {unit: f"{unit}, when the segments were made," for unit in earlier} | examples
    for unit, example in examples.items():
        if other := next((each for each in examples if not UNITS[unit] & UNITS[each]), None):
            raise InputError(
                f"column {column.name!r} mixes units, as in {example} and {examples[other]}; "
                "convert them to one"
            )
    if "%" in column.units and 0 < column.largest_bare <= 1 and column.marks.counts:
        raise InputError(
            f"column {column.name!r} has percentages such as {examples['%']} beside fractions with no %; "
            "write them in one way"
        )
    return tuple(sorted(column.units)) or tuple(earlier)
