"""Dates as people write them. The day is the one written, whatever time or zone follows it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import as_text, distinct_cells, is_text, mask_of, offsets_of, repeats_often

MONTH_FIRST, DAY_FIRST, EITHER = 1, 2, 3  # the order that a cell shows; EITHER for such as 1/2/2024

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_START, _END = r"(?i)^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?", r"(?:[ T,日].*)?$"
_DAY, _YEAR = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<y>[0-9]{4}|[0-9]{2})"
_NAME = rf"(?P<m>{'|'.join(MONTHS)})[a-z]*\.?"
_YEAR_LAST = rf"{_START}(?P<m>[0-9]{{1,2}})[-/.] ?(?P<d>[0-9]{{1,2}})[-/.] ?{_YEAR}{_END}"
_SHORT_YEAR_FIRST = rf"{_START}(?P<y>[0-9]{{2}})[-/.](?P<m>[0-9]{{1,2}})[-/.](?P<d>[0-9]{{1,2}}){_END}"
_UNAMBIGUOUS = (
    rf"{_START}(?P<y>[0-9]{{4}}) ?[-/.年] ?(?P<m>[0-9]{{1,2}}) ?[-/.月] ?(?P<d>[0-9]{{1,2}}){_END}",
    rf"{_START}{_DAY}[-/. ]*{_NAME}[-/, ]*{_YEAR}{_END}",
    rf"{_START}{_NAME}[-/ ]*{_DAY}[-/, ]+(?:[0-9:]{{8}} (?:[a-z]+ )?)?{_YEAR}{_END}",
)
_COMPACT = r"^(?P<y>(?:19|20)[0-9]{2})(?P<m>[01][0-9])(?P<d>[0-3][0-9])(?:\.0|[ T].*|[0-9]{4}|[0-9]{6})?$"
_ANY_SPELLING = rf"(?i)[0-9] ?[-/.年] ?[0-9]+ ?[-/.月]|(?:{'|'.join(MONTHS)}).*[0-9]"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T]|$)"
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - date(1970, 1, 1)).days
# Numbers that stand for a day: their range, how many make a day, and the day of zero.
_DAY_COUNTS = ((2e4, 7e4, 1, _SPREADSHEET_EPOCH), (1e8, 1e10, 864e2, 0), (1e11, 1e13, 864e5, 0))
_LONGEST = 60  # bytes
_JAVA_CODES = {"y": "%Y", "M": "%m", "d": "%d", "D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S"}
_JAVA_CODES |= {"yy": "%y", "MMM": "%b", "MMMM": "%B", "S": "%f", "a": "%p", "E": "%a", "EEEE": "%A"}
_JAVA_CODES |= dict.fromkeys("XxZ", "%z")


@dataclass(frozen=True)
class Dates:
    """Some cells as days since 1970, read in each order: NaN where a cell is no date.

    The two differ only where `orders` is EITHER. `orders` is None where no cell shows one.
    """

    month_first: np.ndarray
    day_first: np.ndarray
    orders: np.ndarray | None = None

    def take(self, which: np.ndarray) -> Dates:
        orders = None if self.orders is None else self.orders[which]
        return Dates(self.month_first[which], self.day_first[which], orders)


def read_dates(cells: pa.Array, pattern: str | None = None, is_asked_for: bool = False) -> Dates:
    """Bare numbers such as 19970101 count only in a column that `is_asked_for` as dates."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        local = _wall_clock(cells) if getattr(cells.type, "tz", None) else cells
        days = local.cast(pa.date32(), safe=False).cast(pa.int32()).cast(pa.float64())
        return Dates(values := np.asarray(days), values)
    if is_text(cells):
        cells = pc.if_else(np.diff(offsets_of(cells)) <= _LONGEST, cells, None)
    if is_text(cells) and not (pattern or repeats_often(cells)):
        if not is_asked_for:
            cells = pc.if_else(pc.match_substring_regex(cells, _ANY_SPELLING), cells, None)
        is_iso = pc.match_substring_regex(cells, _ISO)
        cells = pc.if_else(is_iso, pc.utf8_slice_codeunits(cells, 0, 10), cells)  # days repeat, times do not
    distinct, places = distinct_cells(cells)
    return _distinct_dates(as_text(distinct), pattern, is_asked_for).take(places)


def _wall_clock(times: pa.Array) -> pa.Array:
    if times.type.tz[0] not in "+-":
        return pc.local_timestamp(times)
    # Early PyArrow knows only zones with a name.
    offset = datetime.strptime(times.type.tz, "%z").utcoffset()
    return pc.add(times.cast(pa.timestamp(times.type.unit)), pa.scalar(offset, pa.duration("s")))


