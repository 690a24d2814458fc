"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 %, (12), 12.4万 and full-width digits."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import (
    content_of,
    distinct_cells,
    is_blank,
    is_text,
    mask_of,
    offsets_of,
    repeats_often,
)

POINT, COMMA, EITHER = 1, 2, 3  # the decimal mark that a cell shows; EITHER for such as 1,234

_CODES = (
    "USD EUR GBP CNY JPY CHF CAD AUD NZD HKD TWD SGD MXN BRL ARS CLP COP INR PKR LKR KRW RUB SEK NOK DKK "
    "ISK PLN CZK HUF RON TRY ILS AED SAR ZAR NGN THB VND PHP IDR MYR UAH"
)
# Each way to write a unit, and what it may stand for.
UNITS: dict[str, frozenset[str]] = {code: frozenset([code]) for code in _CODES.split()} | {
    spelling: frozenset(meanings.split())
    for spellings, meanings in {
        "%": "%",
        "$": "USD CAD AUD NZD HKD TWD SGD MXN ARS CLP COP",
        "¥": "CNY JPY",
        "元 块": "CNY TWD HKD",
        "kr kr. Kr Kr.": "SEK NOK DKK ISK",
        "Rs Rs.": "INR PKR LKR",
        **{"US$ 美元": "USD", "€ 欧元": "EUR", "£": "GBP", "RMB CN¥": "CNY", "円 日元": "JPY"},
        **{"NT$": "TWD", "HK$ 港元": "HKD", "A$ AU$": "AUD", "C$ CA$": "CAD", "S$": "SGD", "NZ$": "NZD"},
        **{"R$": "BRL", "MX$": "MXN", "₹": "INR", "₩ 원": "KRW", "₽ руб руб.": "RUB", "Fr.": "CHF"},
        **{"zł": "PLN", "Kč": "CZK", "Ft": "HUF", "₺": "TRY", "₪": "ILS", "฿": "THB", "₫": "VND"},
        **{"₱": "PHP", "₦": "NGN", "₴": "UAH", "Rp Rp.": "IDR", "RM": "MYR"},
    }.items()
    for spelling in spellings.split()
}
MULTIPLES = {
    "": 0,
    "千": 3,
    "万": 4,
    "萬": 4,
    "百万": 6,
    "千万": 7,
    "亿": 8,
    "億": 8,
    "万亿": 12,
}  # powers of ten


def _any_of(words: Iterable[str]) -> str:
    return "|".join(re.escape(word) for word in sorted(words, key=len, reverse=True) if word)


_UNIT, _MINUS = _any_of(UNITS), "[-−–]"
_PARTS = (
    rf"^[ ']*(?P<open>\(?) *(?P<sign>\+|{_MINUS}|) *(?P<before>{_UNIT}|) *(?P<inner>\(|{_MINUS}|) *"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?)(?P<exponent>[eE][+-]?[0-9]+|)"
    rf" *(?P<multiple>{_any_of(MULTIPLES)}|) *(?P<after>{_UNIT}|) *(?P<close>\)|{_MINUS}|) *$"
)
# A mark groups thousands only after a first group without a leading zero. India groups by two.
_WITH_POINT = r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*(?:,[0-9]{3})+|(?:['’ ][0-9]{3})+))(?:\.[0-9]*)?$"
_WITH_COMMA = r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:\.[0-9]{3})+|(?:['’ ][0-9]{3})+))(?:,[0-9]+)?$"
_LONGEST = 60  # bytes
_GLANCE = 64


@dataclass(frozen=True)
class Numbers:
    """Some cells, read with each decimal mark: NaN where a cell is no number.

    The two differ only where `marks` is EITHER. `marks` and `units` are None where no cell has one.
    """

    with_point: np.ndarray
    with_comma: np.ndarray
    marks: np.ndarray | None = None
    units: pa.Array | None = None
    shapes: frozenset[str] = frozenset()  # of cells that a cast cannot read, such as ($0,0.0)

    def take(self, which: np.ndarray) -> Numbers:
        with_point = self.with_point[which]
        return Numbers(
            with_point,
            with_point if self.with_comma is self.with_point else self.with_comma[which],
            None if self.marks is None else self.marks[which],
            None if self.units is None else self.units.take(which),
            self.shapes,
        )


def read_numbers(cells: pa.Array, judges_points: bool = True) -> Numbers:
    """Text, or any type that holds numbers or flags. Without `judges_points`, only `with_point` is sure."""
    if not is_text(cells):
        values = _finite(cells.cast(pa.float64(), safe=False))
        return Numbers(values, values)
    if numbers := _plain(cells, judges_points):
        return numbers
    if repeats_often(cells):
        distinct, places = distinct_cells(cells)
        return _spelled(distinct).take(places)
    # A few cells such as NA need not slow the rest.
    blank = is_blank(cells)
    return (blank.sum() > cells.null_count and _plain(pc.if_else(blank, None, cells))) or _spelled(cells)


def _finite(doubles: pa.Array) -> np.ndarray:
    values = doubles.to_numpy(zero_copy_only=False)
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _plain(cells: pa.Array, judges_points: bool = True) -> Numbers | None:
    """Cells with one mark at most and nothing else take a cast, which is ten times as fast as a pattern."""
    if (np.diff(offsets_of(cells)[:_GLANCE]) > _LONGEST).any():
        return None
    content = content_of(cells)
    points, commas = (int(np.count_nonzero(content == ord(mark))) for mark in ".,")
    if points and commas:
        return None
    text = pc.replace_substring(cells, ",", ".") if commas else cells
    try:
        text[:_GLANCE].cast(pa.float64())  # a cast that fails is slow
        values = _finite(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if not (commas or (points and judges_points)):
        return Numbers(values, values)
    marks = _plain_marks(text, values, COMMA if commas else POINT, points + commas)
    is_either = marks == EITHER
    grouped = np.where(is_either, np.rint(values * 1000), values) if is_either.any() else values
    numbers = Numbers(values, grouped, marks)
    return replace(numbers, with_point=grouped, with_comma=values) if commas else numbers


def _plain_marks(text: pa.Array, values: np.ndarray, mark: int, marked: int) -> np.ndarray:
    """`marked` cells have a point, which stands for `mark`."""
    content, offsets = content_of(text), offsets_of(text)
    ends, sizes = offsets[1:] - offsets[0], np.abs(values)
    has_mark = ~np.isnan(values)
    if marked < np.count_nonzero(has_mark):
        has_mark = pc.find_substring(text, ".").fill_null(-1).to_numpy() >= 0
    is_either = has_mark & (content.take(ends - 4, mode="clip") == ord(".")) & (sizes >= 1) & (sizes < 1000)
    is_either &= np.diff(offsets) > 4
    if content.max() > ord("9"):  # an exponent
        is_either &= np.maximum(*(content.take(ends - back, mode="clip") for back in (2, 3))) <= ord("9")
    return has_mark.view(np.int8) * np.int8(mark) | is_either.view(np.int8) * np.int8(EITHER)


def _spelled(cells: pa.Array) -> Numbers:
    cells = written = pc.if_else(np.diff(offsets_of(cells)) <= _LONGEST, cells, None)
    if (content_of(cells) > 127).any():
        cells = pc.utf8_normalize(cells, "NFKC")  # full-width forms, and every kind of space
    fits = mask_of(pc.match_substring_regex(cells, _PARTS))  # far faster than finding the parts
    if not fits.any():
        return Numbers(none := np.full(len(cells), np.nan), none)
    found = pc.extract_regex(pc.if_else(fits, cells, None), _PARTS)
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}

    def has(part: str, text: str | None = None) -> np.ndarray:
        return mask_of(pc.not_equal(parts[part], "") if text is None else pc.equal(parts[part], text))

    opens = has("open").astype(int) + has("inner", "(")
    minuses = has("open").astype(int) + (has("sign") & ~has("sign", "+")) + has("inner")
    minuses += has("close") & ~has("close", ")")
    is_number = has("digits") & (opens == has("close", ")")) & (minuses <= 1)
    is_number &= ~(has("exponent") & has("multiple"))
    places = pc.index_in(parts["multiple"], pa.array(list(MULTIPLES)))
    exponents = pa.array([f"e{power}" for power in MULTIPLES.values()]).take(places)
    exponents = pc.if_else(has("exponent"), parts["exponent"], exponents)

    def reading(pattern: str, mark: str, grouping: str) -> np.ndarray:
        fits = is_number & mask_of(pc.match_substring_regex(parts["digits"], pattern))
        digits = pc.if_else(fits, parts["digits"], None)
        for old, new in ((grouping, ""), (" ", ""), ("'", ""), ("’", ""), (mark, ".")):
            digits = pc.replace_substring(digits, old, new) if old != new else digits
        values = _finite(pc.binary_join_element_wise(digits, exponents, "").cast(pa.float64()))
        return np.where(minuses == 1, -values, values)

    with_point, with_comma = reading(_WITH_POINT, ".", ","), reading(_WITH_COMMA, ",", ".")
    fits_point, fits_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
    marks = (POINT * fits_point + COMMA * fits_comma).astype(np.int8)
    marks[with_point == with_comma] = 0
    units = pc.if_else(has("before"), parts["before"], parts["after"])
    has_unit = (has("before") | has("after")) & (fits_point | fits_comma)
    return Numbers(
        np.where(fits_point, with_point, with_comma),
        np.where(fits_comma, with_comma, with_point),
        marks,
        pc.if_else(has_unit, units, None) if has_unit.any() else None,
        _shapes(written.filter(fits_point | fits_comma)),
    )


def _shapes(cells: pa.Array) -> frozenset[str]:
    for digits, zero in (("[0-9]+", "0"), ("[０-９]+", "０")):
        cells = pc.replace_substring_regex(cells, digits, zero).unique()
    return frozenset(cells.to_pylist())