def _distinct_dates(cells: pa.Array, pattern: str | None, is_asked_for: bool) -> Dates:
    days = np.full(len(cells), np.nan)
    if not (pattern or is_asked_for or pc.any(pc.match_substring_regex(cells, _ANY_SPELLING)).as_py()):
        return Dates(days, days)
    for spelling in _UNAMBIGUOUS:
        days = np.fmax(days, _days(*_parts(cells, spelling)))
    if pattern:
        days = _by_pattern(cells, days, pattern)
    if is_asked_for:
        days = np.where(np.isnan(days), _counted(cells), days)
    if pattern:
        return Dates(days, days)
    year, first, second = _parts(cells, _YEAR_LAST)
    month_first, day_first = _days(year, first, second), _days(year, second, first)
    orders = (MONTH_FIRST * ~np.isnan(month_first) + DAY_FIRST * ~np.isnan(day_first)).astype(np.int8)
    orders[first == second] = 0
    either = np.fmax(days, np.fmax(month_first, day_first))
    is_either = orders == EITHER
    return Dates(np.where(is_either, month_first, either), np.where(is_either, day_first, either), orders)


def _parts(cells: pa.Array, spelling: str) -> list[np.ndarray]:
    """The year, month and day; zeros where a cell is spelled otherwise."""
    found = pc.extract_regex(cells, spelling)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    is_short = mask_of(pc.equal(pc.binary_length(parts["y"]), 2))
    if _NAME in spelling:
        parts["m"] = pc.add(pc.index_in(pc.ascii_lower(parts["m"]), pa.array(MONTHS)), 1)
    year, month, day = (parts[name].cast(pa.int64()).fill_null(0).to_numpy() for name in "ymd")
    # Two-digit years run from 1969 to 2068, as in POSIX.
    return [year + is_short * np.where(year < 69, 2000, 1900), month, day]


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = start.astype("datetime64[D]") + (day - 1)
    is_date = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == start)
    return np.where(is_date, days.astype(np.int64), np.nan)


def _counted(cells: pa.Array) -> np.ndarray:
    """20240131, a spreadsheet's day number, and Unix seconds or milliseconds in UTC."""
    days = _days(*_parts(cells, _COMPACT))
    is_number = pc.match_substring_regex(cells, r"^[0-9]+(\.[0-9]+)?([eE]\+?[0-9]{1,2})?$")
    numbers = pc.if_else(is_number, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    for least, most, a_day, epoch in _DAY_COUNTS:
        fits = np.isnan(days) & (numbers >= least) & (numbers < most)
        days[fits] = numbers[fits] // a_day + epoch
    return days


def _by_pattern(cells: pa.Array, days: np.ndarray, written: str) -> np.ndarray:
    """The pattern gives the order of the usual spellings, and reads any other cell letter for letter."""
    pattern = strptime_pattern(written)
    order = "".join(re.findall("%([ymd])", re.sub("%[bB]", "%m", pattern).replace("%Y", "%y")))
    if order in ("dmy", "mdy", "ymd"):
        year, month, day = _parts(cells, _SHORT_YEAR_FIRST if order == "ymd" else _YEAR_LAST)
        days = np.fmax(days, _days(year, day, month) if order == "dmy" else _days(year, month, day))
    rest = np.flatnonzero(np.isnan(days) & mask_of(pc.match_substring_regex(cells, "[0-9]")))
    for position, cell in zip(rest, cells.take(rest).to_pylist(), strict=True):
        try:
            days[position] = (datetime.strptime(cell, pattern).date() - date(1970, 1, 1)).days
        except ValueError:
            continue
    return days


@lru_cache
def strptime_pattern(written: str) -> str:
    """From Python's codes, or from Java's letters as people type them: DD/MM/YYYY and dd/mm/yyyy too."""
    pattern = written
    if "%" not in written:
        pattern = pattern.replace("Y", "y")
        if "d" not in pattern and "M" in pattern:
            pattern = pattern.replace("D", "d")
        if "M" not in pattern and "D" not in pattern:
            pattern = re.sub("(?<![:m])m+(?![:m])", lambda letters: letters[0].upper(), pattern)
        pattern = re.sub(
            r"'([^']*)'|([a-zA-SU-Z])\2*",
            lambda run: run[1] or _JAVA_CODES.get(run[0]) or _JAVA_CODES.get(run[2], "%?"),
            pattern,
        )
    try:
        example = datetime(2024, 1, 31).astimezone()
        is_pattern = datetime.strptime(example.strftime(pattern), pattern).year == example.year
    except (ValueError, re.error):
        is_pattern = False
    if not is_pattern:
        raise InputError(f"--date-format {written!r} is not a date pattern such as d/M/yyyy")
    return pattern
